// Latency from build to build, or over time, with its steps.
import { plot } from "../charts/plot.js";
import { address, go } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { allOf, subjectSelector } from "../lib/selector.js";
import { filterForm, menuField, textField, timeFields, whereField } from "../parts/filters.js";
import {
  card,
  empty,
  failedRuns,
  heading,
  inBatches,
  loadInto,
  warnings,
} from "../parts/layout.js";
import { numbers, table } from "../parts/table.js";
import { lookOf, verdictBadge } from "../parts/verdict.js";
import { buildsAddress } from "./compare/picker.js";

/** @import { Page } from "../lib/address.js" */

const SERIES_AT_ONCE = 8;
const TICK_LETTERS = 12;

/**
 * @param {v1.TrendSeries} series
 * @param {v1.TrendPoint} point
 */
const pointName = ({ axis }, { build, time }) =>
  axis === "TREND_AXIS_BUILD" ? `build ${build}` : format.dateTime(time);

/**
 * @param {v1.TrendSeries} series
 * @param {AbortSignal} signal
 */
function seriesPlot(series, signal) {
  const { points, unit, axis } = series;
  const show = (/** @type {number | undefined} */ value) => format.quantity(value, unit);
  return plot(
    {
      label: "Latency",
      series: [
        { name: "Median launch", look: "line", values: points.map((point) => point.latency) },
      ],
      band: {
        name: "10th to 90th percentile",
        low: points.map((point) => point.p10),
        high: points.map((point) => point.p90),
      },
      steps: points.flatMap(({ step }, at) =>
        step
          ? {
              at,
              tone: lookOf(step.verdict).tone,
              text: `${lookOf(step.verdict).sign} ${format.change(step.change)}`,
            }
          : [],
      ),
      tick(at) {
        const { build, time } = points[at];
        if (axis !== "TREND_AXIS_BUILD")
          return format.dateTime(time).slice("2026-".length, -":00".length);
        return build.length > TICK_LETTERS ? `${build.slice(0, TICK_LETTERS - 1)}…` : build;
      },
      format: show,
      describe(at) {
        const point = points[at];
        return format.dotted(
          format.capitalized(pointName(series, point)),
          show(point.latency),
          format.counted(point.launch_count, "launch", "launches"),
          point.failed_run_count > 0 && `${format.counted(point.failed_run_count, "run")} failed`,
        );
      },
      pick: (at) => points[at].run_id && go(address("run", { id: points[at].run_id })),
    },
    signal,
  );
}

/**
 * @param {v1.TrendSeries} series
 * @param {Page["params"]} filter
 */
function stepLines(series, filter) {
  return series.points.map((point, at) => {
    const { step, build } = point;
    if (!step) return false;
    const before = series.points
      .slice(0, at)
      .findLast(({ latency }) => latency !== undefined)?.build;
    return h(
      "p",
      { class: "row" },
      verdictBadge(step.verdict),
      h("span", {}, h("b", {}, format.change(step.change)), ` at ${pointName(series, point)}`),
      h("small", {}, format.range(step)),
      before &&
        build &&
        before !== build &&
        h(
          "a",
          { href: buildsAddress(before, build, filter) },
          `Compare ${build} against ${before}`,
        ),
    );
  });
}

/** @param {v1.TrendSeries} series */
function pointsTable(series) {
  const show = (/** @type {number | undefined} */ value) => format.quantity(value, series.unit);
  const details = h("details", {}, h("summary", {}, "As a table"));
  const fill = () =>
    details.append(
      table(
        "Points",
        series.points.toReversed(),
        [
          {
            title: "Point",
            cell: (point) =>
              point.run_id
                ? h("a", { href: address("run", { id: point.run_id }) }, pointName(series, point))
                : pointName(series, point),
          },
          numbers("Median", (point) => point.latency, show),
          numbers("10th", (point) => point.p10, show),
          numbers("90th", (point) => point.p90, show),
          numbers("Launches", (point) => point.launch_count, format.count),
          { title: "Failures", cell: failedRuns },
        ],
        20,
      ),
    );
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

/**
 * @param {v1.TrendSeries} series
 * @param {Page} page
 */
function seriesCard(series, { params: { where, since, until }, signal }) {
  const own = subjectSelector(series);
  const filter = { where: own === where ? own : allOf(where, own), since, until };
  const timed = series.points.some(({ latency }) => latency !== undefined);
  return card(
    {
      title: format.subjectName(series),
      note: format.dotted(format.qualifiers(series), series.operator_name),
      actions: h("a", { href: address("runs", filter) }, "Runs"),
    },
    timed ? seriesPlot(series, signal) : empty("Every run failed, so there is no latency."),
    stepLines(series, filter),
    pointsTable(series),
  );
}

/** @param {Page} page */
export async function showTrend(page) {
  const { root, params, signal } = page;
  root.append(
    heading("Trend", "Latency over builds. A step is a lasting change past the margin."),
    filterForm("trend", [
      whereField(params),
      textField("Operator", "operator", params.operator, { placeholder: "Name, type or module" }),
      menuField("Points", "by", params.by ?? "", [
        ["", "Builds"],
        ["time", "Time"],
      ]),
      timeFields(params),
    ]),
  );
  await loadInto(root, "the trend", signal, async () => {
    const fields = {
      ...selection(params),
      operator_name: params.operator,
      axis: params.by === "time" ? "TREND_AXIS_TIME" : "",
    };
    const answer = await query("GetTrend", fields, signal);
    if (answer.series.length === 0)
      return empty("There is no trend to draw. ", answer.warnings.join(" "));
    const grid = h("div", { class: "columns" });
    return [
      grid,
      inBatches(grid, answer.series, SERIES_AT_ONCE, (series) => seriesCard(series, page)),
      warnings(answer.warnings),
    ];
  });
}
