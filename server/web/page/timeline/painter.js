// Draws the visible part of a timeline. A frame's cost follows the canvas's size
// and not the number of spans: those within one pixel are skipped by a search.
import { canvasFont, themeColor } from "../lib/dom.js";
import { count, position } from "../lib/format.js";
import { firstAbove } from "./tracks.js";

/**
 * @import { Counter, Kind, Row, Span, Tracks } from "./tracks.js"
 * @typedef {{top: number, height: number, title?: string, row?: Row, counter?: Counter}} Lane
 * @typedef {object} Frame
 * @property {number} from The time at the left edge.
 * @property {number} to
 * @property {number} scroll Pixels hidden above.
 * @property {Span} [selected]
 * @property {Kind} [marked] Every other event is faded.
 */

export const RULER_HEIGHT = 24;
const TITLE_HEIGHT = 24;
const ROW_HEIGHT = 22;
const COUNTER_HEIGHT = 36;
const HUES = 8;
const TICK_PIXELS = 110;
const LEAST_LABEL_PIXELS = 28;
const LABEL_PADDING = 5;

/**
 * Stacks titles, rows and counters below the ruler.
 * @param {Tracks} tracks
 * @returns {Lane[]}
 */
export function lanesOf({ tracks, counters }) {
  const lanes = [
    ...tracks.flatMap(({ name, rows }) => [
      { height: TITLE_HEIGHT, title: name },
      ...rows.map((row) => ({ height: ROW_HEIGHT, row })),
    ]),
    ...counters.flatMap((counter) => [
      {
        height: TITLE_HEIGHT,
        title: `${counter.name} (${counter.unit}, up to ${count(counter.most)})`,
      },
      { height: COUNTER_HEIGHT, counter },
    ]),
  ];
  let bottom = RULER_HEIGHT;
  return lanes.map((lane) => ({ ...lane, top: (bottom += lane.height) - lane.height }));
}

function readTheme() {
  return {
    font: canvasFont(12),
    text: themeColor("text"),
    muted: themeColor("muted"),
    line: themeColor("line"),
    surface: themeColor("surface"),
    accent: themeColor("accent"),
    faded: themeColor("span-faded"),
    hues: Array.from({ length: HUES }, (_, i) => themeColor(`span-${i}`)),
  };
}

