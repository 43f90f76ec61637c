// What got worse on the watched branches.
import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { buildWithSubject, lookUpBuilds } from "../parts/builds.js";
import { filterForm, menuField, whereField } from "../parts/filters.js";
import { aside, empty, heading } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import {
  regressionAddress,
  sizeBadge,
  stateBadge,
  verdictOf,
  worstRecords,
} from "../parts/records.js";
import { numbers, table } from "../parts/table.js";
import { worsening } from "../parts/verdict.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Known } from "../parts/builds.js"
 */

/**
 * @param {v1.Regression[]} records
 * @param {Known} known
 */
function recordsTable(records, known) {
  return table("Regressions", worstRecords(records), [
    {
      title: "Case",
      kind: "text",
      key: format.subjectName,
      cell: (record) => [
        h("a", { href: regressionAddress(record) }, format.subjectName(record)),
        aside(format.qualifiers(record)),
      ],
    },
    numbers(
      "Size",
      (record) =>
        verdictOf(record) === "VERDICT_BROKEN" ? Number.MAX_VALUE : worsening(record.size),
      (_, record) => sizeBadge(record),
    ),
    {
      title: "State",
      kind: "text",
      key: ({ state }) => state,
      cell: (record) => [stateBadge(record), aside(record.reason)],
    },
    {
      title: "First bad build",
      kind: "text",
      key: ({ build }) => build,
      cell: (record) => buildWithSubject(known, record),
    },
    {
      title: "Operator",
      kind: "text",
      key: ({ operator_name }) => operator_name || undefined,
      cell: ({ operator_name }) => operator_name || format.NONE,
    },
    numbers("Number", ({ id }) => id, String),
    numbers(
      "Opened",
      ({ open_time }) => Date.parse(open_time),
      (_, { open_time }) => format.age(open_time),
    ),
  ]);
}

/** @param {Page} page */
export async function showRegressions({ root, params, signal }) {
  const all = params.state === "all";
  const states = menuField("State", "state", params.state ?? "", [
    ["", "Open"],
    ["all", "All"],
  ]);
  root.append(
    heading("Regressions", "Worst first. Each stays open until it is fixed or accepted."),
    filterForm("regressions", [whereField(params), states]),
  );
  const live = new Live(signal, {
    async ask() {
      const fields = { selector: params.where, all: String(all) };
      const { regressions } = await query("ListRegressions", fields, signal);
      const names = regressions.map(({ build }) => build);
      return { regressions, known: await lookUpBuilds(names, signal) };
    },
    draw: ({ regressions, known }) =>
      regressions.length > 0
        ? h("div", { class: "card" }, recordsTable(regressions, known))
        : empty(all ? "No regression is on record." : "No regression is open."),
  });
  await live.loadInto(root, "the regressions");
}
