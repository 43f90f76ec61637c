// Keeps a part of a view up to date, and says so when it is not.
import { followRuns } from "../lib/api.js";
import { h, nodes, redrawSignals } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { actionFailure } from "./actions.js";
import { button, loadInto } from "./layout.js";

/** @import { Child } from "../lib/dom.js" */

const PERIOD_MS = 30_000;
const RETRY_MS = 5000;
const SLOW_MS = 10_000;
const LEAST_REST_MS = 500;
// The server gets this many times as long to rest as its last answer took.
const REST_FACTOR = 3;
// A touch becomes a click a little after it ends.
const CLICK_MS = 300;
// Ages such as "5 min ago" go on while the answer stays the same.
const AGING_MS = 60_000;
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Element} control */
const identityOf = (control) => control.getAttribute("href") ?? control.textContent;

/**
 * Gives the focus to the control that is like the one that had it, or else in its place.
 * @param {Element} parent
 * @param {Child} content
 */
function replaceKeepingFocus(parent, content) {
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(FOCUSABLE)]);
  const before = controls();
  const at = before.findIndex((control) => control === document.activeElement);
  parent.replaceChildren(...nodes(content));
  if (at < 0) return;
  const after = controls();
  const isAlike = (/** @type {Element | undefined} */ control) =>
    control && identityOf(control) === identityOf(before[at]);
  const heir = [after[at], ...after].find(isAlike) ?? after[at] ?? after.at(-1);
  heir?.focus({ preventScroll: true });
}

/** @template T */
export class Live {
  /** For the view's heading. */
  controls = h("div", { class: "actions" });
  #notice = h("div", { class: "stack" });
  #content = h("div", { class: "stack" });
  #state = h("span", { class: "muted", role: "status" });
  #signal;
  #source;
  #nextSignal;
  #drawn = { answer: "", time: 0 };
  #answerTime = "";
  #behind = false;
  #working = true; // Until the first answer is shown.
  #paused = false;
  #connected = false;
  #timer = 0;
  #holdUntil = 0;

  /**
   * @param {AbortSignal} signal
   * @param {object} source
   * @param {(first: boolean) => Promise<T>} source.ask
   * @param {(answer: T, signal: AbortSignal) => Child} source.draw
   * @param {boolean} [source.inTwoSteps] The first answer leaves out what is slow.
   * @param {() => number | false} [source.period] Milliseconds, if not the usual.
   * @param {number} [source.stillMs] How long the pointer must have rested before a redraw.
   */
  constructor(signal, source) {
    this.#signal = signal;
    this.#source = source;
    this.#nextSignal = redrawSignals(signal);
    const hold = (/** @type {PointerEvent} */ { type, buttons }) => {
      const wait = type === "pointerleave" ? CLICK_MS : (source.stillMs ?? CLICK_MS);
      this.#holdUntil = Date.now() + (buttons > 0 && type !== "pointerleave" ? SLOW_MS : wait);
    };
    for (const type of /** @type {const} */ (["down", "move", "up", "leave"])) {
      this.#content.addEventListener(`pointer${type}`, hold);
    }
    document.addEventListener("visibilitychange", () => this.#work(), { signal });
    signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /**
   * Shows the first answer, and goes on from there.
   * @param {Element} parent
   * @param {string} what
   */
  loadInto(parent, what) {
    return loadInto(parent, what, this.#signal, async () => {
      await this.#show(await this.#ask(true));
      this.#working = false;
      this.#behind ||= Boolean(this.#source.inTwoSteps);
      this.#timer = setTimeout(() => this.#work());
      return [this.#notice, this.#content];
    });
  }

  refresh() {
    this.#behind = true;
    this.#work();
  }

  /**
   * Also refreshes when runs arrive, and offers to pause.
   * @param {string | undefined} selector
   */
  follow(selector) {
    const toggle = button("Pause", () => {
      this.#paused = !this.#paused;
      toggle.textContent = this.#paused ? "Resume" : "Pause";
      this.#sayState();
      this.#work();
    });
    this.#state.textContent = "Connecting…";
    this.controls.append(this.#state, toggle);
    const onState = (/** @type {boolean} */ connected) => {
      const changed = connected !== this.#connected;
      this.#connected = connected;
      this.#sayState();
      // A run may have come between the answer and the stream.
      if (changed) this.refresh();
    };
    followRuns(selector, this.#signal, () => this.refresh(), onState);
  }

  #sayState() {
    let state = "● Live";
    if (this.#paused) state = "Paused";
    else if (!this.#connected) state = "○ Connection lost, retrying…";
    else if (this.#notice.hasChildNodes()) state = "○ Waiting for the server…";
    if (this.#state.textContent !== state) this.#state.textContent = state;
  }

  /** @param {unknown} [cause] Why what is shown is old, if it is. */
  #markStale(cause) {
    const notice = cause
      ? actionFailure(`Not up to date: this is as of ${this.#answerTime}`, cause)
      : "";
    if (this.#notice.textContent === (notice && notice.textContent)) return;
    this.#notice.replaceChildren(...nodes(notice || false));
    this.#content.classList.toggle("stale", Boolean(cause));
    this.#sayState();
  }

  /** @param {boolean} first */
  async #ask(first) {
    const answer = await this.#source.ask(first);
    this.#answerTime = dateTime(new Date().toISOString());
    return answer;
  }

  /** @param {T} answer */
  async #show(answer) {
    const text = JSON.stringify(answer);
    if (text === this.#drawn.answer && Date.now() - this.#drawn.time < AGING_MS) return;
    // What is replaced between a press and its release gets no click.
    while (Date.now() < this.#holdUntil) await sleep(CLICK_MS / 3);
    this.#signal.throwIfAborted();
    replaceKeepingFocus(this.#content, this.#source.draw(answer, this.#nextSignal()));
    this.#drawn = { answer: text, time: Date.now() };
  }

  // One request at a time, and none while nobody looks.
  async #work() {
    if (this.#working || this.#signal.aborted) return;
    this.#working = true;
    clearTimeout(this.#timer);
    let rest = 0;
    while (this.#behind && !this.#paused && !document.hidden && !this.#signal.aborted) {
      this.#behind = false;
      rest = await this.#attempt();
      await sleep(rest);
    }
    this.#working = false;
    const period = this.#source.period?.() || PERIOD_MS;
    this.#timer = setTimeout(() => this.refresh(), Math.max(period, rest));
  }

  /** @returns {Promise<number>} How long to rest. */
  async #attempt() {
    const start = Date.now();
    const slow = setTimeout(() => this.#markStale("The server is slow to answer."), SLOW_MS);
    try {
      const answer = await this.#ask(false).finally(() => clearTimeout(slow));
      const rest = Math.max(LEAST_REST_MS, REST_FACTOR * (Date.now() - start));
      await this.#show(answer);
      this.#markStale();
      return Math.min(rest, PERIOD_MS);
    } catch (error) {
      this.#markStale(error);
      this.#behind = true;
      return RETRY_MS;
    }
  }
}
