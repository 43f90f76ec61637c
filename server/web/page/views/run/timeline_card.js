// Loads a run's timeline, and shows in it what the rest of the view points at.
import { currentAddress, remember } from "../../lib/address.js";
import { count } from "../../lib/format.js";
import { button, card, empty, loadInto } from "../../parts/layout.js";
import { loadTimeline, MOST_EVENTS_UNASKED, showOperator } from "../../timeline/load.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Timeline } from "../../timeline/timeline.js"
 */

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

  /**
   * @param {v1.Group} group
   * @param {v1.OperatorTime} op
   */
  showOperator(group, op) {
    this.#reveal((timeline) => showOperator(timeline, group, op));
  }

  /**
   * Shows an operator that the address has just been given.
   * @param {v1.Group} group
   * @param {v1.OperatorTime} op
   */
  pickOperator(group, op) {
    remember({ from: "", to: "", event: "" });
    this.showOperator(group, op);
  }

  /** @param {number} index */
  pickBlock(index) {
    remember({ from: "", to: "", event: "" });
    this.#reveal((timeline) => {
      timeline.showBlock(index);
      this.#rememberPlace();
    });
  }

  deselect() {
    this.#waiting = undefined;
    this.#timeline?.select("");
    this.#rememberPlace();
  }

  #rememberPlace() {
    if (this.#timeline) remember(this.#timeline.place);
  }

  /** @param {(timeline: Timeline) => void} show */
  #reveal(show) {
    this.#waiting = show;
    if (this.#timeline) show(this.#timeline);
    this.#timeline?.focus();
    this.element.scrollIntoView({ block: "nearest" });
  }

  async #fetch() {
    const { signal } = this.#page;
    await loadInto(this.element, "the timeline", signal, async () => {
      this.#timeline = await loadTimeline(this.#report, signal, () => this.#rememberPlace());
      return this.#timeline.element;
    });
    if (signal.aborted) return;
    const { from, to, event } = currentAddress().params;
    if (this.#waiting) this.#reveal(this.#waiting);
    if (event) this.#timeline?.select(event);
    if (Number(from) < Number(to))
      this.#reveal((timeline) => timeline.showRange(Number(from), Number(to)));
  }
}
