// A row for each model, and a column for each device type.
import { sparkline } from "../../charts/marks.js";
import { address, filterOf } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { allOf, selectorOf, subjectSelector } from "../../lib/selector.js";
import { compareAddress } from "../../parts/builds.js";
import { aside } from "../../parts/layout.js";
import {
  isRecordOf,
  regressionAddress,
  sizeBadge,
  weigh,
  weighCase,
  worstRecords,
} from "../../parts/records.js";
import { table } from "../../parts/table.js";
import {
  badge,
  leadingMetric,
  rankOf,
  verdictBadge,
  worsening,
  worstFirst,
} from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Column } from "../../parts/table.js"
 * @typedef {object} Entry
 * @property {v1.OverviewCell} cell
 * @property {v1.Regression} [record] Its worst open one.
 * @property {string} [lacking] A later build, which only other device types have run.
 * @typedef {Entry[]} Row Worst first.
 */

const ROWS_AT_ONCE = 50;

/** @param {v1.OverviewCell} cell */
const isFirst = ({ previous_build, verdict }) => !previous_build && verdict === "VERDICT_NO_DATA";

/** @param {v1.OverviewCell} cell */
const rowKey = ({ trend }) =>
  JSON.stringify([trend.model, trend.method, trend.backend, trend.branch]);

/**
 * @param {v1.TrendSeries} trend
 * @param {Page["params"]} params
 */
const rowSelector = ({ model, backend, branch }, { where }) =>
  allOf(where, selectorOf({ model, backend, branch }));

/** @param {Entry} entry */
function weightOf({ cell, record, lacking }) {
  const own = rankOf(isFirst(cell) ? "VERDICT_UNSPECIFIED" : cell.verdict);
  const rank = lacking ? Math.min(own, rankOf("VERDICT_NO_DATA")) : own;
  return weighCase(cell.trend, record, [rank, worsening(leadingMetric(cell))]);
}

/**
 * @param {v1.OverviewCell} cell
 * @param {Page["params"]} filter
 */
function verdictLink(cell, { where }) {
  const { build, previous_build, verdict, finding } = cell;
  if (isFirst(cell)) return badge("plain", "∅", build ? "First build" : "No build label");
  const metric = verdict === "VERDICT_BROKEN" ? undefined : leadingMetric(cell);
  const named = metric && metric.name !== cell.trend.metric;
  const sides = format.shortened(`Build ${build}${previous_build && ` against ${previous_build}`}`);
  return h(
    "a",
    {
      class: "row",
      href: compareAddress(previous_build, build, { where }),
      title: format.dotted(sides, finding),
    },
    verdictBadge(verdict),
    metric?.change !== undefined && h("b", {}, format.change(metric.change)),
    named && aside(metric.name),
  );
}

/**
 * @param {Entry} entry
 * @param {boolean} ambiguous Whether its row and column have others.
 * @param {Page["params"]} params
 */
function drawEntry({ cell, record, lacking }, ambiguous, params) {
  const { trend } = cell;
  const filter = filterOf(params, subjectSelector(trend));
  const last = trend.points.at(-1);
  const failed =
    last?.failed_launch_count || (last?.latency === undefined && last?.failed_run_count);
  const atRecord = record?.build === cell.build && rankOf(cell.verdict) <= weigh(record)[0];
  return h(
    "div",
    { class: "entry" },
    ambiguous && aside(format.qualifiers({ ...trend, method: "", backend: "", branch: "" })),
    record && !atRecord
      ? h(
          "a",
          { class: "row", href: regressionAddress(record), title: record.finding },
          sizeBadge(record),
          aside("still open"),
        )
      : lacking && rankOf(cell.verdict) >= rankOf("VERDICT_NO_DATA")
        ? h(
            "a",
            {
              class: "row",
              href: compareAddress(cell.build, lacking, { where: rowSelector(trend, params) }),
            },
            verdictBadge("VERDICT_NO_DATA", "Missing"),
            aside(`in ${format.shortened(lacking)}`),
          )
        : verdictLink(cell, filter),
    h(
      "a",
      { class: "level", href: address("trend", filter), title: "Open the trend" },
      last?.latency !== undefined && format.measure(last.latency, trend),
      failed
        ? h("span", { class: "bad" }, `✕ ${format.count(failed)} failed`)
        : last?.latency === undefined
          ? "Not measured"
          : trend.points.length > 1 && sparkline(trend.points),
    ),
  );
}

/**
 * @param {v1.OverviewCell} cell
 * @param {v1.OverviewCell[]} row
 */
function laterBuild({ build }, row) {
  const isLater = (/** @type {v1.OverviewCell} */ other) =>
    other.build !== build && other.trend.points.some((point) => point.build === build);
  return build ? row.find(isLater)?.build : undefined;
}

/**
 * @param {string} type
 * @param {Page["params"]} params
 * @returns {Column<Row>}
 */
function typeColumn(type, params) {
  const own = (/** @type {Row} */ row) => row.filter(({ cell }) => cell.trend.device_type === type);
  return {
    title: format.typeName({ device_type: type }),
    key: (row) => own(row).map((entry) => weightOf(entry)[0])[0],
    cell: (row) => own(row).map((entry, _, all) => drawEntry(entry, all.length > 1, params)),
  };
}

/**
 * @param {v1.OverviewCell[]} cells
 * @param {v1.Regression[]} regressions The open ones.
 * @param {Page["params"]} params
 */
export function grid(cells, regressions, params) {
  const records = Map.groupBy(worstRecords(regressions), ({ model }) => model);
  const siblings = Map.groupBy(cells, rowKey);
  const entries = cells.map((cell) => ({
    cell,
    lacking: laterBuild(cell, siblings.get(rowKey(cell)) ?? []),
    record: records.get(cell.trend.model)?.find((record) => isRecordOf(record, cell.trend)),
  }));
  const rows = Map.groupBy(worstFirst(entries, weightOf), ({ cell }) => rowKey(cell));
  const types = [...new Set(cells.map(({ trend }) => trend.device_type))].sort(format.naturalOrder);
  /** @type {Column<Row>} */
  const models = {
    title: "Model",
    kind: "text",
    key: ([{ cell }]) => cell.trend.model,
    cell([{ cell }]) {
      const { model, method, backend, branch } = cell.trend;
      const href = address("runs", { ...filterOf(params), where: rowSelector(cell.trend, params) });
      return [
        h("a", { href, title: "Its runs" }, format.modelName({ model })),
        aside(format.dotted(method, backend, branch)),
      ];
    },
  };
  const columns = [models, ...types.map((type) => typeColumn(type, params))];
  return h(
    "div",
    { class: "grid" },
    table("Latest builds", [...rows.values()], columns, ROWS_AT_ONCE),
  );
}
