// Picks the two sides of a comparison. A side is a build's name or a selector.
import { filterOf } from "../../lib/address.js";
import { query, selection } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { selectorOf } from "../../lib/selector.js";
import { compareAddress, isSelector, lookUpBuilds, recordOf, sideOf } from "../../parts/builds.js";
import { labelValues, offerMatchers } from "../../parts/completion.js";
import { filterForm, textField, timeFields, valuesOf, whereField } from "../../parts/filters.js";
import { aside, card, empty } from "../../parts/layout.js";
import { table } from "../../parts/table.js";
import { leadingMetric, rankOf, verdictBadge, worsening, worstFirst } from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Offerer } from "../../parts/completion.js"
 */

const LATEST_EXPERIMENT_RUNS = 200;

/** @param {string} side */
export const sideSelector = (side) => (isSelector(side) ? side : selectorOf({ build: side }));

/** @param {string} side */
export const sideName = (side) => format.shortened(isSelector(side) ? side : `build ${side}`);

/** @param {Page["params"]} params */
export function pickerForm(params) {
  /** @type {Offerer} */
  async function offer(typed, signal) {
    if (isSelector(typed)) return offerMatchers(typed, signal);
    // A side that is as the address has it is about to be replaced: offer all.
    const prefix = typed === params.base || typed === params.head ? "" : typed;
    const builds = await labelValues(
      { label: "build", prefix, selector: valuesOf(form).where },
      signal,
    );
    return builds.map((build) => ({ label: format.shortened(build), text: sideOf(build) }));
  }
  /** @type {HTMLFormElement} */
  const form = filterForm(
    "compare",
    [
      textField("Base", "base", params.base, { placeholder: "The head’s baseline", offer }),
      textField("Head", "head", params.head, { placeholder: "Build or selector", offer }),
      whereField(params),
      timeFields(params),
      textField("Margin (%)", "margin", params.margin, { placeholder: "3", size: "narrow" }),
    ],
    { action: "Compare", kept: { base_branch: params.base_branch } },
  );
  return form;
}

/**
 * @param {string} base
 * @param {string} head
 * @param {Page["params"]} filter
 */
function pairLink(base, head, filter) {
  const href = compareAddress(base, head, filter);
  return h("a", { href }, format.shortened(`${head} against ${base}`));
}

/**
 * Each model's latest pair of builds on each branch, with its worst verdict.
 * @param {Page} page
 */
async function latestBuilds({ params, signal }) {
  const { cells } = await query("GetOverview", selection(params), signal);
  const ranked = worstFirst(
    cells.filter(({ previous_build }) => previous_build),
    (cell) => [rankOf(cell.verdict), worsening(leadingMetric(cell))],
  );
  const pairs = Map.groupBy(ranked, ({ trend, previous_build, build }) =>
    JSON.stringify([trend.model, trend.branch, previous_build, build]),
  );
  const known = await lookUpBuilds(
    ranked.map(({ build }) => build),
    signal,
  );
  return (
    pairs.size > 0 &&
    card(
      { title: "Latest builds", note: "Pick two builds above, or start from one of these." },
      table(
        "Latest builds",
        [...pairs.values()].map(([worst]) => worst),
        [
          {
            title: "Model",
            kind: "text",
            key: ({ trend }) => trend.model,
            cell: ({ trend }) => [format.modelName(trend), aside(trend.branch)],
          },
          {
            title: "Builds",
            kind: "text",
            cell: ({ trend: { model, branch }, build, previous_build }) => [
              pairLink(previous_build, build, filterOf(params, selectorOf({ model, branch }))),
              aside(recordOf(known, { build, branch })?.subject),
            ],
          },
          {
            title: "Worst verdict",
            key: ({ verdict }) => rankOf(verdict),
            cell: ({ verdict }) => verdictBadge(verdict),
          },
        ],
      ),
    )
  );
}

/** @param {Page} page */
async function latestExperiments({ params, signal }) {
  const any = await query("ListLabelValues", { label: "experiment", limit: 1 }, signal);
  if (any.values.length === 0) return false;
  const fields = {
    ...selection(filterOf(params, 'experiment!=""')),
    page_size: LATEST_EXPERIMENT_RUNS,
  };
  const { runs } = await query("ListRuns", fields, signal);
  /** @type {Map<string, {base: v1.Run, head: v1.Run}>} */
  const experiments = new Map();
  // Runs come newest first, and a pair's base is sent before its head.
  for (const [head, ...earlier] of Map.groupBy(runs, ({ labels }) => labels.launch_pair).values()) {
    const base = earlier.find(({ labels }) => labels.build !== head.labels.build);
    const { experiment } = head.labels;
    if (base && !experiments.has(experiment)) experiments.set(experiment, { base, head });
  }
  return (
    experiments.size > 0 &&
    card(
      { title: "Latest experiments", note: "One that is still running is shown as it goes." },
      table(
        "Latest experiments",
        [...experiments.values()],
        [
          {
            title: "Builds",
            kind: "text",
            cell: ({ base, head: { labels } }) =>
              pairLink(base.labels.build, labels.build, {
                where: selectorOf({ experiment: labels.experiment }),
              }),
          },
          { title: "Model", kind: "text", cell: ({ head }) => format.modelName(head.labels) },
          { title: "Latest pair", cell: ({ head }) => format.age(head.receive_time) },
        ],
        5,
      ),
    )
  );
}

/** @param {Page} page */
export async function suggestions(page) {
  const cards = await Promise.all([latestExperiments(page), latestBuilds(page)]);
  if (cards.some(Boolean)) return cards;
  return empty(
    "No model has runs of two builds here. Name two sides above, such as backend=portable and backend=xnnpack.",
  );
}
