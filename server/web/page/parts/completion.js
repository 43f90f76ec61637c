// Text fields that offer labels and their values while one types.
import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { naturalOrder } from "../lib/format.js";
import { beingTyped, quoted } from "../lib/selector.js";

/**
 * @typedef {object} Offer
 * @property {string} label What the list shows.
 * @property {string} text What the text before the caret becomes.
 * @property {boolean} [unfinished] More is offered once it is taken.
 * @typedef {(typed: string, signal: AbortSignal) => Promise<Offer[]>} Offerer
 */

const PAUSE_MS = 100;
const MOST_OFFERS = 200;

/**
 * The values of a label, or with no label the labels' names. Builds come highest
 * first, since the latest are the ones looked for.
 * @param {{label: string, prefix: string, selector: string}} fields
 * @param {AbortSignal} signal
 */
export async function labelValues(fields, signal) {
  const { values } = await query("ListLabelValues", { ...fields, limit: 10_000 }, signal);
  values.sort(naturalOrder);
  if (fields.label === "build") values.reverse();
  return values.slice(0, MOST_OFFERS);
}

/** @type {Offerer} */
export async function offerMatchers(typed, signal) {
  const at = beingTyped(typed);
  if (!at) return [];
  const { label, prefix } = at;
  const values = await labelValues({ label, prefix, selector: at.earlier }, signal);
  return values.map((value) => ({
    label: value,
    text: typed.slice(0, at.start) + (label ? quoted(value) : `${value}=`),
    unfinished: !label,
  }));
}

/**
 * Makes `input` a combo box. Arrows choose, Enter takes and Escape closes.
 * @param {HTMLInputElement} input It must have an id.
 * @param {Offerer} offerer
 */
export function withCompletion(input, offerer) {
  const list = h("ul", {
    id: `${input.id}-offers`,
    role: "listbox",
    "aria-label": "Suggestions",
    tabindex: -1,
  });
  /** @type {Offer[]} */
  let offers = [];
  let chosen = -1;
  let asking = new AbortController();
  const caret = () => input.selectionStart ?? input.value.length;

  /** @param {number} index */
  function choose(index) {
    chosen = index;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === index)));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Offer[]} found */
  function show(found) {
    offers = found;
    list.replaceChildren(
      ...offers.map((offer, i) =>
        h("li", { id: `${list.id}-${i}`, role: "option", onclick: () => take(offer) }, offer.label),
      ),
    );
    list.hidden = offers.length === 0;
    input.ariaExpanded = String(!list.hidden);
    choose(-1);
  }

  function close() {
    asking.abort();
    show([]);
  }

  function ask() {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    choose(-1);
    setTimeout(async () => {
      // Sending the form reports a bad selector or a lost server.
      const found = await offerer(input.value.slice(0, caret()), signal).catch(() => []);
      if (!signal.aborted) show(found);
    }, PAUSE_MS);
  }

  /** @param {Offer} offer */
  function take({ text, unfinished }) {
    input.value = text + input.value.slice(caret()).replace(/^[^,}]*/, "");
    input.setSelectionRange(text.length, text.length);
    close();
    if (unfinished) ask();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key === "ArrowDown" && offers.length === 0) ask();
    else if (event.key === "ArrowDown") choose((chosen + 1) % offers.length);
    else if (event.key === "ArrowUp") choose((chosen <= 0 ? offers.length : chosen) - 1);
    else if (event.key === "Enter" && chosen >= 0) take(offers[chosen]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  input.role = "combobox";
  input.ariaAutoComplete = "list";
  input.setAttribute("aria-controls", list.id);
  input.addEventListener("input", ask);
  input.addEventListener("click", ask);
  input.addEventListener("blur", close);
  input.addEventListener("keydown", onKey);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the focus.
  show([]);
  return h("div", { class: "completion" }, input, list);
}
