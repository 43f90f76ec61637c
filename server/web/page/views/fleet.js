// What needs a person, and then each model's latest build on each device type.
import { filterOf } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { lookUpBuilds } from "../parts/builds.js";
import { filterForm, menuField, timeFields, whereField } from "../parts/filters.js";
import { card, empty, heading, warnings } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import { attention, isBroken } from "./fleet/attention.js";
import { grid } from "./fleet/grid.js";
import { pushGuide } from "./push.js";

/** @import { Page } from "../lib/address.js" */

const EMPTY_PERIOD_MS = 2000;

/**
 * A pull request's branch is no news to the farm's owner, unless it is asked for or there is
 * no other.
 * @param {Page["params"]} params
 * @param {AbortSignal} signal
 * @returns {Promise<v1.Overview>}
 */
async function askOverview(params, signal) {
  const filter = filterOf(params, params.branches === "all" ? 'branch=~".*"' : "");
  const overview = await query("GetOverview", selection(filter), signal);
  if (
    params.branches === "all" ||
    /(^|[{,])\s*branch\s*[=!]/.test(filter.where) ||
    overview.run_count === 0
  )
    return overview;
  const cells = overview.cells.filter(({ watched }) => watched);
  return cells.length > 0
    ? { ...overview, cells }
    : askOverview({ ...params, branches: "all" }, signal);
}

/** @param {Page} page */
async function ask({ params, signal }) {
  const [overview, { regressions }] = await Promise.all([
    askOverview(params, signal),
    query("ListRegressions", { selector: params.where }, signal),
  ]);
  const broken = overview.cells.filter(isBroken);
  const names = [...broken, ...regressions].map(({ build }) => build);
  return { overview, regressions, known: await lookUpBuilds(names, signal) };
}

/**
 * @param {Awaited<ReturnType<typeof ask>>} answer
 * @param {Page["params"]} params
 */
function draw({ overview, regressions, known }, params) {
  const { cells } = overview;
  const totals = format.dotted(
    format.counted(overview.device_count, "device"),
    format.counted(overview.run_count, "run"),
    `${format.count(overview.failed_run_count)} failed`,
  );
  return [
    attention(cells, regressions, overview.odd_devices, known, params),
    cells.length > 0
      ? card(
          {
            title: "Latest builds",
            note: "Each against the build before it, worst first.",
            actions: h("span", { class: "muted totals" }, totals),
          },
          grid(cells, regressions, params),
        )
      : empty("No run matches."),
    warnings(overview.warnings),
  ];
}

/** @param {Page} page */
export async function showFleet(page) {
  const { root, params, signal } = page;
  const branches = menuField("Branches", "branches", params.branches ?? "", [
    ["", "Watched"],
    ["all", "All"],
  ]);
  const form = filterForm("", [whereField(params), branches, timeFields(params)]);
  root.append(heading("Fleet"), form);
  /** @type {HTMLElement | undefined} While the server is empty. It keeps what is typed. */
  let guide;
  const live = new Live(signal, {
    ask: () => ask(page),
    period: () => Boolean(form.hidden) && EMPTY_PERIOD_MS,
    draw(answer) {
      const filtered = params.where || params.since || params.until;
      const { run_count, odd_devices } = answer.overview;
      form.hidden = !filtered && run_count + odd_devices.length + answer.regressions.length === 0;
      if (!form.hidden) return draw(answer, params);
      return [empty("This server has no runs yet."), (guide ??= pushGuide(signal))];
    },
  });
  await live.loadInto(root, "the fleet");
}
