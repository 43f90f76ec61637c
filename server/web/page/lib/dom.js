// Builds elements. A string always becomes a text node, never markup.

/**
 * @typedef {Node | string | false | undefined} Leaf
 * @typedef {Leaf | (Leaf | Leaf[])[]} Child
 * @typedef {string | number | boolean | undefined} Value
 * @typedef {Record<string, Value | Record<string, string> | ((event: any) => unknown)>} Attributes
 *   A function listens to the event that its key names, as in `onclick`.
 *   `style` is an object, since the page's policy forbids the attribute.
 */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
export function nodes(...children) {
  return children.flat(2).filter((child) => child !== false && child !== undefined);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (typeof value === "object") {
      Object.assign(element.style, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...nodes(...children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A colour of the current theme, for drawing on a canvas.
 * @param {string} name
 */
export function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {number} pixels */
export function canvasFont(pixels) {
  return `${pixels}px ${getComputedStyle(document.body).fontFamily}`;
}

/**
 * Calls `redraw` once `element` is laid out, and whenever its size or the theme
 * changes.
 * @param {Element} element
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 */
export function keepDrawn(element, signal, redraw) {
  const observer = new ResizeObserver(redraw);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  addEventListener("themechange", redraw, { signal });
}

/**
 * Gives a function to call for each drawing of a part. Its signal fires at the next call, or
 * with `signal`.
 * @param {AbortSignal} signal
 */
export function redrawSignals(signal) {
  let replaced = new AbortController();
  return () => {
    replaced.abort();
    replaced = new AbortController();
    return AbortSignal.any([signal, replaced.signal]);
  };
}
