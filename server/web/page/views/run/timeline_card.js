// Loads a run's timeline, and shows in it what the rest of the view points at.
import { remember } from "../../lib/address.js";
import { apiUrl, request } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { button, card, empty, loadInto } from "../../parts/layout.js";
import { Timeline } from "../../timeline/timeline.js";
import { arrange } from "../../timeline/tracks.js";

/** @import { Page } from "../../lib/address.js" */

const MOST_EVENTS_UNASKED = 500_000;
// The export must fit in one of the browser's strings, of at most 512 MiB.
const MOST_EVENTS = 2_000_000;

export class TimelineCard {
  element = card({ title: "Timeline" });
  #report;
  #page;
  /** @type {Timeline | undefined} */
  #timeline;
  /** @type {((timeline: Timeline) => void) | undefined} Asked for before it had loaded. */
  #waiting;

  /**
   * @param {v1.RunReport} report
   * @param {Page} page
   */
  constructor(report, page) {
    this.#report = report;
    this.#page = page;
  }

  async load() {
    const events = this.#report.run.event_count;
    if (events <= MOST_EVENTS_UNASKED) return this.#fetch();
    const offer =
      events > MOST_EVENTS
        ? `The page draws up to ${count(MOST_EVENTS)}; open it in Perfetto.`
        : button("Load the timeline", () => {
            notice.remove();
            return this.#fetch();
          });
    const notice = this.element.appendChild(empty(`This run has ${count(events)} events. `, offer));
  }

  /** @param {number} index */
  showBlock(index) {
    this.#reveal((timeline) => timeline.showBlock(index));
  }

  /**
   * @param {v1.Group} group
   * @param {v1.OperatorTime} op
   */
  showOperator(group, op) {
    const { name, chain, instruction_id } = group.events[op.event];
    const instruction = chain < 0 ? -1 : instruction_id;
    const blocks = new Set(group.blocks.map(({ index }) => index));
    this.#reveal((timeline) =>
      timeline.showEvent(
        (kind, block) =>
          kind.name === name &&
          kind.instruction === instruction &&
          (block < 0 || blocks.has(block)),
      ),
    );
  }

  /** @param {(timeline: Timeline) => void} show */
  #reveal(show) {
    this.#waiting = show;
    if (this.#timeline) show(this.#timeline);
    this.#timeline?.focus();
    this.element.scrollIntoView({ block: "nearest" });
  }

  async #fetch() {
    const { run, groups } = this.#report;
    const { params, signal } = this.#page;
    await loadInto(this.element, "the timeline", signal, async () => {
      const response = await request(apiUrl("ExportRun", { id: run.id, format: "chrome" }), {
        signal,
      });
      const { traceEvents } = await response.json();
      // The export names its process so when it could not turn cycles into time.
      const unit = traceEvents[0].args.name.endsWith("(cycles, each drawn as 1 ns)")
        ? "UNIT_CYCLES"
        : "UNIT_NANOSECONDS";
      this.#timeline = new Timeline(arrange(traceEvents, groups), unit, signal, (from, to) =>
        remember({ from: Math.round(from), to: Math.round(to) }),
      );
      return this.#timeline.element;
    });
    if (this.#waiting) this.#reveal(this.#waiting);
    const [from, to] = [Number(params.from), Number(params.to)];
    if (from < to) this.#reveal((timeline) => timeline.showRange(from, to));
  }
}
