// The operators of a group, by self time.
import { bar } from "../../charts/marks.js";
import { remember } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { aside, card, empty, sourceLine } from "../../parts/layout.js";
import { numbers, Table } from "../../parts/table.js";
import { askedOperator } from "./choice.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Column } from "../../parts/table.js"
 * @typedef {v1.OperatorTime} Operator
 */

const BATCH = 15;

/**
 * @param {v1.Group} group
 * @param {(op: Operator) => void} onPick
 * @returns {(Column<Operator> | false)[]}
 */
function columns({ events, operators }, onPick) {
  const most = operators.reduce((top, { share = 0 }) => Math.max(top, share), 0);
  const known = (/** @type {(event: v1.EventStatistics) => unknown} */ has) =>
    operators.some((op) => has(events[op.event]));
  return [
    {
      title: "Operator",
      kind: "text",
      key: (op) => op.name,
      cell: (op) => {
        const { backend, operator, delegated } = events[op.event];
        return [
          h(
            "button",
            {
              type: "button",
              class: "link",
              title: "Show in the timeline",
              onclick: () => onPick(op),
            },
            op.name,
          ),
          aside(format.dotted(operator, backend && (delegated ? `in ${backend}` : backend))),
        ];
      },
    },
    {
      title: "Share",
      kind: "graphic",
      key: (op) => op.share,
      cell: ({ share }) =>
        share === undefined
          ? aside("on the delegate’s own clock")
          : h(
              "div",
              { class: "share" },
              h("span", {}, format.percent(share)),
              bar(share, { most }),
            ),
    },
    numbers(
      "Median",
      (op) => op.p50,
      (value, op) => format.quantity(value, op.unit),
    ),
    numbers(
      "Total",
      (op) => op.total,
      (value, op) => format.quantity(value, op.unit),
    ),
    numbers("Calls", (op) => op.count, format.count),
    operators.some((op) => op.instruction_id >= 0) &&
      numbers(
        "Instruction",
        (op) => (op.instruction_id < 0 ? undefined : op.instruction_id),
        (value) => String(value ?? format.NONE),
      ),
    known((event) => event.track !== events[operators[0].event].track) && {
      title: "Thread",
      kind: "text",
      key: (op) => events[op.event].track,
      cell: (op) => events[op.event].track || "host",
    },
    known((event) => event.module || event.source) && {
      title: "Module",
      kind: "text",
      key: (op) => events[op.event].module || undefined,
      cell: (op) => [events[op.event].module, sourceLine(events[op.event].source)],
    },
    known((event) => event.shapes.length) && {
      title: "Shapes",
      kind: "text",
      cell: (op) =>
        h(
          "small",
          { class: "shapes" },
          events[op.event].shapes.map((shape) => [h("span", {}, shape), " "]).flat(),
        ),
    },
  ];
}

/**
 * @param {v1.Group} group
 * @param {Page["params"]} params
 * @param {(op: Operator) => void} onPick
 */
export function operatorsCard(group, params, onPick) {
  if (group.operators.length === 0) return false;
  let current = askedOperator(group, params);
  const list = new Table("Operators", columns(group, pick), {
    batch: BATCH,
    isCurrent: (op) => op === current,
  });
  const search = h("input", {
    type: "search",
    value: params.search,
    placeholder: "Name, module or shape",
    "aria-label": "Search operators",
  });
  const nothing = empty("No operator matches the search.");

  /** @param {Operator} op */
  function pick(op) {
    current = op;
    filter();
    onPick(op);
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = group.operators.filter((op) => {
      const { operator, backend, module, source, shapes } = group.events[op.event];
      const text = [op.name, op.type, operator, backend, module, source, ...shapes]
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word) || word === String(op.instruction_id));
    });
    list.show(found);
    nothing.hidden = found.length > 0;
  }

  search.addEventListener("input", () => {
    remember({ search: search.value });
    filter();
  });
  filter();
  const unattributed = `${format.percent(group.unattributed_share)} (${format.quantity(group.unattributed, group.unit)})`;
  return card(
    { title: "Operators", note: `By self time. ${unattributed} is unattributed.`, actions: search },
    list.element,
    nothing,
  );
}
