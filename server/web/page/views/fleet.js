// What needs a person, and then each model's latest build on each device type.
import { address } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { lookUpBuilds } from "../parts/builds.js";
import { filterForm, menuField, timeFields, whereField } from "../parts/filters.js";
import { card, empty, heading, warnings } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import { lookOf } from "../parts/verdict.js";
import { attention, isBroken } from "./fleet/attention.js";
import { grid } from "./fleet/grid.js";
import { pushGuide } from "./push.js";

/** @import { Page } from "../lib/address.js" */

const EMPTY_PERIOD_MS = 2000;

/** @param {Page} page */
async function ask({ params, signal }) {
  const [overview, { regressions }] = await Promise.all([
    query("GetOverview", selection(params), signal),
    query("ListRegressions", { selector: params.where }, signal),
  ]);
  const broken = overview.cells.filter(isBroken);
  const names = [...broken, ...regressions].map(({ build }) => build);
  return { overview, regressions, known: await lookUpBuilds(names, signal) };
}

/**
 * A pull request's branch is no news to the farm's owner, unless it is asked for.
 * @param {v1.OverviewCell[]} cells
 * @param {Page["params"]} params
 */
function onBranches(cells, params) {
  const watched = cells.filter((cell) => cell.watched);
  if (params.branches === "all" || watched.length === 0 || watched.length === cells.length)
    return { shown: cells };
  const others = cells.filter((cell) => !cell.watched);
  const bad = others.filter(({ verdict }) => lookOf(verdict).tone === "bad").length;
  const note = h(
    "p",
    { class: "muted" },
    `Not shown: ${format.counted(others.length, "case")} on branches that the policy does not watch`,
    bad > 0 ? `, ${format.count(bad)} broken or regressed. ` : ". ",
    h("a", { href: address("", { ...params, branches: "all" }) }, "Show all branches"),
  );
  return { shown: watched, note };
}

/**
 * @param {Awaited<ReturnType<typeof ask>>} answer
 * @param {Page["params"]} params
 */
function draw({ overview, regressions, known }, params) {
  const { shown, note } = onBranches(overview.cells, params);
  const totals = format.dotted(
    format.counted(overview.device_count, "device"),
    format.counted(overview.run_count, "run"),
    `${format.count(overview.failed_run_count)} failed`,
  );
  return [
    attention(shown, regressions, overview.odd_devices, known, params),
    shown.length > 0
      ? card(
          {
            title: "Latest builds",
            note: "Each against the build before it, worst first.",
            actions: h("span", { class: "muted totals" }, totals),
          },
          grid(shown, regressions, params),
          note,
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
