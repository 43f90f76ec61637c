// Tables that sort, and draw long lists a batch at a time.
import { h } from "../lib/dom.js";
import { naturalOrder } from "../lib/format.js";
import { kept } from "../lib/memory.js";
import { inBatches } from "./layout.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Child} cell
 * @property {(row: T) => string | number | undefined} [key] Makes it sortable.
 * @property {"number" | "text" | "prose" | "graphic"} [kind] Text may wrap; prose is wider.
 */

const BATCH = 100;

/**
 * Rows without a value come last either way.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number | undefined} key
 * @param {boolean} descending
 */
function sorted(rows, key, descending) {
  return rows.toSorted((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === undefined || b === undefined)
      return Number(a === undefined) - Number(b === undefined);
    const order = typeof a === "number" ? a - Number(b) : naturalOrder(a, String(b));
    return descending ? -order : order;
  });
}

/** @template T */
export class Table {
  #columns;
  #batch;
  #isCurrent;
  #body = h("tbody");
  #foot = h("div");
  #headers;
  /** @type {T[]} */
  #rows = [];
  #label;
  #order;

  /**
   * @param {string} label
   * @param {(Column<T> | false)[]} columns
   * @param {{batch?: number, isCurrent?: (row: T) => boolean}} options
   */
  constructor(label, columns, { batch = BATCH, isCurrent = () => false } = {}) {
    this.#columns = columns.filter((column) => column !== false);
    this.#label = label;
    this.#order = kept(`order ${label}`, { title: "", descending: false });
    this.#batch = batch;
    this.#isCurrent = isCurrent;
    this.#headers = this.#columns.map((column) =>
      h(
        "th",
        { scope: "col", class: column.kind },
        column.key
          ? h("button", { type: "button", onclick: () => this.#sortBy(column) }, column.title)
          : column.title,
      ),
    );
    this.element = h(
      "div",
      { class: "table" },
      h(
        "div",
        { class: "scrolls" },
        h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, this.#headers)), this.#body),
      ),
      this.#foot,
    );
  }

  /** @param {T[]} rows */
  show(rows) {
    this.#rows = rows;
    const { title, descending } = this.#order;
    const by = this.#columns.findIndex((column) => column.title === title);
    this.#headers.forEach((header, i) => {
      header.ariaSort = i !== by ? null : descending ? "descending" : "ascending";
    });
    const key = this.#columns[by]?.key;
    const ordered = key ? sorted(rows, key, descending) : rows;
    const batch = Math.max(this.#batch, ordered.findIndex(this.#isCurrent) + 1);
    this.#body.replaceChildren();
    this.#foot.replaceChildren(
      inBatches(this.#body, ordered, batch, (row) => this.#draw(row), this.#label),
    );
    return this;
  }

  /** @param {T} row */
  #draw(row) {
    return h(
      "tr",
      { "aria-current": this.#isCurrent(row) && "true" },
      this.#columns.map(({ cell, kind, title }) =>
        h("td", { class: kind, "data-title": title }, cell(row)),
      ),
    );
  }

  /** @param {Column<T>} column */
  #sortBy({ title, kind }) {
    const order = this.#order;
    order.descending =
      title === order.title ? !order.descending : kind === "number" || kind === "graphic";
    order.title = title;
    this.show(this.#rows);
  }
}

/**
 * @template T
 * @param {string} label
 * @param {T[]} rows
 * @param {(Column<T> | false)[]} columns
 * @param {number} [batch]
 */
export function table(label, rows, columns, batch) {
  return new Table(label, columns, { batch }).show(rows).element;
}

/**
 * A sortable column of figures.
 * @template T
 * @param {string} title
 * @param {(row: T) => number | undefined} key
 * @param {(value: number | undefined, row: T) => Child} format
 * @returns {Column<T>}
 */
export function numbers(title, key, format) {
  return { title, kind: "number", key, cell: (row) => format(key(row), row) };
}
