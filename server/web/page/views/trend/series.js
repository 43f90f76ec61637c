// The trend of one case, with its failed builds, its steps and its accepted changes.
import { plot } from "../../charts/plot.js";
import { address, filterOf, go } from "../../lib/address.js";
import { query, selection } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { allOf, selectorOf, subjectSelector } from "../../lib/selector.js";
import {
  buildLink,
  compareAddress,
  lookUpBuilds,
  orderNote,
  recordOf,
} from "../../parts/builds.js";
import { aside, card, disclosure, empty, inBatches } from "../../parts/layout.js";
import { isOpen, isRecordOf, regressionAddress } from "../../parts/records.js";
import { numbers, table } from "../../parts/table.js";
import { badge, lookOf } from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Child, Leaf } from "../../lib/dom.js"
 * @import { Known } from "../../parts/builds.js"
 * @import { Tone } from "../../parts/verdict.js"
 * @typedef {Awaited<ReturnType<typeof askTrend>>} Trend
 * @typedef {object} Event What is marked in the chart, and listed below it.
 * @property {number} at
 * @property {v1.TrendPoint} point
 * @property {Tone} tone
 * @property {string} sign
 * @property {string} word
 * @property {string} [figure]
 * @property {Leaf[]} detail
 */

const TICK_LETTERS = 12;
const EVENTS_AT_ONCE = 4;

/**
 * With no selection it draws every case of the fleet, and so fewer points of each.
 * @param {Page["params"]} params
 */
export const pointsAtOnce = (params) => (params.where ? 200 : 30);

/**
 * @param {Page["params"]} params
 * @param {AbortSignal} signal
 */
export async function askTrend(params, signal) {
  const fields = {
    ...selection(params),
    metric: params.metric,
    operator_name: params.operator,
    instruction_id: params.instruction,
    axis: params.by === "time" ? "TREND_AXIS_TIME" : "",
    limit: pointsAtOnce(params),
    skip: params.skip,
  };
  const [answer, { regressions }] = await Promise.all([
    query("GetTrend", fields, signal),
    query("ListRegressions", { selector: params.where, all: "true" }, signal),
  ]);
  const names = answer.series.flatMap(({ points }) => points.map(({ build }) => build));
  return { answer, regressions, known: await lookUpBuilds(names, signal) };
}

/** @param {v1.TrendSeries} series */
const isByBuild = ({ axis }) => axis === "TREND_AXIS_BUILD";

/**
 * @param {v1.TrendSeries} series
 * @param {v1.TrendPoint} point
 */
function failures(series, { failed_launch_count, failed_run_count }) {
  if (isByBuild(series))
    return (
      failed_launch_count > 0 &&
      `${format.counted(failed_launch_count, "launch", "launches")} failed`
    );
  return failed_run_count > 0 && `${format.counted(failed_run_count, "run")} failed`;
}

/**
 * @param {v1.TrendSeries} series
 * @param {v1.Regression[]} records Those of its case.
 * @param {Page["params"]} filter
 * @returns {Event[]}
 */
function eventsOf(series, records, filter) {
  const { points } = series;
  return points.flatMap((point, at) => {
    const { step, build } = point;
    const before = () => points.findLast((one, i) => i < at && one.latency !== undefined)?.build;
    const comparison = (base = before()) =>
      base &&
      build &&
      base !== build &&
      h("a", { href: compareAddress(base, build, filter) }, "Compare");
    const own = isByBuild(series) ? records.filter((record) => record.build === build) : [];
    const linkTo = (/** @type {v1.Regression} */ record) =>
      h("a", { href: regressionAddress(record) }, `Regression ${record.id}`);
    const failed = failures(series, point);
    /** @type {Event[]} */
    const events = [];
    if (step) {
      const word = format.capitalized(format.enumWords(step.verdict, "VERDICT"));
      const detail = [aside(format.range(step)), comparison()];
      events.push({
        at: at - 0.5,
        point,
        ...lookOf(step.verdict),
        word,
        figure: format.change(step.change),
        detail,
      });
    }
    if (failed)
      events.push({
        at,
        point,
        tone: "bad",
        sign: "✕",
        word: "Failed",
        detail: [aside(failed), comparison()],
      });
    const open = own.filter(isOpen).map(linkTo);
    if (events.length > 0) events[events.length - 1].detail.push(...open);
    else if (open.length > 0)
      events.push({ at, point, tone: "bad", sign: "!", word: "Open", detail: open });
    const accepted = {
      at,
      point,
      tone: /** @type {Tone} */ ("plain"),
      sign: "✓",
      word: "Accepted",
    };
    if (point.accepted) events.push({ ...accepted, detail: [aside(point.accepted)] });
    for (const record of own.filter(({ state }) => state === "STATE_ACCEPTED"))
      events.push({ ...accepted, detail: [aside(record.reason), linkTo(record)] });
    return events;
  });
}

/**
 * @param {v1.TrendSeries} series
 * @param {Event[]} events
 * @param {Known} known
 * @param {Page["params"]} filter
 * @param {AbortSignal} signal
 */
