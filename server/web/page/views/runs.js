// Runs, newest first. The first page shows new ones as they arrive.
import { address, filterOf } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { buildLink } from "../parts/builds.js";
import { filterForm, textField, timeFields, whereField } from "../parts/filters.js";
import { aside, empty, heading, loading, pager } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import { table } from "../parts/table.js";
import { badge } from "../parts/verdict.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Column } from "../parts/table.js"
 */

const PAGE_SIZE = 50;
// New runs push the rows down, which must not happen while one is being aimed at.
const STILL_MS = 3000;

/** @param {v1.Run} run */
function latency({ latencies }) {
  const [best] = ["PHASE_STEADY", "PHASE_FIRST", "PHASE_WARMUP"].flatMap((wanted) =>
    latencies.filter(({ phase }) => phase === wanted),
  );
  if (!best) return format.NONE;
  const among = latencies.filter(({ phase }) => phase === best.phase).length;
  return [
    format.quantity(best.p50, best.unit),
    aside(
      format.dotted(
        among > 1 && (best.method || `1 of ${among} methods`),
        best.phase !== "PHASE_STEADY" &&
          (best.phase === "PHASE_FIRST" ? "first inference" : "warm-up"),
      ),
    ),
  ];
}

/** @param {v1.Run} run */
function otherLabels({ labels }) {
  const own = ["model", "build", "device", "device_type"];
  return Object.entries(labels)
    .filter(([name]) => !own.includes(name))
    .map(([name, value]) => `${name}=${value}`)
    .sort()
    .join(", ");
}

/**
 * @param {string[]} wrong The ids of the runs whose outputs failed a check.
 * @param {Page["params"]} params
 * @returns {Column<v1.Run>[]}
 */
const columns = (wrong, params) => [
  {
    title: "Run",
    cell: ({ id, failure_count }) =>
      h(
        "div",
        { class: "row" },
        h("a", { class: "code", href: address("run", { id }) }, format.shortId(id)),
        failure_count > 0 && badge("bad", "✕", "Failed"),
        wrong.includes(id) && badge("bad", "✕", "Wrong outputs"),
      ),
  },
  {
    title: "Model",
    kind: "text",
    cell: (run) => run.labels.model ?? (aside(run.source_name) || format.NONE),
  },
  { title: "Latency", kind: "number", cell: latency },
  { title: "Inferences", kind: "number", cell: (run) => format.count(run.inference_count) },
  {
    title: "Build",
    cell: ({ labels: { build, branch } }) => (build ? buildLink({ build, branch }) : format.NONE),
  },
  {
    title: "Device",
    kind: "text",
    cell: ({ labels: { device, device_type } }) =>
      h(
        "div",
        { class: "row" },
        device
          ? h("a", { href: address("device", { name: device, ...filterOf(params) }) }, device)
          : format.NONE,
        aside(device_type),
      ),
  },
  { title: "Other labels", kind: "text", cell: (run) => aside(otherLabels(run)) },
  { title: "Received", cell: (run) => format.dateTime(run.receive_time) },
];

/** @param {Page["params"]} params */
function searchForms(params) {
  const byId = filterForm(
    "run",
    textField("Run id", "id", "", { placeholder: "Or its start", required: true }),
    {
      action: "Find",
    },
  );
  return h(
    "div",
    { class: "forms" },
    filterForm("runs", [whereField(params), timeFields(params)]),
    byId,
  );
}

/**
 * @param {v1.Answers["ListRuns"]} answer
 * @param {number | undefined} count
 * @param {Page["params"]} params
 */
function draw(
  { runs, next_page_token, newer_page_token, wrong_output_ids, warnings },
  count,
  params,
) {
  const from = (/** @type {string} */ page) => address("runs", { ...params, page });
  return h(
    "div",
    { class: "card" },
    pager(
      [
        Boolean(params.page) && ["Newest", from("")],
        Boolean(params.page) && ["Newer", from(newer_page_token)],
        next_page_token !== "" && ["Older", from(next_page_token)],
      ],
      count === undefined ? loading("the count") : format.counted(count, "run"),
    ),
    runs.length > 0
      ? table("Runs", runs, columns(wrong_output_ids, params))
      : empty("No run matches. ", warnings.join(" ")),
  );
}

/** @param {Page} page */
export async function showRuns({ root, params, signal }) {
  const fields = {
    ...selection(params),
    page_size: PAGE_SIZE,
    page_token: params.page,
    detailed: "true",
  };
  const live = new Live(signal, {
    ask: (first) =>
      Promise.all([
        query("ListRuns", fields, signal),
        first ? undefined : query("CountRuns", selection(params), signal),
      ]),
    draw: ([answer, counted]) => draw(answer, counted?.run_count, params),
    inTwoSteps: true,
    stillMs: STILL_MS,
  });
  if (!params.page && !params.until) live.follow(params.where);
  root.append(
    heading("Runs", "Newest first.", [
      live.controls,
      h("a", { class: "button", href: address("push") }, "Push a run"),
    ]),
    searchForms(params),
  );
  await live.loadInto(root, "the runs");
}
