// The timelines of a base's run and a head's, side by side and on one scale.
import { address } from "../lib/address.js";
import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { aside, card, empty, heading, loadInto, sourceLine } from "../parts/layout.js";
import { loadTimeline, MOST_EVENTS_UNASKED, showOperator } from "../timeline/load.js";
import { askedOperator, firstGroup, isLoad } from "./run/choice.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Timeline } from "../timeline/timeline.js"
 */

/**
 * @param {Element} parent
 * @param {"Base" | "Head"} title
 * @param {Page["params"]} asked The parameters of that run's own view.
 * @param {AbortSignal} signal
 * @param {(timeline: Timeline) => void} onMoved
 */
async function showSide(parent, title, asked, signal, onMoved) {
  const actions = h("a", { href: address("run", asked) }, `Open the ${title.toLowerCase()}’s run`);
  const place = parent.appendChild(card({ title, actions }));
  /** @type {Timeline | undefined} */
  let shown;
  await loadInto(place, `the ${title.toLowerCase()}’s timeline`, signal, async () => {
    const report = await query("GetRun", { id: asked.id }, signal);
    const { run, groups } = report;
    if (groups.length === 0) return empty("This run has no events.");
    if (run.event_count > MOST_EVENTS_UNASKED)
      return empty(
        `This run has ${format.count(run.event_count)} events. Its own view draws them.`,
      );
    const group = firstGroup(groups, asked);
    const op = askedOperator(group, asked);
    const timeline = await loadTimeline(report, signal, () => onMoved(timeline));
    shown = timeline;
    if (op) showOperator(timeline, group, op);
    else timeline.showBlock(group.blocks[isLoad(group) ? 0 : group.blocks.length >> 1].index);
    const { build, device } = run.labels;
    return [
      h(
        "div",
        {},
        op &&
          h("p", {}, h("b", {}, format.quantity(op.p50, op.unit)), " is its median in this run."),
        !op && asked.operator && h("p", {}, "This run does not have the operator."),
        op && sourceLine(group.events[op.event].source),
        aside(format.dotted(build && `build ${format.shortened(build)}`, device)),
      ),
      timeline.element,
    ];
  });
  return shown;
}

/** @param {Page} page */
export async function showTimelines({ root, params, signal }) {
  const { base, head, method, operator, instruction, base_instruction = instruction } = params;
  const sides = h("div", { class: "columns" });
  root.append(
    heading(
      operator ? `${operator} in the base and the head` : "Base and head",
      "Both are drawn on one scale.",
    ),
    sides,
  );
  /** @type {(Timeline | undefined)[]} */
  let timelines = [];
  /** @param {number} length */
  const scaleAll = (length) => timelines.forEach((timeline) => timeline?.showLength(length));
  const onMoved = (/** @type {Timeline} */ moved) => scaleAll(moved.length);
  timelines = await Promise.all([
    showSide(
      sides,
      "Base",
      { id: base, method, operator, instruction: base_instruction },
      signal,
      onMoved,
    ),
    showSide(sides, "Head", { id: head, method, operator, instruction }, signal, onMoved),
  ]);
  scaleAll(Math.max(...timelines.map((timeline) => timeline?.length ?? 0)));
}
