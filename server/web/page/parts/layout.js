// The pieces that every view is made of.
import { h, nodes } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { kept } from "../lib/memory.js";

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
 * @param {{title: string, count?: number, note?: Child, actions?: Child}} head
 * @param {Child[]} content
 */
export function card({ title, count: total, note, actions }, ...content) {
  return h(
    "section",
    { class: "card", "aria-label": title },
    h(
      "div",
      { class: "heading" },
      h(
        "div",
        {},
        h("h2", {}, title, Boolean(total) && h("span", { class: "muted" }, ` ${count(total)}`)),
        note && h("p", { class: "muted" }, note),
      ),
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

/** @param {string} what */
export const loading = (what) =>
  h("span", { class: "loading", role: "status" }, `Loading ${what}…`);

/**
 * Links to the neighbouring pages of a list.
 * @param {([text: string, href: string] | false)[]} links
 * @param {Child} [note]
 */
export function pager(links, note) {
  return h(
    "nav",
    { class: "actions", "aria-label": "Pages" },
    links.map((link) => link && h("a", { class: "button", href: link[1] }, link[0])),
    aside(note),
  );
}

/**
 * A file and line, which is never broken. If it is too long, its start is cut.
 * @param {string | undefined} source
 */
export const sourceLine = (source) =>
  Boolean(source) && h("small", { class: "source", title: source }, h("bdi", {}, source));

/**
 * Draws its content when it is first opened.
 * @param {string} summary
 * @param {() => Child} draw
 * @param {string} key Tells it from others in the view.
 */
export function disclosure(summary, draw, key = summary) {
  const state = kept(`disclosure ${key}`, { open: false });
  const details = h("details", { open: state.open }, h("summary", {}, summary));
  const fill = () => {
    state.open = details.open;
    if (details.open && details.children.length === 1) details.append(...nodes(draw()));
  };
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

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
 * @param {string} key Tells the list from others in the view.
 */
export function inBatches(parent, items, batch, draw, key) {
  const state = kept(`batches ${key}`, { wanted: batch });
  let shown = 0;
  const more = button("", () => {
    const first = parent.children.length;
    fill((state.wanted = shown + batch));
    // The button is gone with the last batch, and must not take the focus along.
    if (more.hidden) parent.children[first].querySelector("a")?.focus({ preventScroll: true });
  });
  more.className = "more";
  /** @param {number} wanted */
  function fill(wanted) {
    parent.append(...items.slice(shown, wanted).map(draw));
    shown = Math.min(items.length, wanted);
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown === items.length;
  }
  fill(Math.max(batch, state.wanted));
  return more;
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
    place.replaceChildren(loading(what));
    try {
      place.replaceChildren(...nodes(await load()));
    } catch (error) {
      if (signal.aborted) return;
      place.replaceChildren(failure(`Could not load ${what}`, error, button("Try again", attempt)));
    }
  }
  await attempt();
}
