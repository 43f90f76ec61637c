// A timeline that pans and zooms, and says what is selected.
import { h, keepDrawn, nodes } from "../lib/dom.js";
import { count, dotted, position, quantity } from "../lib/format.js";
import { button, sourceLine } from "../parts/layout.js";
import { listenForGestures } from "./gestures.js";
import { lanesOf, Painter, RULER_HEIGHT } from "./painter.js";
import { firstAbove, lengthOf, nearestSpan, typicalSpan } from "./tracks.js";

/**
 * @import { Frame } from "./painter.js"
 * @import { Kind, Span, Tracks } from "./tracks.js"
 */

const MOST_HEIGHT = 480;
const LEAST_WINDOW = 20;
const REACH_PIXELS = 3;
const SETTLE_MS = 200;
const KEYS =
  "Drag or ← → to pan. Ctrl-scroll, pinch or + − to zoom. Click, N, P or ↑ ↓ to select; Enter to zoom to it.";

export class Timeline {
  #tracks;
  #lanes;
  #unit;
  #painter;
  #onSettled;
  #canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": `Timeline. ${KEYS}` });
  #scroller = h("div", { class: "timeline" });
  #detail = h("p", { class: "detail", role: "status", "aria-label": "Selected event" });
  #shown = h("span", { class: "muted window" });
  /** @type {Frame} */
  #frame;
  #queued = false;
  #settling = 0;

