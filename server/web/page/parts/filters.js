// The form above a view. Its fields are the parameters of the view's address.
import { address, go } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { offerMatchers, withCompletion } from "./completion.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Child } from "../lib/dom.js"
 * @import { Offerer } from "./completion.js"
 */

/** @type {[string, string][]} */
const AGES = [
  ["", "All time"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

/**
 * @param {string} label
 * @param {string} id Of the control.
 * @param {Child} control
 * @param {string} size
 */
function field(label, id, control, size = "") {
  return h("div", { class: `field ${size}` }, h("label", { for: id }, label), control);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string | undefined} value
 * @param {{placeholder?: string, offer?: Offerer, size?: "wide" | "narrow", type?: string,
 *   required?: boolean, maxlength?: number}} options
 */
export function textField(label, name, value, { offer, size, ...attributes } = {}) {
  const input = h("input", {
    id: `field-${name}`,
    name,
    value,
    ...attributes,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  input.setSelectionRange(input.value.length, input.value.length);
  return field(label, input.id, offer ? withCompletion(input, offer) : input, size);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} value
 * @param {[value: string, text: string][]} choices A `value` that is not among them is added.
 * @param {(value: string) => void} [onChoice] By default the form is sent.
 */
export function menuField(label, name, value, choices, onChoice) {
  const menu = h(
    "select",
    { id: `field-${name}`, name },
    (choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]]).map(
      ([choice, text]) => h("option", { value: choice, selected: choice === value }, text),
    ),
  );
  menu.addEventListener("change", () =>
    onChoice ? onChoice(menu.value) : menu.form?.requestSubmit(),
  );
  return field(label, menu.id, menu, "menu");
}

/** @param {Page["params"]} params */
export function whereField({ where }) {
  return textField("Selector", "where", where, {
    placeholder: 'model=mv2, device_type=~"pixel.*"',
    offer: offerMatchers,
    size: "wide",
  });
}

/**
 * A menu of ages, which gives way to two fields for any other range.
 * @param {Page["params"]} params
 */
export function timeFields({ since = "", until }) {
  const between = [
    textField("From (UTC)", "since", since, { placeholder: "2026-03-01 or 12h" }),
    textField("Until (UTC)", "until", until, { placeholder: "now" }),
  ];
  if (until || !AGES.some(([value]) => value === since)) return between;
  const menu = menuField(
    "Received",
    "since",
    since,
    [...AGES, ["other", "Other range…"]],
    (choice) => {
      if (choice !== "other") return menu.closest("form")?.requestSubmit();
      menu.replaceWith(...between);
      between[0].querySelector("input")?.focus();
    },
  );
  return [menu];
}

/**
 * What a form's text fields and menus hold.
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
export function valuesOf(form) {
  return Object.fromEntries(
    [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]),
  );
}

/**
 * @param {string} view
 * @param {Child} fields
 * @param {{action?: string, kept?: Page["params"]}} options `kept` stays in the address.
 */
export function filterForm(view, fields, { action = "Apply", kept = {} } = {}) {
  const form = h(
    "form",
    { class: "filters" },
    fields,
    h("button", { id: `apply-${view}`, class: "primary" }, action),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(address(view, { ...kept, ...valuesOf(form) }));
  });
  return form;
}
