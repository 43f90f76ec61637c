// Each case of a comparison and each of its metrics, worst first.
import { intervalDrawer } from "../../charts/marks.js";
import { address, filterOf } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { subjectSelector } from "../../lib/selector.js";
import { aside, card } from "../../parts/layout.js";
import { numbers, table } from "../../parts/table.js";
import {
  badge,
  leadingMetric,
  lookOf,
  rankOf,
  verdictBadge,
  worsening,
  worstFirst,
} from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Column } from "../../parts/table.js"
 * @typedef {{cell: v1.CellComparison, metric?: v1.MetricComparison}} Row
 */

/** @param {v1.CellComparison} cell */
const mayLack = ({ verdict, new_case, optional_case, only_for_blame }) =>
  verdict === "VERDICT_NO_DATA" && (new_case || optional_case || only_for_blame);

/** @param {v1.CellComparison} cell */
function caseRank(cell) {
  const { head, verdict } = cell;
  // One that never worked is not called broken, but comes just after those that are.
  const allFailed = head && head.failed_count > 0 && head.failed_count === head.attempt_count;
  if (allFailed && verdict === "VERDICT_INCONCLUSIVE") return rankOf("VERDICT_BROKEN") + 0.5;
  return rankOf(mayLack(cell) ? "VERDICT_UNSPECIFIED" : verdict);
}

/**
 * The server's reason for a verdict, unless the figures beside it say the same.
 * @param {Row} row
 */
function reasonFor({ cell, metric }) {
  const settled = !["VERDICT_BROKEN", "VERDICT_INCONCLUSIVE", "VERDICT_NO_DATA"].includes(
    cell.verdict,
  );
  const plain = metric?.change !== undefined && metric.budget === undefined && !metric.accepted;
  return settled && plain ? "" : cell.finding;
}

/** @param {v1.CellComparison[]} cells */
export const worstCases = (cells) =>
  worstFirst(cells, (cell) => [caseRank(cell), worsening(leadingMetric(cell))]);

/** @param {v1.CellComparison} cell */
export function caseBadge(cell) {
  if (mayLack(cell))
    return badge(
      "plain",
      "∅",
      cell.new_case ? "New" : cell.optional_case ? "Optional" : "Not judged",
    );
  const missing = cell.verdict === "VERDICT_NO_DATA" && !cell.head?.attempt_count;
  return verdictBadge(cell.verdict, missing ? "Missing" : undefined);
}

/**
 * The runs of a case that the comparison's own filter leaves.
 * @param {v1.CellComparison} cell
 * @param {Page["params"]} params
 */
export const caseFilter = (cell, params) => filterOf(params, subjectSelector(cell));

/**
 * @param {Page["params"]} params
 * @param {(row: Row) => string | undefined} metricOf What its link to the trend follows.
 * @returns {Column<Row>}
 */
function caseColumn(params, metricOf) {
  return {
    title: "Case",
    kind: "text",
    key: ({ cell }) => format.subjectName(cell),
    cell(row) {
      const { cell } = row;
      if (cell.required_by && !cell.model) return cell.required_by;
      const href = address("trend", { ...caseFilter(cell, params), metric: metricOf(row) });
      return [
        h("a", { href, title: "Open the trend" }, format.subjectName(cell)),
        aside(format.qualifiers(cell)),
      ];
    },
  };
}

/**
 * @param {Row[]} rows
 * @param {number} margin
 * @returns {Column<Row>[]}
 */
function figureColumns(rows, margin) {
  const intervalOf = (/** @type {Row} */ { metric }) =>
    metric?.change === undefined ? undefined : { ...metric, change: metric.change };
  const interval = intervalDrawer(
    rows.flatMap((row) => intervalOf(row) ?? []),
    margin,
  );
  /** @type {(value: number | undefined, row: Row) => string} */
  const value = (number, { metric }) => (metric ? format.measure(number, metric) : format.NONE);
  return [
    numbers(
      "Change",
      ({ metric }) => (metric?.change === undefined ? undefined : worsening(metric)),
      (_, { metric }) => [
        h("b", {}, format.change(metric?.change)),
        aside(metric && format.range(metric)),
      ],
    ),
    {
      title: "Interval",
      kind: "graphic",
      cell(row) {
        const own = intervalOf(row);
        return own && interval(own, lookOf(own.verdict).tone);
      },
    },
    numbers("Base", ({ metric }) => metric?.base, value),
    numbers("Head", ({ metric }) => metric?.head, value),
  ];
}

