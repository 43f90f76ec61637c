// Runs, newest first. The first page shows new ones as they arrive.
import { address } from "../lib/address.js";
import { followRuns, query, selection } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { filterForm, timeFields, whereField } from "../parts/filters.js";
import { aside, button, empty, heading, loadInto } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { badge } from "../parts/verdict.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Column } from "../parts/table.js"
 */

const PAGE_SIZE = 50;
const LEAST_REDRAW_MS = 500;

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

/** @type {Column<v1.Run>[]} */
const COLUMNS = [
  {
    title: "Run",
    cell: ({ id, failure_count }) =>
      h(
        "div",
        { class: "row" },
        h(
          "a",
          { class: "code", id: `run-${id}`, href: address("run", { id }) },
          format.shortId(id),
        ),
        failure_count > 0 && badge("bad", "✕", "Failed"),
      ),
  },
  {
    title: "Model",
    kind: "text",
    cell: (run) => run.labels.model ?? (aside(run.source_name) || format.NONE),
  },
  { title: "Latency", kind: "number", cell: latency },
  { title: "Inferences", kind: "number", cell: (run) => format.count(run.inference_count) },
  { title: "Build", cell: ({ labels }) => labels.build ?? format.NONE },
  {
    title: "Device",
    kind: "text",
    cell: ({ labels: { device, device_type } }) =>
      h(
        "div",
        { class: "row" },
        device ? h("a", { href: address("device", { name: device }) }, device) : format.NONE,
        aside(device_type),
      ),
  },
  { title: "Other labels", kind: "text", cell: (run) => aside(otherLabels(run)) },
  { title: "Received", cell: (run) => format.dateTime(run.receive_time) },
];

/**
 * Calls `refresh` when runs arrive: one call at a time, and not too often.
 * @param {Page} page
 * @param {() => Promise<void>} refresh
 */
function liveSwitch({ params, signal }, refresh) {
  const state = h("span", { class: "muted", role: "status" }, "Connecting…");
  const toggle = button("Pause", () => {
    paused = !paused;
    toggle.textContent = paused ? "Resume" : "Pause";
    update();
  });
  let paused = false;
  let connected = false;
  let behind = true; // A run may have come between the listing and the stream.
  let working = false;

  async function update() {
    state.textContent = paused ? "Paused" : connected ? "● Live" : "○ Connection lost, retrying…";
    if (working || paused || !connected || !behind || signal.aborted) return;
    working = true;
    behind = false;
    await refresh().catch(() => (behind = true));
    setTimeout(() => {
      working = false;
      update();
    }, LEAST_REDRAW_MS);
  }

  followRuns(
    params.where,
    signal,
    () => {
      behind = true;
      update();
    },
    (now) => {
      connected = now;
      update();
    },
  );
  return [state, toggle];
}

/** @param {Page} page */
export async function showRuns(page) {
  const { root, params, signal } = page;
  const live = h("div", { class: "actions" });
  root.append(
    heading("Runs", "Newest first.", [
      live,
      h("a", { class: "button", href: address("push") }, "Push a run"),
    ]),
    filterForm("runs", [whereField(params), timeFields(params)]),
  );
  const list = new Table("Runs", COLUMNS);
  const content = h("div", { class: "card" });
  let drawn = "";

  async function refresh() {
    const fields = { ...selection(params), page_size: PAGE_SIZE, page_token: params.page };
    const { runs, next_page_token, warnings } = await query("ListRuns", fields, signal);
    const ids = JSON.stringify(runs.map(({ id }) => id));
    if (ids === drawn) return;
    drawn = ids;
    const focused = document.activeElement?.id ?? "";
    content.replaceChildren(
      ...nodes(
        runs.length > 0 ? list.show(runs).element : empty("No run matches. ", warnings.join(" ")),
        (params.page || next_page_token) &&
          h(
            "nav",
            { class: "actions", "aria-label": "Pages" },
            params.page &&
              h("a", { class: "button", href: address("runs", { ...params, page: "" }) }, "Newest"),
            next_page_token &&
              h(
                "a",
                {
                  class: "button",
                  id: "older",
                  href: address("runs", { ...params, page: next_page_token }),
                },
                "Older",
              ),
          ),
      ),
    );
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  await loadInto(root, "the runs", signal, async () => {
    await refresh();
    if (!params.page && !params.until) live.append(...liveSwitch(page, refresh));
    return content;
  });
}
