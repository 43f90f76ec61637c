// A whole comparison, which follows the head's runs as they arrive.
import { filterOf } from "../../lib/address.js";
import { query, selection } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { allOf } from "../../lib/selector.js";
import { buildLink, lookUpBuilds, recordOf } from "../../parts/builds.js";
import { card, disclosure, loading, warnings } from "../../parts/layout.js";
import { Live } from "../../parts/live.js";
import { verdictBanner } from "../../parts/verdict.js";
import { blameCard, programCard } from "./blame.js";
import { casesCard, metricsCard } from "./cases.js";
import { launchesCard } from "./launches.js";
import { pairsCard } from "./pairs.js";
import { sideSelector } from "./picker.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Child } from "../../lib/dom.js"
 * @import { Known } from "../../parts/builds.js"
 */

/** @param {string | undefined} percent As typed: "3", "2.5%" or "2,5". */
function marginOf(percent) {
  if (!percent) return undefined;
  const value = Number(percent.replace(/%$/, "").replace(",", "."));
  if (Number.isNaN(value))
    throw new Error(`The margin must be a percentage such as 3, not "${percent}".`);
  return value / 100;
}

/**
 * @param {Page["params"]} params
 * @param {boolean} headline Without operators, which take longest.
 * @param {AbortSignal} signal
 */
async function ask(params, headline, signal) {
  const fields = {
    ...selection(params),
    base: params.base && sideSelector(params.base),
    head: sideSelector(params.head ?? ""),
    base_branch: params.base_branch,
    margin: marginOf(params.margin),
    headline_only: String(headline),
    with_pairs: "true",
  };
  const [answer, policy] = await Promise.all([
    query("Compare", fields, signal),
    query("GetPolicy", {}, signal),
  ]);
  const known = await lookUpBuilds([answer.base_build, answer.head_build], signal);
  return { answer, policy, known, headline };
}

/**
 * @param {string} side
 * @param {string} build
 * @param {Known} known
 * @param {Page["params"]} params
 */
function sideLine(side, build, known, params) {
  // The answer does not say on which branch a name was found.
  const record = known[build]?.length === 1 ? recordOf(known, { build }) : undefined;
  return (
    build !== "" &&
    h(
      "p",
      {},
      h("span", { class: "muted" }, `${side} `),
      buildLink(record ?? { build }, filterOf(params)),
      " ",
      format.dotted(record?.subject, record?.branch && `branch ${record.branch}`),
    )
  );
}

/**
 * @param {v1.CompareResponse} answer
 * @param {v1.Answers["GetPolicy"]} policy
 * @param {Page["params"]} params
 */
function policyCard({ policy: source, margin }, { text, set_time }, params) {
  return card(
    { title: "Policy" },
    h(
      "p",
      {},
      `Judged by ${source}${text && set_time ? `, set ${format.dateTime(set_time)}` : ""}. `,
      `The usual margin is ${format.count(margin * 100)}%${params.margin ? ", as given above" : ""}.`,
    ),
    text !== "" && disclosure("Its text", () => h("pre", { class: "command" }, text)),
  );
}

/**
 * @param {Awaited<ReturnType<typeof ask>>} found
 * @param {Page["params"]} params
 * @param {AbortSignal} signal
 * @returns {Child}
 */
function draw({ answer, policy, known, headline }, params, signal) {
  const compared = answer.cells.some(({ latency }) => latency);
  return [
    verdictBanner(answer.verdict, format.shortened(answer.summary)),
    h(
      "div",
      { class: "sides" },
      sideLine("Base", answer.base_build, known, params),
      sideLine("Head", answer.head_build, known, params),
    ),
    warnings(answer.warnings.map(format.shortened)),
    casesCard(answer, params),
    pairsCard(answer, signal),
    compared && (headline ? loading("the operators") : blameCard(answer, params)),
    programCard(answer, params),
    metricsCard(answer, params),
    launchesCard(answer),
    policyCard(answer, policy, params),
  ];
}

/**
 * @param {Page["params"]} params They name the head.
 * @param {AbortSignal} signal
 */
export function liveComparison(params, signal) {
  /** @type {v1.CompareResponse | undefined} */
  let latest;
  const live = new Live(signal, {
    ask: (first) => ask(params, first, signal),
    inTwoSteps: true,
    draw(found, replaced) {
      latest = found.answer;
      return draw(found, params, replaced);
    },
  });
  if (!params.until) live.follow(allOf(params.where, sideSelector(params.head ?? "")));
  return { live, latest: () => latest };
}