/**
 * @param {string} name
 * @param {v1.CellSide | undefined} side
 */
function failures(name, side) {
  if (!side?.attempt_count) return `${name} did not run`;
  const wrong =
    side.wrong_count > 0 ? `, ${format.count(side.wrong_count)} with wrong outputs` : "";
  return `${name} ${format.count(side.failed_count)} of ${format.count(side.attempt_count)}${wrong}`;
}

/**
 * @param {v1.CompareResponse} answer
 * @param {Page["params"]} params
 */
export function casesCard({ cells, margin }, params) {
  if (cells.length === 0) return false;
  /** @type {Row[]} */
  const rows = worstCases(cells).map((cell) => ({ cell, metric: leadingMetric(cell) }));
  const anyFailed = cells.some(({ base, head }) => base?.failed_count || head?.failed_count);
  return card(
    {
      title: "Cases",
      note: "Worst first, each by the metric that decided it. Intervals are 95%, and the shaded band is the margin.",
    },
    table(
      "Cases",
      rows,
      [
        caseColumn(params, () => undefined),
        {
          title: "Verdict",
          kind: "text",
          key: ({ cell }) => caseRank(cell),
          cell: (row) => [caseBadge(row.cell), aside(reasonFor(row))],
        },
        anyFailed && {
          title: "Failed launches",
          kind: "text",
          key: ({ cell }) => -(cell.head?.failed_count ?? 0),
          cell: ({ cell }) => [failures("Head", cell.head), aside(failures("Base", cell.base))],
        },
        { title: "Metric", key: ({ metric }) => metric?.name, cell: ({ metric }) => metric?.name },
        ...figureColumns(rows, margin),
      ],
      25,
    ),
  );
}

/** @param {v1.MetricComparison} metric */
function rule(metric) {
  const { role, margin, budget, higher_is_better } = metric;
  if (role === "ROLE_UNSPECIFIED") return "ignored";
  return format.dotted(
    format.enumWords(role, "ROLE"),
    `margin ${format.count(margin * 100)}%`,
    budget !== undefined && `budget ${format.measure(budget, metric)}`,
    higher_is_better && "higher is better",
  );
}

/**
 * @param {v1.CompareResponse} answer
 * @param {Page["params"]} params
 */
export function metricsCard({ cells, margin }, params) {
  // A guard that is inconclusive, or a metric of one side, need not block.
  const rank = (/** @type {Row} */ { metric }) =>
    rankOf(metric?.verdict ?? "") + (metric?.blocks ? 0 : rankOf("VERDICT_UNSPECIFIED"));
  const rows = worstFirst(
    cells.flatMap((cell) => cell.metrics.map((metric) => /** @type {Row} */ ({ cell, metric }))),
    (row) => [row.metric?.blocks ? rank(row) : Number.MAX_VALUE, worsening(row.metric)],
  );
  return (
    rows.length > 0 &&
    card(
      { title: "Every metric", note: "Those that keep a case from passing come first." },
      table(
        "Every metric",
        rows,
        [
          caseColumn(params, ({ metric }) => metric?.name),
          {
            title: "Metric",
            kind: "text",
            key: ({ metric }) => metric?.name,
            cell: ({ metric }) => metric && [metric.name, aside(rule(metric))],
          },
          {
            title: "Verdict",
            kind: "text",
            key: rank,
            cell: ({ metric }) =>
              metric && [
                verdictBadge(metric.verdict),
                aside(
                  format.dotted(
                    metric.blocks && "blocks",
                    metric.accepted && `accepted: ${metric.accepted}`,
                  ),
                ),
              ],
          },
          ...figureColumns(rows, margin),
        ],
        10,
      ),
    )
  );
}
