// Addresses such as #/runs?where=model=mv2. Everything that a view shows follows
// from its address.
import { allOf } from "./selector.js";

/**
 * @typedef {Record<string, string | number | undefined>} Params
 * @typedef {object} Page What a view is given.
 * @property {HTMLElement} root Where it draws.
 * @property {Record<string, string | undefined>} params
 * @property {AbortSignal} signal Fires when the user leaves.
 */

/**
 * Leaves out what is empty.
 * @param {Params} params
 */
export function queryString(params) {
  const pairs = Object.entries(params)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([name, value]) => [name, String(value)]);
  return pairs.length === 0 ? "" : `?${new URLSearchParams(pairs)}`;
}

/**
 * @param {string} view
 * @param {Params} params
 */
export function address(view, params = {}) {
  return `#/${view}${queryString(params).replaceAll("%3D", "=").replaceAll("%2C", ",")}`;
}

export function currentAddress() {
  const [view, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/**
 * Shows a view, afresh if it is the current one.
 * @param {string} target
 */
export function go(target) {
  if (target !== location.hash) history.pushState(null, "", target);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Records a choice within the current view, without drawing it again.
 * @param {Params} changes
 */
export function remember(changes) {
  const { view, params } = currentAddress();
  history.replaceState(null, "", address(view, { ...params, ...changes }));
}

/**
 * The part of an address that chooses runs, for a link that keeps to them.
 * @param {Page["params"]} params
 * @param {string} [narrower] A selector that must hold too.
 */
export function filterOf({ where, since, until }, narrower) {
  return { where: allOf(where, narrower), since, until };
}