  /**
   * @param {Tracks} tracks
   * @param {string} unit
   * @param {AbortSignal} signal
   * @param {() => void} onSettled After the user has moved it, or selected an event.
   */
  constructor(tracks, unit, signal, onSettled) {
    this.#tracks = tracks;
    this.#unit = unit;
    this.#onSettled = onSettled;
    this.#lanes = lanesOf(tracks);
    this.#painter = new Painter(this.#canvas, this.#lanes, unit);
    this.#frame = { from: 0, to: tracks.end, scroll: 0 };

    // The canvas stays in place while the empty box around it scrolls.
    const height = this.#lanes.reduce((sum, lane) => sum + lane.height, RULER_HEIGHT + 8);
    this.#canvas.style.height = `${Math.min(height, MOST_HEIGHT)}px`;
    this.#scroller.style.height = this.#canvas.style.height;
    this.#scroller.append(h("div", { style: { height: `${height}px` } }, this.#canvas));
    this.element = h(
      "div",
      { class: "stack tight" },
      h(
        "div",
        { class: "actions" },
        button("Zoom in", () => this.#zoom(2)),
        button("Zoom out", () => this.#zoom(0.5)),
        button("Whole run", () => this.#reset()),
        this.#shown,
      ),
      this.#scroller,
      this.#detail,
      h("small", { class: "keys" }, KEYS),
    );

    this.#listen();
    this.#select(undefined);
    signal.addEventListener("abort", () => clearTimeout(this.#settling));
    keepDrawn(this.#canvas, signal, () => {
      this.#painter.fit();
      this.#paint();
    });
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} end Of the axis.
   */
  showRange(from, to, end = Math.max(this.length, this.#tracks.end)) {
    const length = Math.min(end, Math.max(LEAST_WINDOW, to - from));
    this.#frame.from = Math.min(end - length, Math.max(0, from));
    this.#frame.to = this.#frame.from + length;
    this.#queuePaint();
  }

  /** Of the time that is shown. */
  get length() {
    return this.#frame.to - this.#frame.from;
  }

  /** @param {number} length It may be longer than the run, to keep to the scale of another. */
  showLength(length) {
    const { from } = this.#frame;
    this.showRange(from, from + length, Math.max(length, this.#tracks.end));
  }

  /** What is shown and selected, as the parameters of an address. */
  get place() {
    const { from, to, selected } = this.#frame;
    const event = selected ? `${this.#rows().indexOf(selected.row)}.${selected.at}` : "none";
    return { from: Math.round(from), to: Math.round(to), event };
  }

  /** @param {string} event As `place` names one. Anything else selects none. */
  select(event) {
    if (event === this.place.event) return;
    const [index, at] = event.split(".").map(Number);
    const row = this.#rows()[index];
    this.#select(row?.starts[at] === undefined ? undefined : { row, at });
    if (this.#frame.selected) this.#scrollTo(this.#frame.selected);
  }

  /** @param {number} index Of a load or an inference in the run. */
  showBlock(index) {
    const span = this.#tracks.blocks.get(index);
    if (!span) return;
    this.#select(span);
    this.showRange(...this.#around(span, 0.02));
  }

  /**
   * Marks an event, and shows a typical execution of it within its inference.
   * @param {(kind: Kind, block: number) => boolean} wanted
   */
  showEvent(wanted) {
    const span = typicalSpan(this.#tracks, wanted);
    if (!span) return;
    clearTimeout(this.#settling);
    this.#select(span);
    this.#frame.marked = span.row.kinds[span.at];
    const block = this.#tracks.blocks.get(span.row.blocks[span.at]);
    const visible = block && lengthOf(span) * 20 > lengthOf(block);
    this.showRange(...(visible ? this.#around(block, 0.02) : this.#around(span, 4)));
    this.#scrollTo(span);
  }

  focus() {
    this.#canvas.focus({ preventScroll: true });
  }

  #rows() {
    return this.#lanes.flatMap((lane) => lane.row ?? []);
  }

  #listen() {
    listenForGestures(this.#canvas, {
      pan: (by) => this.#pan(by),
      zoom: (factor, around) => this.#zoom(factor, around),
      hover: (x, y) => (this.#canvas.title = this.#describeAt(x, y)),
      tap: (x, y) => {
        const span = this.#spanAt(x, y);
        this.#pick(span);
        if (!span && this.#describeAt(x, y)) this.#detail.textContent = this.#describeAt(x, y);
      },
    });
    this.#canvas.addEventListener("dblclick", () => this.#zoomToSelected());
    this.#scroller.addEventListener("scroll", () => this.#queuePaint());
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.#pan(-0.1),
      ArrowRight: () => this.#pan(0.1),
      ArrowUp: () => this.#step(-1, 0),
      ArrowDown: () => this.#step(1, 0),
      p: () => this.#step(0, -1),
      n: () => this.#step(0, 1),
      "+": () => this.#zoom(1.5),
      "=": () => this.#zoom(1.5),
      "-": () => this.#zoom(1 / 1.5),
      0: () => this.#reset(),
      Enter: () => this.#zoomToSelected(),
      Escape: () => this.#pick(undefined),
    };
    this.#canvas.addEventListener("keydown", (event) => {
      const action = actions[event.key] ?? actions[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }

  /**
   * @param {Span} span
   * @param {number} room On each side, in lengths of the span.
   * @returns {[number, number]}
   */
  #around(span, room) {
    const pad = Math.max(LEAST_WINDOW / 2, lengthOf(span) * room);
    return [span.row.starts[span.at] - pad, span.row.ends[span.at] + pad];
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #move(from, to) {
    this.showRange(from, to);
    this.#settle();
  }

  /** @param {Span | undefined} span */
  #pick(span) {
    this.#select(span);
    this.#settle();
  }

  #settle() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(this.#onSettled, SETTLE_MS);
  }

  /** @param {number} x A fraction of the width. */
  #timeAt(x) {
    return this.#frame.from + x * (this.#frame.to - this.#frame.from);
  }

  /** @param {number} by */
  #pan(by) {
    this.#move(this.#timeAt(by), this.#timeAt(1 + by));
  }

  /** @param {number} factor */
  #zoom(factor, around = 0.5) {
    const length = Math.max(LEAST_WINDOW, (this.#frame.to - this.#frame.from) / factor);
    const from = this.#timeAt(around) - around * length;
    this.#move(from, from + length);
  }

  #reset() {
    this.#move(0, this.#tracks.end);
  }

  #zoomToSelected() {
    if (this.#frame.selected) this.#move(...this.#around(this.#frame.selected, 0.1));
  }

  /**
   * Moves the selection across rows or along its own.
   * @param {number} down
   * @param {number} along
   */
  #step(down, along) {
    const rows = this.#rows();
    const { selected, from, to } = this.#frame;
    const row = selected ? rows[rows.indexOf(selected.row) + down] : rows[0];
    if (!row) return;
    const time = selected ? selected.row.starts[selected.at] : from;
    const at =
      selected?.row === row
        ? selected.at + along
        : Math.min(firstAbove(row.ends, time), row.ends.length - 1);
    if (at < 0 || at >= row.starts.length) return;
    this.#pick({ row, at });
    this.#scrollTo({ row, at });
    if (row.ends[at] <= from || row.starts[at] >= to)
      this.#pan((row.starts[at] - from) / (to - from) - 0.5);
  }

  /** @param {Span} span */
  #scrollTo({ row }) {
    const top = this.#lanes.find((lane) => lane.row === row)?.top ?? 0;
    this.#scroller.scrollTop = top - MOST_HEIGHT / 2;
  }

  /** @param {number} y */
  #laneAt(y) {
    return y < RULER_HEIGHT
      ? undefined
      : this.#lanes.find(({ top, height }) => y + this.#frame.scroll < top + height);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #spanAt(x, y) {
    const row = this.#laneAt(y)?.row;
    const span = row && nearestSpan(row, this.#timeAt(x));
    const reach = this.#timeAt(REACH_PIXELS / this.#canvas.clientWidth) - this.#frame.from;
    return span && span.distance <= reach ? span : undefined;
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #describeAt(x, y) {
    const span = this.#spanAt(x, y);
    if (span) return dotted(span.row.kinds[span.at].name, this.#sizeOf(span));
    const counter = this.#laneAt(y)?.counter;
    const value = counter?.values[firstAbove(counter.times, this.#timeAt(x)) - 1];
    return counter && value !== undefined
      ? `${counter.name}: ${count(value)} (${counter.unit})`
      : "";
  }

  /** @param {Span} span */
  #sizeOf(span) {
    return span.row.figures.get(span.at) ?? quantity(lengthOf(span), this.#unit);
  }

  /** @param {Span | undefined} span */
  #select(span) {
    this.#frame.selected = span;
    this.#frame.marked = undefined;
    this.#queuePaint();
    if (!span)
      return this.#detail.replaceChildren(h("span", { class: "muted" }, "No event is selected."));
    const { name, instruction, thread, args } = span.row.kinds[span.at];
    const start = position(span.row.starts[span.at], Math.max(1, lengthOf(span) / 10), this.#unit);
    const rest = dotted(
      `starts at ${start}`,
      instruction >= 0 && `instruction ${instruction}`,
      args.backend,
      args.module,
      args.shapes,
      thread !== "host" && thread,
    );
    this.#detail.replaceChildren(
      ...nodes(
        h("strong", {}, name),
        " ",
        h("b", {}, this.#sizeOf(span)),
        " ",
        h("span", { class: "muted" }, rest),
        sourceLine(args.source),
      ),
    );
  }

  #queuePaint() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    this.#queued = false;
    this.#frame.scroll = this.#scroller.scrollTop;
    this.#painter.paint(this.#frame);
    const { from, to } = this.#frame;
    const shown = `${quantity(Math.round(to - from), this.#unit)} of ${quantity(this.#tracks.end, this.#unit)}`;
    // Writing even the same text would lay the page out again in each frame.
    if (this.#shown.textContent !== shown) this.#shown.textContent = shown;
  }
}
