// Whether a run's outputs were right: by the device's word, and by the server's.
import { remember } from "../../lib/address.js";
import { query } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { textField, valuesOf } from "../../parts/filters.js";
import { aside, card, failure, loadInto, warnings } from "../../parts/layout.js";
import { numbers, table } from "../../parts/table.js";
import { badge } from "../../parts/verdict.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @typedef {{block: v1.BlockCheck, value?: v1.ValueCheck}} Row
 */

/** @param {string} result */
function resultBadge(result) {
  if (result === "CHECK_RESULT_PASSED") return badge("good", "✓", "Passed");
  if (result === "CHECK_RESULT_FAILED") return badge("bad", "✕", "Failed");
  return badge("plain", "∅", format.capitalized(format.enumWords(result, "CHECK_RESULT")));
}

/** @param {boolean} passed */
const passBadge = (passed) => resultBadge(passed ? "CHECK_RESULT_PASSED" : "CHECK_RESULT_FAILED");

/**
 * A check that failed on the device, or else one that passed there.
 * @param {v1.RunReport} report
 */
function deviceCheck({ run, groups }) {
  const outcomes =
    groups.length > 0
      ? groups.flatMap(({ blocks }) => blocks.map(({ outcome }) => outcome))
      : [run.context?.outcome];
  return (
    outcomes.find((outcome) => outcome?.check === "CHECK_FAILED") ??
    outcomes.find((outcome) => outcome?.check === "CHECK_PASSED")
  );
}

/** @param {v1.AnyDouble | undefined} value */
const exact = (value) => (value === undefined ? format.NONE : format.exact(value, true));

/** @param {v1.AnyDouble | undefined} value */
const decibels = (value) =>
  typeof value === "number" ? value.toFixed(1) : exact(value).replace("Infinity", "∞");

/** @param {v1.Answers["Verify"]} answer */
function drawAnswer(answer) {
  /** @type {Row[]} */
  const rows = answer.blocks.flatMap((block) =>
    block.values.length > 0 ? block.values.map((value) => ({ block, value })) : { block },
  );
  return [
    h("p", { class: "row" }, resultBadge(answer.result), answer.summary),
    rows.some((row) => row.value) &&
      table(
        "Checked values",
        rows,
        [
          {
            title: "Value",
            kind: "text",
            cell: ({ block, value }) =>
              value
                ? [value.name, aside(format.dotted(value.difference?.actual_type, value.module))]
                : aside(block.reason),
          },
          {
            title: "Result",
            cell: ({ block, value }) =>
              value?.difference ? passBadge(value.difference.matches) : resultBadge(block.result),
          },
          numbers("Block", (row) => row.block.index, format.count),
          numbers("Test case", (row) => row.block.test_case, format.count),
          numbers("Wrong elements", (row) => row.value?.difference?.mismatch_count, format.count),
          {
            title: "Greatest error",
            kind: "number",
            cell: (row) => exact(row.value?.difference?.max_absolute_error),
          },
          {
            title: "SNR (dB)",
            kind: "number",
            cell: (row) => decibels(row.value?.difference?.snr_db),
          },
        ],
        20,
      ),
    warnings(answer.warnings),
  ];
}

/**
 * @param {Element} parent
 * @param {Element} top Where a failed check is announced.
 * @param {v1.RunReport} report
 * @param {Page} page
 */
export async function showChecks(parent, top, report, { params, signal }) {
  const { id, artifacts } = report.run;
  const has = (/** @type {string} */ kind) => artifacts.some((artifact) => artifact.kind === kind);
  const logged = has("ARTIFACT_KIND_DEBUG_BUFFER");
  const own = deviceCheck(report);
  if (!own && !logged) return;
  if (own?.check === "CHECK_FAILED")
    top.append(failure("Its outputs are wrong", own.reason || "The device found a mismatch."));
  const place = h("div", { class: "stack" });
  const form = h(
    "form",
    { class: "filters" },
    textField("Check against another run", "against", params.against, { placeholder: "Run id" }),
    h("button", {}, "Check"),
  );
  parent.append(
    card(
      { title: "Output checks" },
      own &&
        h(
          "p",
          { class: "row" },
          passBadge(own.check === "CHECK_PASSED"),
          "The device compared its own outputs.",
        ),
      logged && [place, form],
    ),
  );

  /** @param {string | undefined} against */
  async function check(against) {
    place.replaceChildren();
    if (against || has("ARTIFACT_KIND_BUNDLE")) {
      await loadInto(place, "the checks", signal, async () => {
        const answer = await query("Verify", { id, against }, signal);
        if (!against && answer.result === "CHECK_RESULT_FAILED")
          top.replaceChildren(failure("Its outputs are wrong", answer.summary));
        return drawAnswer(answer);
      });
    } else {
      place.append(
        h(
          "p",
          { class: "muted" },
          "This run logged values, but has no bundle (.bpte) that says what they should be.",
        ),
      );
    }
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    remember(valuesOf(form));
    check(valuesOf(form).against);
  });
  if (logged) await check(params.against);
}
