// Whether a run's outputs were right: by the device's word, and by the server's.
import { remember } from "../../lib/address.js";
import { query } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { textField, valuesOf } from "../../parts/filters.js";
import { aside, card, loadInto, warnings } from "../../parts/layout.js";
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

/** @param {v1.RunReport} report */
function deviceVerdict({ run, groups }) {
  const outcomes =
    groups.length > 0
      ? groups.flatMap(({ blocks }) => blocks.map(({ outcome }) => outcome))
      : [run.context?.outcome];
  const failed = outcomes.filter((outcome) => outcome?.check === "CHECK_FAILED");
  if (failed.length === 0 && !outcomes.some((outcome) => outcome?.check === "CHECK_PASSED"))
    return false;
  return h(
    "p",
    { class: "row" },
    passBadge(failed.length === 0),
    format.dotted("The device compared its own outputs", failed[0]?.reason),
  );
}

/** @param {v1.AnyDouble | undefined} value */
const digits = (value) =>
  value === undefined
    ? format.NONE
    : String(Number(Number(value).toPrecision(3))).replace("Infinity", "∞");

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
            cell: (row) => digits(row.value?.difference?.max_absolute_error),
          },
          {
            title: "SNR (dB)",
            kind: "number",
            cell: (row) => digits(row.value?.difference?.snr_db),
          },
        ],
        20,
      ),
    warnings(answer.warnings),
  ];
}

/**
 * @param {Element} parent
 * @param {v1.RunReport} report
 * @param {Page} page
 */
export async function showChecks(parent, report, { params, signal }) {
  const { id, artifacts } = report.run;
  const has = (/** @type {string} */ kind) => artifacts.some((artifact) => artifact.kind === kind);
  const logged = has("ARTIFACT_KIND_DEBUG_BUFFER");
  const own = deviceVerdict(report);
  if (!own && !logged) return;
  const place = h("div", { class: "stack" });
  const form = h(
    "form",
    { class: "filters" },
    textField("Check against another run", "against", params.against, { placeholder: "Run id" }),
    h("button", {}, "Check"),
  );
  parent.append(card({ title: "Output checks" }, own, logged && [place, form]));

  /** @param {string | undefined} against */
  async function check(against) {
    place.replaceChildren();
    if (against || has("ARTIFACT_KIND_BUNDLE")) {
      await loadInto(place, "the checks", signal, async () =>
        drawAnswer(await query("Verify", { id, against }, signal)),
      );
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
