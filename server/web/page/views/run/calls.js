// The calls of a recording, a page at a time.
import { remember } from "../../lib/address.js";
import { query } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, button, card, empty, loadInto, warnings } from "../../parts/layout.js";
import { table } from "../../parts/table.js";

/** @import { Page } from "../../lib/address.js" */

const PAGE_SIZE = 25;
const MOST_ELEMENTS = 6;

/**
 * @param {v1.RecordedValue} value
 * @returns {HTMLElement}
 */
function drawValue({ type, element_type, values, exact_values, shortened, items }) {
  const single = !/f64|complex128|double/.test(element_type);
  const elements =
    exact_values.length > 0 ? exact_values : values.map((value) => format.exact(value, single));
  return h(
    "div",
    { class: "value" },
    h("span", { class: "code" }, type),
    " ",
    h("span", { class: "muted" }, [...elements, ...(shortened ? ["…"] : [])].join(", ")),
    items.map(drawValue),
  );
}

/**
 * @param {v1.RecordedValue[]} values
 * @param {boolean} recorded
 */
const drawValues = (values, recorded) =>
  values.length > 0 ? values.map(drawValue) : aside(recorded ? "none" : "not recorded");

/** @param {v1.RecordedCall[]} calls */
function callsTable(calls) {
  return table("Recorded calls", calls, [
    { title: "Call", cell: (call) => String(call.index) },
    { title: "Function", kind: "text", cell: (call) => call.function },
    calls.some((call) => call.duration_ns !== undefined) && {
      title: "Time",
      kind: "number",
      cell: (call) => format.quantity(call.duration_ns, "UNIT_NANOSECONDS"),
    },
    { title: "Arguments", kind: "text", cell: (call) => drawValues(call.args, call.args_recorded) },
    {
      title: "Results",
      kind: "text",
      cell: (call) =>
        call.error
          ? h("span", { class: "bad" }, `✕ ${call.error}`)
          : drawValues(call.results, call.results_recorded),
    },
  ]);
}

/**
 * @param {Element} parent
 * @param {v1.Run} run
 * @param {Page} page
 */
export async function showCalls(parent, { id, format: kind }, { params, signal }) {
  if (kind !== "iree-calls") return;
  const place = h("div");
  parent.append(card({ title: "Recorded calls" }, place));

  /** @param {number} start */
  async function show(start) {
    place.replaceChildren();
    await loadInto(place, "the calls", signal, async () => {
      const answer = await query(
        "ListCalls",
        { id, start, limit: PAGE_SIZE, max_elements: MOST_ELEMENTS },
        signal,
      );
      const { calls, call_count, next_start } = answer;
      return [
        calls.length > 0 ? callsTable(calls) : empty("There are no calls here."),
        h(
          "div",
          { class: "actions" },
          start > 0 && button("Earlier", () => turnTo(Math.max(0, start - PAGE_SIZE))),
          next_start !== undefined && button("Later", () => turnTo(next_start)),
          aside(`${format.counted(call_count, "call")} in all`),
        ),
        warnings(answer.warnings),
      ];
    });
  }

  /** @param {number} start */
  function turnTo(start) {
    remember({ call: start });
    return show(start);
  }
  await show(Number(params.call) || 0);
}
