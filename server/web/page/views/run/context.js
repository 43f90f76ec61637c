// What is known of a run besides its events.
import { address } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { selectorOf } from "../../lib/selector.js";
import { card, facts, failure } from "../../parts/layout.js";

/** @param {v1.Run} run */
export function labelLinks({ labels }) {
  const names = Object.keys(labels).sort();
  return (
    names.length > 0 &&
    h(
      "ul",
      { class: "labels", "aria-label": "Labels" },
      names.map((name) =>
        h(
          "li",
          {},
          h(
            "a",
            { href: address("runs", { where: selectorOf({ [name]: labels[name] }) }) },
            h("span", { class: "muted" }, name),
            " ",
            name === "build" ? format.shortened(labels[name]) : labels[name],
          ),
        ),
      ),
    )
  );
}

/** @param {v1.RunReport} report */
export function failureNotice({ run, groups }) {
  if (run.failure_count === 0) return false;
  const outcomes = [
    run.context?.outcome,
    ...groups.flatMap(({ blocks }) => blocks.map(({ outcome }) => outcome)),
  ];
  const reasons = new Set(
    outcomes.flatMap((outcome) => (outcome?.result === "RESULT_FAILED" && outcome.reason) || []),
  );
  const title =
    groups.length === 0
      ? "This run failed"
      : `${format.counted(run.failure_count, "load or inference", "loads or inferences")} failed`;
  return failure(title, [...reasons].slice(0, 5).join("\n") || "The device gave no reason.");
}

/**
 * One condition before and after the run; once if it did not change.
 * @param {v1.Context | undefined} context
 * @param {(conditions: v1.Conditions) => string | false} describe
 */
function condition(context, describe) {
  const [before, after] = [context?.conditions_before, context?.conditions_after].map(
    (conditions) => conditions && describe(conditions),
  );
  if (before === after) return before;
  return [before && `${before} before`, after && `${after} after`].filter(Boolean).join(", ");
}

/** @param {v1.Context["clock"]} clock */
function clockName(clock) {
  if (clock?.hz) return `cycles at ${format.hertz(clock.hz)}`;
  const tick = format.enumWords(clock?.tick, "TICK");
  return tick ? `${tick}s` : "not declared";
}

/** @param {v1.Run} run */
export function contextCard(run) {
  const { context } = run;
  const code = (/** @type {string | undefined} */ text) =>
    text && h("span", { class: "code" }, text);
  const dropped = Number(context?.dropped_events ?? 0);
  return card(
    { title: "Conditions and origin" },
    facts([
      [
        "Temperature",
        condition(
          context,
          (c) => c.temperature_celsius !== undefined && format.celsius(c.temperature_celsius),
        ) || "not reported",
      ],
      ["CPU clocks", condition(context, (c) => c.cpu_hz.map(format.hertz).join(" / "))],
      ["Governor", condition(context, (c) => c.governor)],
      [
        "Battery",
        condition(
          context,
          (c) =>
            c.battery_percent !== undefined &&
            `${format.count(c.battery_percent)}%${c.charging ? " and charging" : ""}`,
        ),
      ],
      ["Clock", clockName(context?.clock)],
      ["Tracing", format.enumWords(context?.tracing_level, "TRACING_LEVEL")],
      [
        "Warm-up",
        context?.warmup_count !== undefined && format.counted(context.warmup_count, "inference"),
      ],
      [
        "Events",
        format.dotted(
          format.count(run.event_count),
          dropped > 0 && `${format.count(dropped)} more were dropped`,
        ),
      ],
      [
        "Payload",
        format.dotted(
          run.source_name,
          run.format,
          run.payload_bytes > 0 && format.bytes(run.payload_bytes),
        ),
      ],
      ["Device time", context?.device_time && format.dateTime(context.device_time)],
      ["Build time", context?.build_time && format.dateTime(context.build_time)],
      ["Run id", code(run.id)],
      ["Launch id", code(context?.launch_id)],
      ["Program SHA-256", code(run.program_sha256)],
    ]),
  );
}