export class Painter {
  #context;
  #lanes;
  #unit;
  #theme = readTheme();
  #letterWidth = 7;
  #width = 0;
  #height = 0;
  /** @type {Frame} */
  #frame = { from: 0, to: 1, scroll: 0 };

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Lane[]} lanes
   * @param {string} unit
   */
  constructor(canvas, lanes, unit) {
    this.#context = /** @type {CanvasRenderingContext2D} */ (
      canvas.getContext("2d", { alpha: false })
    );
    this.#lanes = lanes;
    this.#unit = unit;
  }

  /** Takes up the canvas's size and the theme. */
  fit() {
    const context = this.#context;
    const { canvas } = context;
    this.#theme = readTheme();
    this.#width = canvas.clientWidth;
    this.#height = canvas.clientHeight;
    canvas.width = Math.round(this.#width * devicePixelRatio);
    canvas.height = Math.round(this.#height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = this.#theme.font;
    context.textBaseline = "middle";
    this.#letterWidth = context.measureText("OPERATOR_call.out").width / "OPERATOR_call.out".length;
  }

  /** @param {Frame} frame */
  paint(frame) {
    if (this.#width === 0) return;
    this.#frame = frame;
    const context = this.#context;
    this.#fill(this.#theme.surface, 0, 0, this.#width, this.#height);
    const ticks = this.#ticks();
    for (const { x } of ticks) this.#fill(this.#theme.line, x, 0, 1, this.#height);
    for (const { top, height, title, row, counter } of this.#lanes) {
      const y = top - frame.scroll;
      if (y + height < RULER_HEIGHT || y > this.#height) continue;
      if (row) this.#paintRow(row, y);
      if (counter) this.#paintCounter(counter, y);
      if (title !== undefined) {
        this.#fill(
          this.#theme.surface,
          0,
          y + 4,
          context.measureText(title).width + 12,
          height - 6,
        );
        context.fillStyle = this.#theme.muted;
        context.fillText(title, LABEL_PADDING, y + height / 2 + 2);
      }
    }
    this.#fill(this.#theme.surface, 0, 0, this.#width, RULER_HEIGHT);
    this.#fill(this.#theme.line, 0, RULER_HEIGHT - 1, this.#width, 1);
    for (const { x, text } of ticks) {
      this.#fill(this.#theme.muted, x, RULER_HEIGHT - 6, 1, 6);
      context.fillText(text, x + LABEL_PADDING, RULER_HEIGHT / 2);
    }
  }

  /**
   * @param {string} color
   * @param {[x: number, y: number, width: number, height: number]} box
   */
  #fill(color, ...box) {
    this.#context.fillStyle = color;
    this.#context.fillRect(...box);
  }

  /** @param {number} time */
  #x(time) {
    const { from, to } = this.#frame;
    return ((time - from) / (to - from)) * this.#width;
  }

  /** @param {number} x */
  #time(x) {
    const { from, to } = this.#frame;
    return from + (x / this.#width) * (to - from);
  }

  #ticks() {
    const { from, to } = this.#frame;
    const least = Math.max(1, this.#time(TICK_PIXELS) - from);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.ceil(from / step);
    return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => {
      const time = (first + i) * step;
      return { x: Math.round(this.#x(time)), text: position(time, step, this.#unit) };
    });
  }

  /**
   * Whole pixels, at least one, and not far outside the canvas.
   * @param {Row} row
   * @param {number} at
   */
  #edges(row, at) {
    const left = Math.max(-2, Math.floor(this.#x(row.starts[at])));
    return [left, Math.min(this.#width + 2, Math.max(left + 1, Math.floor(this.#x(row.ends[at]))))];
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  #paintRow(row, y) {
    const { from, to, marked, selected } = this.#frame;
    const { hues, faded, text, muted } = this.#theme;
    let at = firstAbove(row.ends, from - 1);
    while (at < row.starts.length && row.starts[at] <= to) {
      const kind = row.kinds[at];
      const [left, right] = this.#edges(row, at);
      const width = right - left;
      const dim = marked !== undefined && kind !== marked;
      this.#fill(
        dim ? faded : hues[kind.hue % HUES],
        left,
        y,
        width > 2 ? width - 1 : width,
        ROW_HEIGHT - 1,
      );
      if (width >= LEAST_LABEL_PIXELS)
        this.#label(kind.name, dim ? muted : text, Math.max(0, left), right, y);
      if (row.figures.has(at)) this.#paintFigure(row, at, y);
      at = width > 1 ? at + 1 : firstAbove(row.ends, this.#time(right), at + 1);
    }
    if (selected?.row !== row || row.ends[selected.at] < from) return;
    const [left, right] = this.#edges(row, selected.at);
    this.#context.strokeStyle = text;
    this.#context.lineWidth = 2;
    if (left <= right) this.#context.strokeRect(left, y + 1, right - left, ROW_HEIGHT - 3);
  }

  /**
   * A figure has no length, so it is written in the gap that follows it.
   * @param {Row} row
   * @param {number} at
   * @param {number} y
   */
  #paintFigure(row, at, y) {
    const left = Math.max(0, this.#x(row.starts[at]));
    const right = Math.min(this.#width, this.#x(row.starts[at + 1] ?? Infinity));
    this.#fill(this.#theme.accent, left, y, 2, ROW_HEIGHT - 1);
    if (right - left < LEAST_LABEL_PIXELS) return;
    this.#label(`${row.kinds[at].name}: ${row.figures.get(at)}`, this.#theme.text, left, right, y);
  }

  /**
   * @param {string} name
   * @param {string} color
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  #label(name, color, left, right, y) {
    const room = right - left - 2 * LABEL_PADDING;
    const letters = Math.floor(room / this.#letterWidth);
    // Every ExecuTorch kernel's name starts alike; a narrow span shows the rest.
    const telling = name.length > letters ? name.replace(/^native_call_+/, "") : name;
    const shown = telling.length > letters ? `${telling.slice(0, letters - 1)}…` : telling;
    this.#context.fillStyle = color;
    this.#context.fillText(shown, left + LABEL_PADDING, y + ROW_HEIGHT / 2, room);
  }

  /**
   * Each sample holds until the next. A pixel shows the greatest of its samples.
   * @param {Counter} counter
   * @param {number} y
   */
  #paintCounter({ times, values, least, most }, y) {
    const context = this.#context;
    const scale = (COUNTER_HEIGHT - 3) / (most - least || 1);
    context.fillStyle = this.#theme.accent;
    context.globalAlpha = 0.6;
    let at = Math.max(0, firstAbove(times, this.#frame.from) - 1);
    while (at < times.length && times[at] <= this.#frame.to) {
      const left = Math.min(this.#width - 2, Math.max(0, Math.floor(this.#x(times[at]))));
      const next = firstAbove(times, this.#time(left + 1), at + 1);
      let peak = least;
      for (; at < next; ++at) peak = Math.max(peak, values[at]);
      const right =
        at < times.length ? Math.min(this.#width, Math.floor(this.#x(times[at]))) : left + 2;
      const height = 1 + (peak - least) * scale;
      context.fillRect(left, y + COUNTER_HEIGHT - 1 - height, Math.max(1, right - left), height);
    }
    context.globalAlpha = 1;
  }
}
