// Whether one build is slower than another, and in which operators.
import { address } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { heading, loadInto, warnings } from "../parts/layout.js";
import { lookOf } from "../parts/verdict.js";
import { blameCard, programCard } from "./compare/blame.js";
import { intervalsCard, launchesCard } from "./compare/cells.js";
import { latestPairs, pickerForm, sideName, sideSelector } from "./compare/picker.js";

/** @import { Page } from "../lib/address.js" */

/** @param {string | undefined} percent As typed: "3", "2.5%" or "2,5". */
function marginOf(percent) {
  if (!percent) return undefined;
  const value = Number(percent.replace(/%$/, "").replace(",", "."));
  if (Number.isNaN(value))
    throw new Error(`The margin must be a percentage such as 3, not "${percent}".`);
  return value / 100;
}

/** @param {v1.CompareResponse} answer */
function verdictBanner({ verdict, summary }) {
  const { tone, sign } = lookOf(verdict);
  const [, lead, rest] = /^([^:]*:?)(.*)$/s.exec(summary) ?? [];
  return h(
    "div",
    { class: `verdict ${tone}`, role: "status" },
    h("span", { "aria-hidden": "true" }, sign),
    h("p", {}, h("strong", {}, lead), rest),
  );
}

/** @param {Page} page */
export async function showCompare(page) {
  const { root, params, signal } = page;
  const { base, head } = params;
  if (!base || !head) {
    root.append(heading("Compare", "Is the head worse than the base?"), pickerForm(params));
    return loadInto(root, "the latest builds", signal, () => latestPairs(page));
  }
  const swap = h(
    "a",
    { class: "button", href: address("compare", { ...params, base: head, head: base }) },
    "Swap sides",
  );
  root.append(
    heading(`Compare ${sideName(head)} against ${sideName(base)}`, undefined, swap),
    pickerForm(params),
  );
  await loadInto(root, "the comparison", signal, async () => {
    const fields = {
      ...selection(params),
      base: sideSelector(base),
      head: sideSelector(head),
      margin: marginOf(params.margin),
    };
    const answer = await query("Compare", fields, signal);
    return [
      verdictBanner(answer),
      warnings(answer.warnings),
      answer.cells.length > 0 && intervalsCard(answer),
      answer.verdict !== "VERDICT_NO_DATA" && blameCard(answer),
      programCard(answer),
      launchesCard(answer),
    ];
  });
}
