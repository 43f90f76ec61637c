// Records of regressions, wherever they are named.
import { address } from "../lib/address.js";
import { capitalized, change, enumWords } from "../lib/format.js";
import { badge, onlyFails, rankOf, verdictBadge, worsening, worstFirst } from "./verdict.js";

/** @param {v1.Regression} record */
export const regressionAddress = ({ id }) => address("regression", { id });

/** @param {v1.Regression} record */
export const isOpen = ({ state }) => state === "STATE_OPEN";

/** @param {v1.Regression} record */
export const verdictOf = ({ metric }) =>
  metric === "failures" ? "VERDICT_BROKEN" : "VERDICT_REGRESSED";

/**
 * @param {v1.Regression} record
 * @returns {[number, number]}
 */
export const weigh = (record) => [
  rankOf(isOpen(record) ? verdictOf(record) : "VERDICT_UNSPECIFIED"),
  isOpen(record) ? worsening(record.size) : record.id,
];

/**
 * A case's place among others. An open regression counts although the latest build changed nothing.
 * @param {v1.TrendSeries} series
 * @param {v1.Regression | undefined} record Its worst open one.
 * @param {[rank: number, worsening: number]} latest That of its latest build.
 * @returns {[number, number]}
 */
export function weighCase(series, record, latest) {
  if (onlyFails(series)) return [rankOf("VERDICT_BROKEN"), 1];
  return record && weigh(record)[0] <= latest[0] ? weigh(record) : latest;
}

/**
 * The open ones by size, and then the others, latest first.
 * @param {v1.Regression[]} records
 */
export const worstRecords = (records) => worstFirst(records, weigh);

/**
 * A program's signature may change from build to build, and a crash has no method.
 * @param {v1.Regression} record
 * @param {v1.Subject} subject
 */
export function isRecordOf(record, subject) {
  const same = (/** @type {keyof v1.Regression & keyof v1.Subject} */ key) =>
    record[key] === subject[key];
  const timed = record.unit !== "UNIT_UNSPECIFIED";
  return (
    same("model") &&
    same("device_type") &&
    same("branch") &&
    (timed
      ? same("backend") && same("method") && same("traced")
      : !record.backend || same("backend"))
  );
}

/**
 * "▲ latency +12.0%"
 * @param {v1.Regression} record
 */
export function sizeBadge(record) {
  const { metric, size } = record;
  const text =
    metric === "failures"
      ? "Broken"
      : `${metric} ${size?.change === undefined ? "worse" : change(size.change)}`;
  return isOpen(record) ? verdictBadge(verdictOf(record), text) : badge("plain", "", text);
}

/** @param {v1.Regression} record */
export function stateBadge(record) {
  const name = capitalized(enumWords(record.state, "STATE"));
  if (isOpen(record)) return badge("bad", "!", name);
  if (record.state === "STATE_RETIRED") return badge("plain", "∅", name);
  return badge(record.state === "STATE_FIXED" ? "good" : "plain", "✓", name);
}
