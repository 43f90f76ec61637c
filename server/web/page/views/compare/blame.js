// The operators that moved, and those that only one side has.
import { bar } from "../../charts/marks.js";
import { address } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, card, empty, sourceLine } from "../../parts/layout.js";
import { numbers, table } from "../../parts/table.js";
import { caseFilter } from "./cases.js";
import { medianLaunch } from "./launches.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Column } from "../../parts/table.js"
 * @typedef {v1.OperatorChange | v1.ProgramChange} Moved
 */

/** @type {Record<string, string>} */
const FATES = {
  KIND_ADDED: "Added",
  KIND_REMOVED: "Removed",
  KIND_LEFT_DELEGATE: "Fell out of a delegate",
  KIND_ENTERED_DELEGATE: "Moved into a delegate",
};

/**
 * Links to the operator in the timelines of the two sides' median launches.
 * @param {Moved} op
 * @param {v1.CellComparison} cell
 */
function operatorLink(op, cell) {
  const href = address("timelines", {
    base: medianLaunch(cell.base)?.run_id,
    head: medianLaunch(cell.head)?.run_id,
    method: cell.method,
    operator: op.name,
    instruction: op.instruction_id,
    base_instruction: hasMoved(op) ? op.base_instruction_id : undefined,
  });
  return [
    h("a", { href, title: "Show the base’s and the head’s timelines" }, op.name),
    aside(format.dotted(op.instruction_id >= 0 && `instruction ${op.instruction_id}`, op.module)),
    "source" in op && sourceLine(op.source),
  ];
}

/**
 * @param {Moved} op
 * @returns {op is v1.OperatorChange}
 */
const hasMoved = (op) =>
  "base_instruction_id" in op && op.base_instruction_id !== op.instruction_id;

/**
 * An instruction means something else in another program, so where that changed the
 * trend follows the operator's module or name.
 * @param {Moved} op
 * @param {Page["params"]} filter
 */
function trendLink(op, filter) {
  const fixed =
    !("kind" in op) && op.base_instruction_id === op.instruction_id && op.instruction_id >= 0;
  const followed = fixed
    ? { operator: op.name, instruction: op.instruction_id }
    : { operator: op.module || op.name };
  const href = address("trend", { ...filter, ...followed });
  return h("a", { href, "aria-label": `Trend of ${op.name}` }, "Trend");
}

/**
 * @param {Moved[]} rows
 * @param {v1.CellComparison[]} cells
 * @param {Page["params"]} params
 * @returns {Column<Moved>[]}
 */
function sharedColumns(rows, cells, params) {
  // Bars of unlike units have scales of their own.
  /** @type {Map<string, {least: number, most: number}>} */
  const scales = new Map();
  for (const { unit, time_added } of rows) {
    const { least = 0, most = 0 } = scales.get(unit) ?? {};
    scales.set(unit, { least: Math.min(least, time_added), most: Math.max(most, time_added) });
  }
  return [
    {
      title: "Operator",
      kind: "text",
      key: (op) => op.name,
      cell: (op) => operatorLink(op, cells[op.cell]),
    },
    {
      title: "Time added",
      kind: "graphic",
      key: (op) => op.time_added,
      cell: ({ time_added, unit }) =>
        h(
          "div",
          { class: "share" },
          h("b", {}, format.signedQuantity(time_added, unit)),
          bar(time_added, { most: 0, ...scales.get(unit), tone: time_added > 0 ? "bad" : "good" }),
        ),
    },
    {
      title: "Where",
      kind: "text",
      key: (op) => format.subjectName(cells[op.cell]),
      cell: (op) => [format.subjectName(cells[op.cell]), aside(format.qualifiers(cells[op.cell]))],
    },
    { title: "History", cell: (op) => trendLink(op, caseFilter(cells[op.cell], params)) },
  ];
}

/**
 * @param {v1.CompareResponse} answer
 * @param {Page["params"]} params
 */
export function blameCard({ operators, cells }, params) {
  if (operators.length === 0) {
    let reason = "No operator was tested.";
    if (cells.some((cell) => cell.operators_tested > 0))
      reason = "No operator moved past the margin on its own.";
    else if (cells.length > 0 && !cells.some(({ traced }) => traced))
      reason = "These runs were timed with tracing off, so they have no operators.";
    return card({ title: "Operators to blame" }, empty(reason));
  }
  return card(
    {
      title: "Operators to blame",
      note: "Time added to one inference, without what all operators share.",
    },
    table(
      "Operators to blame",
      operators,
      [
        ...sharedColumns(operators, cells, params),
        numbers(
          "Change",
          (op) => op.change,
          (value, op) => [format.change(value), aside(format.range(op))],
        ),
        numbers(
          "Base",
          (op) => op.base,
          (value, op) => format.quantity(value, op.unit),
        ),
        numbers(
          "Head",
          (op) => op.head,
          (value, op) => format.quantity(value, op.unit),
        ),
      ],
      15,
    ),
  );
}

/**
 * @param {v1.CompareResponse} answer
 * @param {Page["params"]} params
 */
export function programCard({ program_changes, cells }, params) {
  return (
    program_changes.length > 0 &&
    card(
      { title: "Changes to the program", note: "Operators that only one side has." },
      table(
        "Changes to the program",
        program_changes,
        [
          ...sharedColumns(program_changes, cells, params),
          { title: "What happened", key: (op) => op.kind, cell: (op) => FATES[op.kind] },
        ],
        15,
      ),
    )
  );
}
