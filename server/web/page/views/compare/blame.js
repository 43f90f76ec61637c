// The operators that moved, and those that only one side has.
import { bar } from "../../charts/marks.js";
import { address } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, card, empty } from "../../parts/layout.js";
import { table } from "../../parts/table.js";
import { medianLaunch } from "./cells.js";

/**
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
 * Links to the operator in the timeline of a median launch that has it.
 * @param {Moved} op
 * @param {v1.CellComparison} cell
 */
function operatorLink(op, cell) {
  const gone = "kind" in op && (op.kind === "KIND_REMOVED" || op.kind === "KIND_ENTERED_DELEGATE");
  const id = medianLaunch(gone ? cell.base : cell.head)?.run_id;
  return [
    h(
      "a",
      {
        href: address("run", {
          id,
          method: cell.method,
          operator: op.name,
          instruction: op.instruction_id,
        }),
        title: "Show in a timeline",
      },
      op.name,
    ),
    aside(
      format.dotted(
        op.instruction_id >= 0 && `instruction ${op.instruction_id}`,
        op.module,
        "source" in op && op.source,
      ),
    ),
  ];
}

/**
 * @param {Moved[]} rows
 * @param {v1.CellComparison[]} cells
 * @returns {Column<Moved>[]}
 */
function sharedColumns(rows, cells) {
  // Bars of unlike units have scales of their own.
  /** @type {Map<string, {least: number, most: number}>} */
  const scales = new Map();
  for (const { unit, time_added } of rows) {
    const { least = 0, most = 0 } = scales.get(unit) ?? {};
    scales.set(unit, { least: Math.min(least, time_added), most: Math.max(most, time_added) });
  }
  return [
    { title: "Operator", kind: "text", cell: (op) => operatorLink(op, cells[op.cell]) },
    {
      title: "Time added",
      kind: "graphic",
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
      cell: (op) => [format.subjectName(cells[op.cell]), aside(format.qualifiers(cells[op.cell]))],
    },
  ];
}

/** @param {v1.CompareResponse} answer */
export function blameCard({ operators, cells }) {
  if (operators.length === 0) {
    let reason = "No operator was tested.";
    if (cells.some((cell) => cell.operators_tested > 0))
      reason = "No operator moved past the margin on its own.";
    else if (!cells.some(({ traced }) => traced))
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
        ...sharedColumns(operators, cells),
        {
          title: "Change",
          kind: "number",
          cell: (op) => [format.change(op.change), aside(format.range(op))],
        },
        { title: "Base", kind: "number", cell: (op) => format.quantity(op.base, op.unit) },
        { title: "Head", kind: "number", cell: (op) => format.quantity(op.head, op.unit) },
      ],
      15,
    ),
  );
}

/** @param {v1.CompareResponse} answer */
export function programCard({ program_changes, cells }) {
  return (
    program_changes.length > 0 &&
    card(
      { title: "Changes to the program", note: "Operators that only one side has." },
      table(
        "Changes to the program",
        program_changes,
        [
          ...sharedColumns(program_changes, cells),
          { title: "What happened", cell: (op) => FATES[op.kind] },
        ],
        15,
      ),
    )
  );
}
