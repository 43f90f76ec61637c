// One run in detail.
import { address, currentAddress, remember } from "../lib/address.js";
import { query } from "../lib/api.js";
import { h, nodes, redrawSignals } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { menuField } from "../parts/filters.js";
import { heading, loadInto, warnings } from "../parts/layout.js";
import { showCalls } from "./run/calls.js";
import { showChecks } from "./run/checks.js";
import { askedOperator, firstGroup, isLoad } from "./run/choice.js";
import { contextCard, failureNotice, labelLinks } from "./run/context.js";
import { allocationsCard, countersCard, metricsCard } from "./run/counters.js";
import { downloadMenu, perfettoButton } from "./run/downloads.js";
import { latencyCard } from "./run/latency.js";
import { operatorsCard } from "./run/operators.js";
import { TimelineCard } from "./run/timeline_card.js";

/** @import { Page } from "../lib/address.js" */

/** @param {v1.Group} group */
function groupName(group) {
  return format.dotted(
    group.method || `${group.name} ${group.signature}`,
    group.input_index >= 0 && `test case ${group.input_index}`,
    format.counted(group.blocks.length, isLoad(group) ? "load" : "inference"),
  );
}

/**
 * The latency and operators of one group, and a menu of the others.
 * @param {v1.Group[]} groups
 * @param {TimelineCard} timeline
 * @param {Page} page
 */
function groupCards(groups, timeline, page) {
  const cards = h("div", { class: "stack" });
  const nextSignal = redrawSignals(page.signal);
  /** @param {v1.Group} group */
  function show(group) {
    cards.replaceChildren(
      ...nodes(
        latencyCard(
          group,
          isLoad(group) ? "load" : "inference",
          (block) => timeline.pickBlock(block),
          nextSignal(),
        ),
        operatorsCard(group, currentAddress().params, (op) => {
          const { name, instruction_id, event } = op;
          const thread = group.events[event].track || "host";
          remember({
            group: groups.indexOf(group),
            operator: name,
            instruction: instruction_id,
            thread,
          });
          timeline.pickOperator(group, op);
        }),
      ),
    );
  }

  const first = firstGroup(groups, page.params);
  show(first);
  const asked = askedOperator(first, page.params);
  if (asked) timeline.showOperator(first, asked);
  const menu = menuField(
    "Group",
    "group",
    String(groups.indexOf(first)),
    groups.map((group, i) => [String(i), groupName(group)]),
    (group) => {
      remember({ group, method: "", operator: "", instruction: "", thread: "" });
      timeline.deselect();
      show(groups[Number(group)]);
    },
  );
  return [groups.length > 1 && h("div", { class: "filters" }, menu), cards];
}

/** @param {Page} page */
export async function showRun(page) {
  const { root, params, signal } = page;
  const title = root.appendChild(heading("Run", params.id));
  /** @type {Promise<void>[]} */
  const parts = [];
  await loadInto(root, "the run", signal, async () => {
    const report = await query("GetRun", { id: params.id }, signal);
    const { run, groups } = report;
    const timed = groups.length > 0 || report.counters.length > 0;
    const { model, device, build, branch } = run.labels;
    title.replaceWith(
      heading(
        model ? `${model}${device ? ` on ${device}` : ""}` : run.source_name || "Run",
        format.dotted(
          `Run ${format.shortId(run.id)}`,
          `received ${format.dateTime(run.receive_time)}`,
        ),
        [
          build &&
            h("a", { class: "button", href: address("build", { name: build, branch }) }, "Build"),
          device &&
            h("a", { class: "button", href: address("device", { name: device }) }, "Device"),
          downloadMenu(report, timed, signal),
          timed && perfettoButton(run, signal),
        ],
      ),
    );

    const timeline = new TimelineCard(report, page);
    const alerts = h("div", { class: "stack" });
    const extras = h("div", { class: "stack" });
    if (timed) parts.push(timeline.load());
    parts.push(showChecks(extras, alerts, report, page), showCalls(extras, run, page));
    return [
      labelLinks(run),
      failureNotice(report),
      alerts,
      warnings(report.warnings),
      groups.length > 0 && groupCards(groups, timeline, page),
      timed && timeline.element,
      metricsCard(report),
      countersCard(report),
      allocationsCard(report),
      extras,
      contextCard(run),
    ];
  });
  await Promise.all(parts);
}
