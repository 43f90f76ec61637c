// One regression: its operator, its trend, its commits, and what to do about it.
import { address, go } from "../lib/address.js";
import { post, query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { allOf, selectorOf, subjectSelector } from "../lib/selector.js";
import { attempt, commandToCopy } from "../parts/actions.js";
import { buildWithSubject, compareAddress, lookUpBuilds } from "../parts/builds.js";
import { showCommits } from "../parts/commits.js";
import { textField, valuesOf } from "../parts/filters.js";
import { aside, card, empty, facts, heading, loadInto } from "../parts/layout.js";
import { isOpen, isRecordOf, verdictOf } from "../parts/records.js";
import { verdictBanner } from "../parts/verdict.js";
import { blameCard, programCard } from "./compare/blame.js";
import { askTrend, seriesCard } from "./trend/series.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Known } from "../parts/builds.js"
 */

const MOST_REASON_LETTERS = 1000;

/**
 * @param {v1.Regression} record
 * @param {Known} known
 */
function summary(record, known) {
  const { branch, size } = record;
  const named = (/** @type {string} */ build) =>
    build && buildWithSubject(known, { build, branch });
  const state = format.capitalized(format.enumWords(record.state, "STATE"));
  return [
    verdictBanner(
      isOpen(record) ? verdictOf(record) : "VERDICT_UNSPECIFIED",
      `${state}: ${format.subjectName(record)} ${record.finding}.`,
    ),
    h(
      "div",
      { class: "card" },
      facts([
        ["Accepted because", record.reason],
        ["First bad build", named(record.build)],
        ["Last good build", named(record.last_good_build)],
        ["Latest bad build", record.latest_build !== record.build && named(record.latest_build)],
        ["Fixed in build", named(record.fixed_build)],
        [
          format.capitalized(record.metric),
          size && [
            `${format.measure(size.base, size)} to ${format.measure(size.head, size)}`,
            aside(format.range(size)),
          ],
        ],
        ["Operator", record.operator_name],
        ["Opened", format.dateTime(record.open_time)],
      ]),
    ),
  ];
}

/**
 * @param {v1.Regression} record
 * @param {AbortSignal} signal
 */
async function operatorCards(record, signal) {
  const where = subjectSelector(record);
  const fields = {
    base: selectorOf({ build: record.last_good_build }),
    head: selectorOf({ build: record.build }),
    "selection.selector": where,
  };
  const answer = await query("Compare", fields, signal);
  const isOwn = (/** @type {{cell: number}} */ op) =>
    !record.method || answer.cells[op.cell].method === record.method;
  answer.operators = answer.operators.filter(isOwn);
  answer.program_changes = answer.program_changes.filter(isOwn);
  return [blameCard(answer, { where }), programCard(answer, { where })];
}

/**
 * @param {v1.Regression} record
 * @param {AbortSignal} signal
 */
async function trendCards(record, signal) {
  const metric = record.metric === "failures" ? undefined : record.metric;
  const params = { where: subjectSelector(record), metric };
  const trend = await askTrend(params, signal);
  const own = trend.answer.series.filter((series) => isRecordOf(record, series));
  if (own.length === 0) return empty("Its runs are gone, so it has no trend.");
  return own.map((series) => seriesCard(series, trend, params, signal, "Trend"));
}

/** @param {v1.Regression} record */
function bisectCard({ id }) {
  return card(
    {
      title: "Find the commit",
      note: "In a checkout, with FLEETPROF_SERVER set. Put in your own commands to build and to run.",
    },
    commandToCopy(
      `fleetprof bisect --regression ${id} --prepare './build.sh {commit} {dir}' --run '{dir}/runner'`,
    ),
  );
}

/**
 * @param {v1.Regression} record
 * @param {AbortSignal} signal
 */
function acceptCard({ id }, signal) {
  const problem = h("div", { class: "stack" });
  const form = h(
    "form",
    { class: "filters" },
    textField("Reason", "reason", "", {
      required: true,
      maxlength: MOST_REASON_LETTERS,
      size: "wide",
    }),
    h("button", { class: "primary" }, "Accept"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(problem, "Could not accept it", async () => {
      await post("AcceptRegression", { id, ...valuesOf(form) }, signal);
      go(location.hash);
    });
  });
  return card(
    {
      title: "Accept it",
      note: "This closes the record, and holds later builds to the new level.",
    },
    form,
    problem,
  );
}

/** @param {Page} page */
export async function showRegression({ root, params, signal }) {
  const title = root.appendChild(heading(`Regression ${params.id ?? ""}`));
  await loadInto(root, "the regression", signal, async () => {
    const { regressions } = await query("ListRegressions", { all: "true" }, signal);
    const record = regressions.find(({ id }) => String(id) === params.id);
    if (!record) throw new Error(`There is no regression ${params.id ?? "without a number"}.`);
    const { build, last_good_build, latest_build, fixed_build } = record;
    const known = await lookUpBuilds([build, last_good_build, latest_build, fixed_build], signal);
    const href = compareAddress(last_good_build, build, { where: subjectSelector(record) });
    const runs = address("runs", { where: allOf(subjectSelector(record), selectorOf({ build })) });
    title.replaceWith(
      heading(`Regression ${record.id}: ${format.subjectName(record)}`, format.qualifiers(record), [
        h("a", { class: "button", href }, "Whole comparison"),
        h("a", { class: "button", href: runs }, "Its runs"),
      ]),
    );
    const parts = h("div", { class: "stack" });
    if (last_good_build && verdictOf(record) !== "VERDICT_BROKEN")
      loadInto(parts, "the operators", signal, () => operatorCards(record, signal));
    loadInto(parts, "the trend", signal, () => trendCards(record, signal));
    showCommits(parts, record.last_good_commit, record.commit, signal);
    return [
      summary(record, known),
      parts,
      h(
        "div",
        { class: "columns" },
        last_good_build !== "" && bisectCard(record),
        isOpen(record) && acceptCard(record, signal),
      ),
    ];
  });
}