function seriesPlot(series, events, known, filter, signal) {
  const { points, branch } = series;
  const show = (/** @type {number | undefined} */ value) => format.measure(value, series);
  return plot(
    {
      label: format.capitalized(series.operator_name || series.metric),
      series: [
        { name: "Median launch", look: "line", values: points.map((point) => point.latency) },
      ],
      band: {
        name: "10th to 90th percentile",
        low: points.map((point) => point.p10),
        high: points.map((point) => point.p90),
      },
      marks: events.map(({ at, tone, sign, figure }) => ({
        at,
        tone: tone === "plain" ? "muted" : tone,
        text: figure ? `${sign} ${figure}` : sign,
      })),
      tick(at) {
        const { build, time } = points[at];
        if (!isByBuild(series))
          return format.dateTime(time).slice("2026-".length, -":00 UTC".length);
        const name = format.shortened(build);
        return name.length > TICK_LETTERS ? `${name.slice(0, TICK_LETTERS - 1)}…` : name;
      },
      format: show,
      describe(at) {
        const point = points[at];
        const { build } = point;
        return format.dotted(
          isByBuild(series) ? `Build ${format.shortened(build)}` : format.dateTime(point.time),
          point.latency !== undefined && show(point.latency),
          format.counted(point.launch_count, "launch", "launches"),
          failures(series, point),
          isByBuild(series) && recordOf(known, { build, branch })?.subject,
        );
      },
      pick: (at) => go(pointAddress(points[at], filter)),
    },
    signal,
  );
}

/**
 * Its newest launch or, if none gave a time, the runs of its build.
 * @param {v1.TrendPoint} point
 * @param {Page["params"]} filter
 */
function pointAddress({ run_id, build }, filter) {
  if (run_id) return address("run", { id: run_id });
  return address("runs", { ...filter, where: allOf(filter.where, selectorOf({ build })) });
}

/**
 * @param {v1.TrendSeries} series
 * @param {(point: v1.TrendPoint) => Child} name
 * @param {Page["params"]} filter
 */
function pointsTable(series, name, filter) {
  const { points } = series;
  const show = (/** @type {number | undefined} */ value) => format.measure(value, series);
  return table(
    "Points",
    points.toReversed(),
    [
      { title: "Point", kind: "text", key: (point) => points.indexOf(point), cell: name },
      numbers("Median", (point) => point.latency, show),
      numbers("10th", (point) => point.p10, show),
      numbers("90th", (point) => point.p90, show),
      numbers(
        "Launches",
        (point) => point.launch_count,
        (count, point) => [
          h("a", { href: pointAddress(point, filter) }, format.count(count)),
          aside(failures(series, point)),
        ],
      ),
    ],
    20,
  );
}

/**
 * @param {v1.TrendSeries} series
 * @param {Known} known
 * @param {Page["params"]} params
 */
function axisNote(series, known, { skip = "0" }) {
  const { points, branch, earlier_point_count: earlier } = series;
  const end = earlier + points.length;
  const part = `${format.count(earlier + 1)} to ${format.count(end)} of ${format.count(end + Number(skip))}`;
  return format.dotted(
    (earlier > 0 || Number(skip) > 0) && `${isByBuild(series) ? "Builds" : "Points"} ${part}`,
    isByBuild(series)
      ? orderNote(points.map(({ build }) => recordOf(known, { build, branch })))
      : "By time of receipt, in UTC.",
  );
}

/**
 * @param {v1.TrendSeries} series
 * @param {Trend} trend
 * @param {Page["params"]} params
 * @param {AbortSignal} signal
 * @param {string} [title] In place of the case's name.
 */
export function seriesCard(series, { regressions, known }, params, signal, title) {
  const { points, branch, metric } = series;
  const filter = filterOf(params, subjectSelector(series));
  const records = regressions.filter(
    (record) => isRecordOf(record, series) && [metric, "failures"].includes(record.metric),
  );
  const events = eventsOf(series, records, filter);
  const nameOf = (/** @type {v1.TrendPoint} */ { build, time }) =>
    isByBuild(series)
      ? h(
          "span",
          {},
          "build ",
          buildLink({ build, branch }, filter),
          " ",
          recordOf(known, { build, branch })?.subject,
        )
      : format.dateTime(time);
  const drawEvent = (/** @type {Event} */ { tone, sign, word, figure, point, detail }) =>
    h(
      "li",
      { class: "row" },
      badge(tone, sign, word),
      figure && h("b", {}, figure),
      nameOf(point),
      detail,
    );
  const note = format.dotted(series.operator_name || metric, format.qualifiers(series));
  const key = format.dotted(format.subjectName(series), note);
  const list = h("ul", { class: "items", "aria-label": "Marks, latest first" });
  const more = inBatches(list, events.toReversed(), EVENTS_AT_ONCE, drawEvent, key);
  const whole = address("trend", { ...filter, metric: params.metric });
  return card(
    {
      title: title ?? format.subjectName(series),
      note,
      actions: [
        Boolean(title) && h("a", { href: whole }, "Whole trend"),
        h("a", { href: address("runs", filter) }, "Runs"),
      ],
    },
    points.some(({ latency }) => latency !== undefined)
      ? seriesPlot(series, events, known, filter, signal)
      : empty("No launch here gave a value."),
    aside(axisNote(series, known, params)),
    events.length > 0 && [list, more],
    disclosure("As a table", () => pointsTable(series, nameOf, filter), key),
  );
}
