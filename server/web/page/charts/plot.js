// Charts of values in order: inferences, builds or launches.
import { canvasFont, h, keepDrawn, themeColor } from "../lib/dom.js";
import uPlot from "../uplot/uplot.js";
import { calmExtent } from "./marks.js";

/**
 * @typedef {(number | undefined)[]} Values
 * @typedef {object} Series
 * @property {string} name
 * @property {Values} values
 * @property {"line" | "dashed" | "dots" | "rings"} look
 *
 * @typedef {{at: number, text: string, tone: string}} Mark A line across the chart. At 2.5 it
 *   is between two points.
 *
 * @typedef {object} Plot
 * @property {string} label What it shows, for those who cannot see it.
 * @property {Series[]} series
 * @property {{name: string, low: Values, high: Values}} [band]
 * @property {Mark[]} [marks] In order.
 * @property {[number, number]} [extent] By default, that of the values.
 * @property {(at: number) => string} tick Names a point on the axis.
 * @property {(value: number) => string} format
 * @property {(at: number) => string} describe A point in full.
 * @property {(at: number) => void} pick On a click or Enter.
 */

const HEIGHT = 220;
const FONT_PIXELS = 12;
const CHARACTER_PIXELS = 7.5;
const MOST_LINE_POINTS = 60;
const TONES = { line: "accent", dots: "accent", dashed: "muted", rings: "warn" };

/**
 * @param {Series} series
 * @returns {uPlot.Series}
 */
function seriesOptions({ look, values }) {
  const stroke = () => themeColor(TONES[look]);
  const joined = look === "line" || look === "dashed";
  const few = values.length <= MOST_LINE_POINTS;
  return {
    stroke,
    width: look === "line" ? 2 : 1.5,
    dash: look === "dashed" ? [6, 5] : undefined,
    paths: joined ? undefined : () => null,
    spanGaps: true,
    points: {
      show: !joined || (few && look === "line"),
      size: look === "rings" ? 9 : few ? 6 : 4,
      width: look === "rings" ? 2 : 1,
      fill: look === "rings" ? () => themeColor("surface") : stroke,
    },
  };
}

/**
 * @param {uPlot} chart
 * @param {Mark[]} marks
 */
function drawMarks(chart, marks) {
  const { ctx, bbox } = chart;
  const ratio = uPlot.pxRatio;
  ctx.save();
  ctx.font = `600 ${canvasFont(FONT_PIXELS * ratio)}`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  ctx.lineWidth = ratio;
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  let free = 0;
  for (const { at, text, tone } of marks) {
    const x = chart.valToPos(at, "x", true);
    ctx.fillStyle = ctx.strokeStyle = themeColor(tone);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    const half = ctx.measureText(text).width / 2;
    // A label gives way a little to the one before it, or else is left out.
    const middle = Math.max(Math.min(x, ctx.canvas.width - half), free + half);
    if (middle - x > half || middle + half > ctx.canvas.width) continue;
    ctx.fillText(text, middle, bbox.top - 3 * ratio);
    free = middle + half + 6 * ratio;
  }
  ctx.restore();
}

/**
 * @param {Plot} spec
 * @param {number} length
 * @returns {uPlot.Axis[]}
 */
function axes({ tick, format }, length) {
  const common = {
    stroke: () => themeColor("muted"),
    font: canvasFont(FONT_PIXELS),
    ticks: { show: false },
  };
  return [
    {
      ...common,
      size: 28,
      grid: { show: false },
      space: Math.max(tick(0).length, tick(length - 1).length) * CHARACTER_PIXELS + 28,
      incrs: [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]),
      values: (_, splits) => splits.map((at) => (at >= 0 && at < length ? tick(at) : "")),
    },
    {
      ...common,
      space: 30,
      grid: { stroke: () => themeColor("line"), width: 1 },
      size: (_, texts) =>
        Math.max(7, ...(texts ?? []).map((text) => text.length)) * CHARACTER_PIXELS + 10,
      values: (_, splits) => splits.map(format),
    },
  ];
}

/** @param {Plot} spec */
function legend({ series, band }) {
  const keys = [...series, ...(band ? [{ name: band.name, look: "band" }] : [])];
  return h(
    "div",
    { class: "legend" },
    keys
      .filter(({ name }) => name)
      .map(({ name, look }) => h("span", {}, h("i", { class: look }), name)),
  );
}

/**
 * @param {Plot} spec
 * @param {AbortSignal} signal Frees the chart.
 */
export function plot(spec, signal) {
  const { series, band, marks = [] } = spec;
  const length = series[0].values.length;
  const edges = band ? [band.high, band.low] : [];
  const columns = [...edges, ...series.map(({ values }) => values)];
  const [low, high] =
    spec.extent ?? calmExtent(columns.flat().filter((value) => value !== undefined));
  const pad = (high - low) * 0.1;
  const readout = h("div", { class: "readout", "aria-live": "polite" });
  const area = h("div", {
    class: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": `${spec.label}. Arrow keys move between points, and Enter opens one.`,
  });
  let current = -1;

  const chart = new uPlot(
    {
      width: 0,
      height: HEIGHT,
      padding: [marks.length > 0 ? 22 : 8, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
      scales: {
        x: { time: false, range: [-0.5, length - 0.5] },
        y: { range: [low >= 0 ? Math.max(0, low - pad) : low - pad, high + pad] },
      },
      axes: axes(spec, length),
      series: [
        {},
        ...edges.map(() => ({ width: 0, spanGaps: true, points: { show: false } })),
        ...series.map(seriesOptions),
      ],
      bands: band ? [{ series: [1, 2], fill: () => themeColor("accent-wash") }] : [],
      hooks: {
        draw: [(self) => drawMarks(self, marks)],
        setCursor: [
          ({ cursor }) => {
            current = cursor.idx ?? -1;
            readout.textContent = current < 0 ? "" : spec.describe(current);
          },
        ],
      },
    },
    [
      Array.from({ length }, (_, at) => at),
      ...columns.map((values) => values.map((value) => value ?? null)),
    ],
    area,
  );

  chart.over.addEventListener("click", () => current >= 0 && spec.pick(current));
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && current >= 0) return spec.pick(current);
    const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: length - 1 }[
      event.key
    ];
    if (target === undefined) return;
    event.preventDefault();
    chart.setCursor({
      left: chart.valToPos(Math.min(length - 1, Math.max(0, target)), "x"),
      top: 1,
    });
  });
  keepDrawn(area, signal, () => chart.setSize({ width: area.clientWidth, height: HEIGHT }));
  signal.addEventListener("abort", () => chart.destroy());
  return h("figure", {}, area, h("figcaption", {}, legend(spec), readout));
}
