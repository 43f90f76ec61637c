// Verdicts, each with a sign and a word besides its colour. The server reaches them;
// the page only names and orders them.
import { h } from "../lib/dom.js";
import { capitalized, enumWords } from "../lib/format.js";

/** @typedef {"bad" | "good" | "warn" | "plain"} Tone */

/** @type {Record<string, {tone: Tone, sign: string}>} Worst first. */
const LOOKS = {
  VERDICT_BROKEN: { tone: "bad", sign: "✕" },
  VERDICT_REGRESSED: { tone: "bad", sign: "▲" },
  VERDICT_INCONCLUSIVE: { tone: "warn", sign: "?" },
  VERDICT_NO_DATA: { tone: "warn", sign: "∅" },
  VERDICT_IMPROVED: { tone: "good", sign: "▼" },
  VERDICT_NO_WORSE: { tone: "plain", sign: "≤" },
  VERDICT_UNCHANGED: { tone: "plain", sign: "=" },
  VERDICT_UNSPECIFIED: { tone: "plain", sign: "–" },
};
const ORDER = Object.keys(LOOKS);

/** @param {string} verdict */
export const lookOf = (verdict) => LOOKS[verdict] ?? LOOKS.VERDICT_NO_DATA;

/**
 * 0 for the worst.
 * @param {string} verdict
 */
export const rankOf = (verdict) => ORDER.indexOf(verdict);

/**
 * Whether every run of the latest build failed. If none ever worked, the server does not
 * call that broken, but it belongs with what is.
 * @param {v1.TrendSeries} series
 */
export function onlyFails({ points }) {
  const last = points.at(-1);
  return (
    last !== undefined &&
    last.run_count > 0 &&
    last.failed_run_count === last.run_count &&
    last.latency === undefined
  );
}

/**
 * A metric's change towards the worse. One that rose from nothing has no ratio.
 * @param {v1.MetricComparison | undefined} metric
 */
export function worsening(metric) {
  if (metric?.change === undefined) return metric?.blocks ? Number.MAX_VALUE : 0;
  return metric.higher_is_better ? -metric.change : metric.change;
}

/**
 * The metric that decided a case or, if none did, the first that both sides have.
 * @param {{metrics: v1.MetricComparison[], deciding_metric: string}} judged
 */
export function leadingMetric({ metrics, deciding_metric }) {
  return (
    metrics.find(({ name }) => name === deciding_metric) ??
    metrics.find(({ change }) => change !== undefined)
  );
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => [rank: number, worsening: number]} weigh
 */
export function worstFirst(items, weigh) {
  return items
    .map((item) => ({ item, weight: weigh(item) }))
    .sort(({ weight: a }, { weight: b }) => a[0] - b[0] || b[1] - a[1])
    .map(({ item }) => item);
}

/**
 * @param {Tone} tone
 * @param {string} sign
 * @param {string} text
 */
export function badge(tone, sign, text) {
  return h(
    "span",
    { class: `badge ${tone}` },
    sign && h("span", { "aria-hidden": "true" }, sign),
    text,
  );
}

/**
 * @param {string} verdict
 * @param {string} [text] In place of the verdict's own name.
 */
export function verdictBadge(verdict, text) {
  const { tone, sign } = lookOf(verdict);
  return badge(tone, sign, text ?? capitalized(enumWords(verdict, "VERDICT") || "not judged"));
}

/**
 * @param {string} verdict
 * @param {string} summary What comes before its first colon stands out.
 */
export function verdictBanner(verdict, summary) {
  const { tone, sign } = lookOf(verdict);
  const [, lead, rest] = /^([^:]*:?)(.*)$/s.exec(summary) ?? [];
  return h(
    "div",
    { class: `verdict ${tone}`, role: "status" },
    h("span", { "aria-hidden": "true" }, sign),
    h("p", {}, h("strong", {}, lead), rest),
  );
}
