// Picks the two sides of a comparison. A side is a build's name or a selector.
import { address } from "../../lib/address.js";
import { query, selection } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { allOf, selectorOf } from "../../lib/selector.js";
import { labelValues, offerMatchers } from "../../parts/completion.js";
import { filterForm, textField, timeFields, valuesOf, whereField } from "../../parts/filters.js";
import { card, empty } from "../../parts/layout.js";
import { table } from "../../parts/table.js";
import { verdictBadge, worstFirst } from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Offerer } from "../../parts/completion.js"
 */

/** @param {string} side */
const isSelector = (side) => /=|!~/.test(side);

/** @param {string} side */
export const sideSelector = (side) => (isSelector(side) ? side : selectorOf({ build: side }));

/** @param {string} side */
export const sideName = (side) => (isSelector(side) ? side : `build ${side}`);

/** @param {string} build */
const sideOf = (build) => (isSelector(build) ? selectorOf({ build }) : build);

/**
 * @param {string} base
 * @param {string} head
 * @param {Page["params"]} filter
 */
export function buildsAddress(base, head, { where, since, until }) {
  return address("compare", { base: sideOf(base), head: sideOf(head), where, since, until });
}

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
    return builds.map((build) => ({ label: build, text: sideOf(build) }));
  }
  const placeholder = "Build or selector";
  /** @type {HTMLFormElement} */
  const form = filterForm(
    "compare",
    [
      textField("Base", "base", params.base, { placeholder, offer }),
      textField("Head", "head", params.head, { placeholder, offer }),
      whereField(params),
      timeFields(params),
      textField("Margin (%)", "margin", params.margin, { placeholder: "3", size: "narrow" }),
    ],
    { action: "Compare" },
  );
  return form;
}

/**
 * Links to each model's latest pair of builds, with its worst verdict.
 * @param {Page} page
 */
export async function latestPairs({ params, signal }) {
  const { cells } = await query("GetOverview", selection(params), signal);
  /** @type {Map<string, v1.OverviewCell>} */
  const pairs = new Map();
  for (const cell of cells.filter(({ previous_build }) => previous_build).sort(worstFirst)) {
    const key = JSON.stringify([cell.trend.model, cell.previous_build, cell.build]);
    if (!pairs.has(key)) pairs.set(key, cell);
  }
  if (pairs.size === 0)
    return empty(
      "No model has runs of two builds here. Name two sides above, such as backend=portable and backend=xnnpack.",
    );
  return card(
    { title: "Latest builds", note: "Pick two builds above, or start from one of these." },
    table(
      "Latest builds",
      [...pairs.values()],
      [
        { title: "Model", kind: "text", cell: ({ trend }) => format.modelName(trend) },
        {
          title: "Builds",
          kind: "text",
          cell: ({ trend: { model }, build, previous_build }) =>
            h(
              "a",
              {
                href: buildsAddress(previous_build, build, {
                  ...params,
                  where: allOf(params.where, selectorOf({ model })),
                }),
              },
              `${build} against ${previous_build}`,
            ),
        },
        { title: "Worst verdict", cell: ({ verdict }) => verdictBadge(verdict) },
      ],
    ),
  );
}
