// Verdicts, each with a sign and a word besides its colour.
import { h } from "../lib/dom.js";
import { capitalized, enumWords } from "../lib/format.js";

/** @typedef {"bad" | "good" | "warn" | "plain"} Tone */

/** @type {Record<string, {tone: Tone, sign: string}>} Worst first. */
const LOOKS = {
  VERDICT_BROKEN: { tone: "bad", sign: "✕" },
  VERDICT_REGRESSED: { tone: "bad", sign: "▲" },
  VERDICT_INCONCLUSIVE: { tone: "warn", sign: "?" },
  VERDICT_NO_DATA: { tone: "plain", sign: "∅" },
  VERDICT_IMPROVED: { tone: "good", sign: "▼" },
  VERDICT_NO_WORSE: { tone: "plain", sign: "≤" },
  VERDICT_UNCHANGED: { tone: "plain", sign: "=" },
};

/** @param {string} verdict */
export const lookOf = (verdict) => LOOKS[verdict] ?? LOOKS.VERDICT_NO_DATA;

/**
 * Orders the worst verdicts first.
 * @param {{verdict: string}} a
 * @param {{verdict: string}} b
 */
export function worstFirst(a, b) {
  const order = Object.keys(LOOKS);
  return order.indexOf(a.verdict) - order.indexOf(b.verdict);
}

/**
 * @param {Tone} tone
 * @param {string} sign
 * @param {string} text
 */
export function badge(tone, sign, text) {
  return h("span", { class: `badge ${tone}` }, h("span", { "aria-hidden": "true" }, sign), text);
}

/** @param {string} verdict */
export function verdictBadge(verdict) {
  const { tone, sign } = lookOf(verdict);
  return badge(tone, sign, capitalized(enumWords(verdict, "VERDICT")));
}
