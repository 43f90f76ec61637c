// From a stored run to its timeline.
import { answerOf, apiUrl } from "../lib/api.js";
import { Timeline } from "./timeline.js";
import { arrange } from "./tracks.js";

export const MOST_EVENTS_UNASKED = 500_000;

/**
 * @param {v1.RunReport} report
 * @param {AbortSignal} signal
 * @param {() => void} onSettled After the user has moved it, or selected an event.
 */
export async function loadTimeline({ run, groups }, signal, onSettled) {
  const url = apiUrl("ExportRun", { id: run.id, format: "chrome" });
  const { traceEvents } = await answerOf(url, signal);
  // The export names its process so when it could not turn cycles into time.
  const unit = traceEvents[0].args.name.endsWith("(cycles, each drawn as 1 ns)")
    ? "UNIT_CYCLES"
    : "UNIT_NANOSECONDS";
  return new Timeline(arrange(traceEvents, groups), unit, signal, onSettled);
}

/**
 * @param {Timeline} timeline
 * @param {v1.Group} group
 * @param {v1.OperatorTime} op
 */
export function showOperator(timeline, group, op) {
  const { name, chain, instruction_id, track } = group.events[op.event];
  const instruction = chain < 0 ? -1 : instruction_id;
  const blocks = new Set(group.blocks.map(({ index }) => index));
  // The export gives what ran on a clock of its own a thread that is named so.
  const isOwn = (/** @type {string} */ thread) =>
    thread === (track || "host") || thread.endsWith("(own clock: laid end to end)");
  timeline.showEvent(
    (kind, block) =>
      kind.name === name &&
      kind.instruction === instruction &&
      isOwn(kind.thread) &&
      (block < 0 || blocks.has(block)),
  );
}
