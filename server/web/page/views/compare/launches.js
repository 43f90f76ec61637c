// Every launch of a comparison, as a dot.
import { calmExtent, scaleBetween } from "../../charts/marks.js";
import { address } from "../../lib/address.js";
import { h, svg } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, card, disclosure, inBatches } from "../../parts/layout.js";
import { worstCases } from "./cases.js";

const CELLS_AT_ONCE = 6;
const GOLDEN_RATIO = 1.618034;

/** @type {Record<string, string>} */
const PAIRINGS = {
  PAIRING_WITHIN_DEVICES: "Each device is set against itself.",
  PAIRING_ACROSS_DEVICES: "Each device is set against itself and counts once.",
  PAIRING_UNPAIRED: "The sides share no device, so each device counts once.",
  PAIRING_LAUNCH_PAIRS: "Launches were made in pairs, and each pair counts once.",
};

/** @param {v1.CellSide | undefined} side */
export function medianLaunch(side) {
  return side?.launches.toSorted((a, b) => a.value - b.value)[side.launches.length >> 1];
}

/**
 * One side's launches. Each dot opens its run; the keyboard has the median's.
 * @param {"Base" | "Head"} name
 * @param {v1.CellSide | undefined} side
 * @param {string} unit
 * @param {(value: number) => string} x
 */
function strip(name, side, unit, x) {
  const launches = side?.launches ?? [];
  const median = medianLaunch(side);
  const dots = launches.map(({ value, device, run_id }, i) =>
    svg(
      "a",
      { href: address("run", { id: run_id }), tabindex: -1 },
      svg(
        "circle",
        {
          cx: x(value),
          cy: `${(18 + 64 * ((i * GOLDEN_RATIO) % 1)).toFixed(0)}%`,
          r: launches.length > 200 ? 2 : 3.5,
        },
        svg("title", {}, format.dotted(device, format.quantity(value, unit))),
      ),
    ),
  );
  return [
    h(
      "div",
      {},
      median
        ? h(
            "a",
            { href: address("run", { id: median.run_id }), title: "Open its median launch" },
            name,
          )
        : name,
      aside(format.counted(side?.launch_count ?? 0, "launch", "launches")),
    ),
    svg("svg", { class: `strip ${name.toLowerCase()}`, "aria-hidden": "true" }, dots),
  ];
}

/** @param {v1.CellComparison} cell */
function launchesFigure(cell) {
  const { base, head, unit, shared_shift } = cell;
  const [least, most] = calmExtent(
    [base, head].flatMap((side) => side?.launches ?? []).map(({ value }) => value),
  );
  const pad = Math.min(least, (most - least) * 0.04);
  const [low, high] = [least - pad, most + pad];
  const x = scaleBetween(low, high);
  const unshared = [base, head].flatMap((side) => side?.unshared_devices ?? []);
  return h(
    "figure",
    { class: "tile" },
    h(
      "div",
      { class: "row" },
      h("h3", {}, format.subjectName(cell)),
      aside(format.qualifiers(cell)),
    ),
    h(
      "div",
      { class: "strips" },
      strip("Base", base, unit, x),
      strip("Head", head, unit, x),
      h(
        "div",
        { class: "axis" },
        [low, (low + high) / 2, high].map((value) => aside(format.quantity(value, unit))),
      ),
    ),
    disclosure(
      "How they were compared",
      () =>
        h(
          "p",
          { class: "muted" },
          PAIRINGS[cell.pairing] ?? "Only one side has launches.",
          shared_shift !== undefined &&
            ` Operators moved together by ${format.change(shared_shift)}, which is not blamed on any.`,
          unshared.length > 0 && ` On one side only: ${unshared.join(", ")}.`,
        ),
      format.dotted(format.subjectName(cell), format.qualifiers(cell), "method"),
    ),
  );
}

/** @param {v1.CompareResponse} answer */
export function launchesCard({ cells }) {
  const grid = h("div", { class: "tiles wide" });
  const thinned = cells.some(({ base, head }) =>
    [base, head].some((side) => side && side.launches.length < side.launch_count),
  );
  const measured = worstCases(cells).filter(
    ({ base, head }) => base?.launches.length || head?.launches.length,
  );
  return (
    measured.length > 0 &&
    card(
      {
        title: "Every launch",
        note: `A dot is one launch’s median, and opens its run.${thinned ? " Past 2,000 a side, an even sample is drawn." : ""}`,
      },
      grid,
      inBatches(grid, measured, CELLS_AT_ONCE, launchesFigure, "launches"),
    )
  );
}
