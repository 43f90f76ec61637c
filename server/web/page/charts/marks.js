// Small graphics that sit beside their figures. They stretch with the page.
import { h, svg } from "../lib/dom.js";
import { lookOf } from "../parts/verdict.js";

/**
 * The least and greatest value, at least 10% apart so that noise looks flat.
 * @param {number[]} values
 * @returns {[number, number]}
 */
export function calmExtent(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const middle = (low + high) / 2;
  const reach = Math.max((high - low) / 2, Math.abs(middle) * 0.05) || 1;
  return [middle - reach, middle + reach];
}

/**
 * Gives a value's place between `low` and `high`, as a CSS or SVG percentage.
 * @param {number} low
 * @param {number} high
 */
export function scaleBetween(low, high) {
  return (/** @type {number} */ value) =>
    `${(100 * Math.min(1, Math.max(0, (value - low) / (high - low)))).toFixed(2)}%`;
}

/** @param {v1.TrendPoint[]} points At least two. */
export function sparkline(points) {
  const timed = points.flatMap(({ latency, step }, at) =>
    latency === undefined ? [] : { at, latency, step },
  );
  const [low, high] = calmExtent(timed.map((point) => point.latency));
  const x = scaleBetween(0, points.length - 1);
  const y = scaleBetween(high, low);
  return svg(
    "svg",
    { class: "sparkline", "aria-hidden": "true" },
    timed.slice(1).map((point, i) =>
      svg("line", {
        x1: x(timed[i].at),
        y1: y(timed[i].latency),
        x2: x(point.at),
        y2: y(point.latency),
      }),
    ),
    timed
      .filter((point) => point.step || point === timed.at(-1))
      .map(({ at, latency, step }) =>
        svg("circle", {
          class: step && lookOf(step.verdict).tone,
          cx: x(at),
          cy: y(latency),
          r: step ? 2.5 : 1.5,
        }),
      ),
  );
}

/** @typedef {{change: number, low?: number, high?: number, margin?: number}} Interval */

/**
 * Gives a function that draws any of `intervals` on one scale, over a band that
 * is `margin` wide on each side of no change, unless the interval has its own.
 * @param {Interval[]} intervals
 * @param {number} margin
 */
export function intervalDrawer(intervals, margin) {
  // One wild interval is cut off, so that it cannot flatten the others.
  const bound = intervals.reduce((most, { change }) => Math.max(most, 3 * Math.abs(change)), 0.5);
  const ends = intervals.flatMap(({ change, low = change, high = change }) => [
    Math.max(low, -bound),
    Math.min(high, bound),
  ]);
  const least = ends.reduce((a, b) => Math.min(a, b), -1.5 * margin);
  const most = ends.reduce((a, b) => Math.max(a, b), 1.5 * margin);
  const pad = (most - least) * 0.04 || 0.01;
  const x = scaleBetween(least - pad, most + pad);
  /**
   * @param {Interval} interval
   * @param {string} tone
   */
  return ({ change, low = change, high = change, margin: own = margin }, tone) =>
    svg(
      "svg",
      { class: `interval ${tone}`, "aria-hidden": "true" },
      svg("line", { class: "margin", x1: x(-own), x2: x(own), y1: "50%", y2: "50%" }),
      svg("line", { class: "zero", x1: x(0), x2: x(0), y1: 0, y2: "100%" }),
      svg("line", { class: "span", x1: x(low), x2: x(high), y1: "50%", y2: "50%" }),
      svg("circle", { cx: x(change), cy: "50%", r: 4.5 }),
    );
}

/**
 * A bar from zero to `value`, on a scale from `least` to `most`.
 * @param {number} value
 * @param {{least?: number, most: number, tone?: string}} scale
 */
export function bar(value, { least = 0, most, tone = "" }) {
  const size = most - least || 1;
  const style = {
    marginLeft: `${(100 * (Math.min(0, value) - least)) / size}%`,
    width: `${(100 * Math.abs(value)) / size}%`,
  };
  return h("div", { class: `bar ${tone}`, "aria-hidden": "true" }, h("div", { style }));
}
