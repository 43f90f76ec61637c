// An experiment's pairs of launches, and its interval after each of them.
import { plot } from "../../charts/plot.js";
import { address, go } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, card, disclosure, inBatches } from "../../parts/layout.js";
import { numbers, table } from "../../parts/table.js";
import { caseBadge, worstCases } from "./cases.js";

const CASES_AT_ONCE = 4;

/** @param {v1.LaunchPair} pair */
const pairAddress = ({ base_run_id, head_run_id }) =>
  address("timelines", { base: base_run_id, head: head_run_id });

/**
 * The first intervals are too wide to draw whole, and would flatten the rest.
 * @param {v1.LaunchPair[]} pairs
 * @param {number} margin
 * @returns {[number, number]}
 */
function extentOf(pairs, margin) {
  const { low = 0, high = 0 } = pairs[pairs.length - 1];
  const values = [-margin, margin, low, high, ...pairs.map(({ change }) => change)];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = (most - least) / 4 || 0.01;
  return [least - room, most + room];
}

/**
 * @param {v1.CellComparison} cell
 * @param {AbortSignal} signal
 */
function pairsFigure(cell, signal) {
  const { pairs, paired_metric } = cell;
  const margin = cell.metrics.find(({ name }) => name === paired_metric)?.margin ?? 0;
  const before = Math.max(0, cell.pair_count - pairs.length);
  const numbered = pairs.map((pair, at) => ({ ...pair, number: before + at + 1 }));
  const soFar = (/** @type {v1.LaunchPair} */ pair) =>
    `${format.change(pair.estimate)} (${format.range(pair) || "no interval yet"})`;
  const name = format.dotted(format.subjectName(cell), format.qualifiers(cell));
  const last = numbered[numbered.length - 1];
  const chart = plot(
    {
      label: `Change in ${paired_metric} after each pair`,
      series: [
        { name: "Estimate so far", look: "line", values: pairs.map((pair) => pair.estimate) },
        { name: "One pair", look: "rings", values: pairs.map((pair) => pair.change) },
        { name: "Margin", look: "dashed", values: pairs.map(() => margin) },
        { name: "", look: "dashed", values: pairs.map(() => -margin) },
      ],
      band: {
        name: "95% interval",
        low: pairs.map((pair) => pair.low),
        high: pairs.map((pair) => pair.high),
      },
      extent: extentOf(pairs, margin),
      tick: (at) => String(numbered[at].number),
      format: format.change,
      describe: (at) =>
        format.dotted(
          `Pair ${numbered[at].number}`,
          pairs[at].device,
          format.change(pairs[at].change),
          `so far ${soFar(pairs[at])}`,
        ),
      pick: (at) => go(pairAddress(pairs[at])),
    },
    signal,
  );
  const list = () =>
    table(
      "Pairs",
      numbered.toReversed(),
      [
        {
          title: "Pair",
          key: ({ number }) => number,
          cell: (pair) => h("a", { href: pairAddress(pair) }, `Pair ${pair.number}`),
        },
        { title: "Device", key: ({ device }) => device, cell: ({ device }) => device },
        numbers("Change", ({ change }) => change, format.change),
        { title: "So far", kind: "number", cell: soFar },
      ],
      20,
    );
  return h(
    "div",
    { class: "tile" },
    h("div", { class: "row" }, h("h3", {}, name), caseBadge(cell)),
    aside(`${paired_metric} ${soFar(last)} after ${format.counted(last.number, "pair")}`),
    chart,
    disclosure("As a table", list, name),
  );
}

/**
 * @param {v1.CompareResponse} answer
 * @param {AbortSignal} signal
 */
export function pairsCard({ cells }, signal) {
  const paired = worstCases(cells.filter(({ pairs }) => pairs.length > 0));
  const figures = h("div", { class: "columns" });
  return (
    paired.length > 0 &&
    card(
      {
        title: "Pairs",
        note: "One launch of each build on one device. The interval narrows as pairs arrive.",
      },
      figures,
      inBatches(figures, paired, CASES_AT_ONCE, (cell) => pairsFigure(cell, signal), "pairs"),
    )
  );
}
