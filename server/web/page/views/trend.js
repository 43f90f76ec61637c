// A metric from build to build, or over time.
import { address } from "../lib/address.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { filterForm, menuField, textField, timeFields, whereField } from "../parts/filters.js";
import { empty, heading, inBatches, loadInto, pager, warnings } from "../parts/layout.js";
import { isOpen, isRecordOf, weighCase, worstRecords } from "../parts/records.js";
import { rankOf, worstFirst } from "../parts/verdict.js";
import { askTrend, pointsAtOnce, seriesCard } from "./trend/series.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Trend } from "./trend/series.js"
 */

const SERIES_AT_ONCE = 6;

/**
 * By an open regression, or else by the verdict on the latest build.
 * @param {Trend} trend
 */
function worstSeries({ answer, regressions }) {
  const open = worstRecords(regressions.filter(isOpen));
  const drawable = answer.series.filter(({ points }) => points.length > 0);
  return worstFirst(drawable, (series) => {
    const rank = rankOf(series.points[series.points.length - 1].verdict);
    const record = open.find((one) => isRecordOf(one, series));
    return weighCase(series, record, [rank, 0]);
  });
}

/**
 * @param {v1.TrendSeries[]} series
 * @param {Page["params"]} params
 */
function earlierAndLater(series, params) {
  const skip = Number(params.skip ?? 0);
  const points = pointsAtOnce(params);
  const earlier = series.some(({ earlier_point_count }) => earlier_point_count > 0);
  const from = (/** @type {number} */ at) =>
    address("trend", { ...params, skip: at > 0 ? at : "" });
  return (
    (earlier || skip > 0) &&
    pager(
      [earlier && ["Earlier", from(skip + points)], skip > 0 && ["Later", from(skip - points)]],
      `${points} points at a time${skip > 0 ? `, without the latest ${format.count(skip)}` : ""}`,
    )
  );
}

/** @param {Page} page */
export async function showTrend({ root, params, signal }) {
  const metrics = menuField("Metric", "metric", params.metric ?? "", [["", "Main metric"]]);
  root.append(
    heading("Trend", "Worst first. A step is a lasting change past the margin."),
    filterForm("trend", [
      whereField(params),
      metrics,
      textField("Operator", "operator", params.operator, { placeholder: "Name, type or module" }),
      textField("Instruction", "instruction", params.instruction, { size: "narrow" }),
      menuField("Points", "by", params.by ?? "", [
        ["", "Builds"],
        ["time", "Time"],
      ]),
      timeFields(params),
    ]),
  );
  await loadInto(root, "the trend", signal, async () => {
    const trend = await askTrend(params, signal);
    const others = trend.answer.metrics.filter((name) => name !== params.metric);
    metrics.querySelector("select")?.append(...others.map((name) => new Option(name, name)));
    const series = worstSeries(trend);
    const cards = h("div", { class: "columns" });
    const draw = (/** @type {v1.TrendSeries} */ one) => seriesCard(one, trend, params, signal);
    return [
      earlierAndLater(series, params),
      series.length > 0
        ? [cards, inBatches(cards, series, SERIES_AT_ONCE, draw, "series")]
        : empty("There is no trend to draw."),
      warnings(trend.answer.warnings),
    ];
  });
}
