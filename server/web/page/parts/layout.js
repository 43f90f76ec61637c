// The pieces that every view is made of.
import { h, nodes } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * A view's title, which also names the browser's tab.
 * @param {string} title
 * @param {Child} [subtitle]
 * @param {Child} [actions]
 */
export function heading(title, subtitle, actions) {
  document.title = `${title} · fleetprof`;
  return h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), subtitle && h("p", { class: "muted" }, subtitle)),
    actions && h("div", { class: "actions" }, actions),
  );
}

/**
 * @param {{title: string, note?: Child, actions?: Child}} head
 * @param {Child[]} content
 */
export function card({ title, note, actions }, ...content) {
  return h(
    "section",
    { class: "card", "aria-label": title },
    h(
      "div",
      { class: "heading" },
      h("div", {}, h("h2", {}, title), note && h("p", { class: "muted" }, note)),
      actions && h("div", { class: "actions" }, actions),
    ),
    ...content,
  );
}

/** @param {Child[]} content */
export const empty = (...content) => h("p", { class: "empty" }, ...content);

/**
 * A second, quieter line.
 * @param {Child} content
 */
export const aside = (content) => content && h("small", {}, content);

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
export const button = (label, onclick) => h("button", { type: "button", onclick }, label);

/** @param {string[]} texts What an answer assumed or left out. */
export function warnings(texts) {
  return (
    texts.length > 0 &&
    h(
      "ul",
      { class: "notice warn", "aria-label": "Warnings" },
      texts.map((text) => h("li", {}, h("strong", {}, "Note: "), text)),
    )
  );
}

/**
 * @param {string} title
 * @param {unknown} error
 * @param {Child} [remedy]
 */
export function failure(title, error, remedy) {
  const message = error instanceof Error ? error.message : String(error);
  // A message of several lines points at a column with a caret.
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    h("strong", {}, title),
    h(message.includes("\n") ? "pre" : "p", {}, message),
    remedy,
  );
}

/**
 * Headline figures.
 * @param {([name: string, value: Child, note?: Child] | false)[]} entries
 */
export function figures(entries) {
  return h(
    "dl",
    { class: "figures" },
    entries.map(
      (entry) =>
        entry &&
        h("div", {}, h("dt", {}, entry[0]), h("dd", {}, h("b", {}, entry[1]), aside(entry[2]))),
    ),
  );
}

/**
 * Names and values. Those with no value are left out.
 * @param {[name: string, value: Child][]} entries
 */
export function facts(entries) {
  return h(
    "dl",
    { class: "facts" },
    entries
      .filter(([, value]) => value)
      .map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * Adds `items` to `parent` a batch at a time, and gives the button for more.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {number} batch
 * @param {(item: T) => Node} draw
 */
export function inBatches(parent, items, batch, draw) {
  let shown = 0;
  const more = button("", addBatch);
  more.className = "more";
  function addBatch() {
    parent.append(...items.slice(shown, shown + batch).map(draw));
    shown = Math.min(items.length, shown + batch);
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown === items.length;
  }
  addBatch();
  return more;
}

/**
 * "3 of 40 runs failed", marked if any did.
 * @param {{run_count: number, failed_run_count: number}} counts
 */
export function failedRuns({ run_count, failed_run_count }) {
  return (
    failed_run_count > 0 &&
    h(
      "span",
      { class: "bad" },
      `✕ ${count(failed_run_count)} of ${counted(run_count, "run")} failed`,
    )
  );
}

/**
 * Adds to `parent` a place that says that `what` is loading, and then holds what
 * `load` gives, or why it failed.
 * @param {Element} parent
 * @param {string} what
 * @param {AbortSignal} signal
 * @param {() => Promise<Child>} load
 */
export async function loadInto(parent, what, signal, load) {
  const place = parent.appendChild(h("div", { class: "stack" }));
  async function attempt() {
    place.replaceChildren(h("p", { class: "loading", role: "status" }, `Loading ${what}…`));
    try {
      place.replaceChildren(...nodes(await load()));
    } catch (error) {
      if (signal.aborted) return;
      place.replaceChildren(failure(`Could not load ${what}`, error, button("Try again", attempt)));
    }
  }
  await attempt();
}
