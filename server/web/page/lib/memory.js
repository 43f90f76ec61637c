// What the user has sorted, opened or unfolded. It outlasts a refresh of the view.

/** @type {Map<string, any>} */
const states = new Map();

/**
 * @template {object} T
 * @param {string} key
 * @param {T} initial
 * @returns {T}
 */
export function kept(key, initial) {
  if (!states.has(key)) states.set(key, initial);
  return states.get(key);
}

export const forgetAll = () => states.clear();
