// Whether one build is worse than another, and in which operators.
import { address } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { heading, loadInto } from "../parts/layout.js";
import { liveComparison } from "./compare/comparison.js";
import { pickerForm, sideName, suggestions } from "./compare/picker.js";

/** @import { Page } from "../lib/address.js" */

/** @param {Page} page */
export async function showCompare(page) {
  const { root, params, signal } = page;
  const { base, head } = params;
  if (!head) {
    root.append(heading("Compare", "Is the head worse than the base?"), pickerForm(params));
    return loadInto(root, "the latest builds", signal, () => suggestions(page));
  }
  const { live } = liveComparison(params, signal);
  const swapped = address("compare", { ...params, base: head, head: base });
  root.append(
    heading(
      `Compare ${sideName(head)} against ${base ? sideName(base) : "its baseline"}`,
      undefined,
      [live.controls, Boolean(base) && h("a", { class: "button", href: swapped }, "Swap sides")],
    ),
    pickerForm(params),
  );
  await live.loadInto(root, "the comparison");
}
