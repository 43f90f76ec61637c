// Builds as people know them: by a short name and their commit's subject.
import { address, filterOf } from "../lib/address.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { shortened } from "../lib/format.js";
import { selectorOf } from "../lib/selector.js";
import { aside } from "./layout.js";

/**
 * @import { Page } from "../lib/address.js"
 * @typedef {{build: string, branch?: string}} BuildName
 * @typedef {Partial<Record<string, v1.BuildStatus[]>>} Known By name; one for each branch.
 */

const MOST_BUILDS = 10_000;

/** @type {Record<string, string>} */
const ORDERS = {
  ORDER_ANCESTRY: "their commits’ ancestry",
  ORDER_BUILD_TIME: "build time",
  ORDER_NUMBER: "number",
  ORDER_FIRST_RECEIPT: "when their first run arrived",
};

/**
 * @param {string[]} names
 * @param {AbortSignal} signal
 * @returns {Promise<Known>}
 */
export async function lookUpBuilds(names, signal) {
  const builds = [...new Set(names)].filter(Boolean);
  const message = { builds, without_verdicts: true, limit: MOST_BUILDS };
  const found = builds.length > 0 ? (await post("ListBuilds", message, signal)).builds : [];
  return Object.groupBy(found, ({ build }) => build);
}

/**
 * @param {Known} known
 * @param {BuildName} name With no branch, that of any.
 */
export function recordOf(known, { build, branch }) {
  return known[build]?.find((one) => !branch || one.branch === branch);
}

/**
 * "Builds are ordered by number."
 * @param {(v1.BuildStatus | undefined)[]} builds
 */
export function orderNote(builds) {
  const used = Object.keys(ORDERS).filter((order) => builds.some((one) => one?.order === order));
  const names = used.map((order) => ORDERS[order]).join(", else by ");
  return names && `Builds are ordered by ${names}.`;
}

/**
 * @param {BuildName} name
 * @param {Page["params"]} [filter]
 */
export function buildLink({ build, branch }, filter = {}) {
  const href = address("build", { name: build, branch, ...filterOf(filter) });
  return h("a", { href, title: build }, shortened(build));
}

/**
 * @param {Known} known
 * @param {BuildName} name
 * @param {Page["params"]} [filter]
 */
export const buildWithSubject = (known, name, filter) => [
  buildLink(name, filter),
  aside(recordOf(known, name)?.subject),
];

/**
 * A side of a comparison is a selector, or else a build's name.
 * @param {string} side
 */
export const isSelector = (side) => /=|!~/.test(side);

/** @param {string} build */
export const sideOf = (build) => (isSelector(build) ? selectorOf({ build }) : build);

/**
 * @param {string} base Empty for the head's baseline.
 * @param {string} head
 * @param {Page["params"]} filter
 */
export function compareAddress(base, head, filter) {
  return address("compare", { base: sideOf(base), head: sideOf(head), ...filterOf(filter) });
}
