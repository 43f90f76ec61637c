// The group and the operator of a run that an address asks for.

/** @import { Page } from "../../lib/address.js" */

/** @param {v1.Group} group */
export const isLoad = ({ blocks }) => blocks[0]?.phase === "PHASE_LOAD";

/**
 * Of like-named operators on several threads, with no thread asked for: that with most time.
 * @param {v1.Group} group
 * @param {Page["params"]} params
 */
export function askedOperator({ operators, events }, { operator, instruction = "-1", thread }) {
  return operators.find(
    (op) =>
      op.name === operator &&
      op.instruction_id === Number(instruction) &&
      (thread === undefined || thread === (events[op.event].track || "host")),
  );
}

/**
 * The group that the address names, or else the one with its operator, or else
 * the one with most inferences.
 * @param {v1.Group[]} groups
 * @param {Page["params"]} params
 */
export function firstGroup(groups, params) {
  const ranked = groups.toSorted(
    (a, b) => Number(isLoad(a)) - Number(isLoad(b)) || b.blocks.length - a.blocks.length,
  );
  const holding = ranked.filter((group) => askedOperator(group, params));
  return (
    groups[Number(params.group)] ??
    holding.find(({ method }) => method === params.method) ??
    holding[0] ??
    ranked.find(({ method }) => method === params.method) ??
    ranked[0]
  );
}
