// Each model's latest build on each device type, and the devices to look at.
import { sparkline } from "../charts/marks.js";
import { address } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { allOf, selectorOf, subjectSelector } from "../lib/selector.js";
import { filterForm, timeFields, whereField } from "../parts/filters.js";
import {
  aside,
  card,
  empty,
  failedRuns,
  figures,
  heading,
  inBatches,
  loadInto,
  warnings,
} from "../parts/layout.js";
import { table } from "../parts/table.js";
import { lookOf, verdictBadge, worstFirst } from "../parts/verdict.js";
import { reasonFor } from "./compare/cells.js";
import { buildsAddress } from "./compare/picker.js";
import { deviceColumn, problemsColumn, seenColumn } from "./devices.js";
import { pushGuide } from "./push.js";

/** @import { Page } from "../lib/address.js" */

const REFRESH_MS = 30_000;
const EMPTY_REFRESH_MS = 2000;
const MODELS_AT_ONCE = 20;
const TILES_AT_ONCE = 24;

/**
 * @param {v1.OverviewCell} cell
 * @param {Page["params"]} filter
 */
function latestChange(cell, filter) {
  const { build, previous_build, verdict, change } = cell;
  if (!previous_build && verdict !== "VERDICT_NO_DATA")
    return h("p", { class: "row" }, verdictBadge(verdict), aside(cell.finding));
  if (!previous_build) return aside(build ? `Build ${build} has none before it` : "No build label");
  return h(
    "a",
    { class: "row", href: buildsAddress(previous_build, build, filter) },
    verdictBadge(verdict),
    change && h("b", {}, format.change(change.change)),
    aside(format.dotted(`build ${build} against ${previous_build}`, reasonFor(cell))),
  );
}

/**
 * A step before the latest build, which the latest verdict does not show.
 * @param {v1.TrendSeries} trend
 * @param {Page["params"]} filter
 */
function earlierStep({ points, axis }, filter) {
  const at = points.findLastIndex((point) => point.step);
  const step = points[at]?.step;
  if (!step || at < 1 || at === points.length - 1 || axis !== "TREND_AXIS_BUILD") return false;
  const { tone, sign } = lookOf(step.verdict);
  return h(
    "a",
    { class: tone, href: buildsAddress(points[at - 1].build, points[at].build, filter) },
    `${sign} ${format.change(step.change)} at build ${points[at].build}`,
  );
}

/**
 * @param {v1.OverviewCell} cell
 * @param {Page["params"]} params
 */
function tile(cell, { where, since, until }) {
  const { trend } = cell;
  const own = subjectSelector(trend);
  const filter = { where: own === where ? own : allOf(where, own), since, until };
  const last = trend.points[trend.points.length - 1];
  const name = format.typeName(trend);
  const failed = failedRuns(last);
  const step = earlierStep(trend, filter);
  return h(
    "article",
    { class: `tile ${lookOf(cell.verdict).tone}`, "aria-label": name },
    h("div", { class: "row" }, h("h3", {}, name), aside(format.qualifiers(trend))),
    h(
      "a",
      { class: "latency", href: address("trend", filter), title: "Open the trend" },
      h("b", {}, format.quantity(last.latency, trend.unit)),
      trend.points.length > 1 && sparkline(trend.points),
    ),
    latestChange(cell, filter),
    (step || failed) &&
      h(
        "small",
        { class: "row" },
        step,
        failed &&
          h(
            "a",
            {
              href: address("runs", {
                ...filter,
                where: allOf(filter.where, selectorOf({ build: cell.build || undefined })),
              }),
            },
            failed,
          ),
      ),
  );
}

/**
 * A card for each model, those with the worst verdict first.
 * @param {v1.OverviewCell[]} cells
 * @param {Page["params"]} params
 */
function modelCards(cells, params) {
  /** @type {Map<string, v1.OverviewCell[]>} */
  const models = new Map(cells.toSorted(worstFirst).map(({ trend }) => [trend.model, []]));
  for (const cell of cells) models.get(cell.trend.model)?.push(cell);
  const list = h("div", { class: "models" });
  const more = inBatches(list, [...models], MODELS_AT_ONCE, ([model, own]) => {
    const tiles = h("div", { class: "tiles" });
    const runs = address("runs", { ...params, where: allOf(params.where, selectorOf({ model })) });
    const ordered = own.length > TILES_AT_ONCE ? own.toSorted(worstFirst) : own;
    const section = card(
      { title: format.modelName({ model }), actions: h("a", { href: runs }, "Runs") },
      tiles,
      inBatches(tiles, ordered, TILES_AT_ONCE, (cell) => tile(cell, params)),
    );
    // Models with few device types share a line.
    section.style.setProperty("--tiles", String(own.length));
    return section;
  });
  return [list, more];
}

/** @param {v1.Overview} overview */
function totals({ cells, odd_devices, device_count, run_count, failed_run_count }) {
  const regressed = cells.filter(({ verdict }) => lookOf(verdict).tone === "bad").length;
  const silent = odd_devices.filter((device) => device.silent).length;
  return h(
    "div",
    { class: "card" },
    figures([
      [
        "Broken or regressed",
        h("span", { class: regressed > 0 && "bad" }, format.count(regressed)),
        `of ${format.counted(cells.length, "latest build")}`,
      ],
      [
        "Devices to look at",
        format.count(odd_devices.length),
        format.dotted(`of ${format.count(device_count)}`, silent > 0 && `${silent} silent`),
      ],
      ["Runs", format.count(run_count)],
      [
        "Failed runs",
        format.count(failed_run_count),
        failed_run_count > 0 && format.percent(failed_run_count / run_count),
      ],
    ]),
  );
}

/**
 * @param {v1.Overview} overview
 * @param {Page["params"]} params
 */
function draw(overview, params) {
  if (overview.run_count === 0) return [empty("No run matches. ", overview.warnings.join(" "))];
  const odd = overview.odd_devices;
  return nodes(
    totals(overview),
    odd.length > 0 &&
      card(
        {
          title: "Devices to look at",
          actions: h("a", { href: address("devices", params) }, "All devices"),
        },
        table("Devices to look at", odd, [deviceColumn(params), problemsColumn, seenColumn], 5),
      ),
    modelCards(overview.cells, params),
    warnings(overview.warnings),
  );
}

/** @param {Page} page */
export async function showFleet(page) {
  const { root, params, signal } = page;
  const form = filterForm("", [whereField(params), timeFields(params)]);
  const content = h("div", { class: "stack" });
  const stale = h("span", { class: "bad", role: "status" });
  root.append(
    heading("Fleet", "The latest build of each model, on each device type.", stale),
    form,
  );
  let isNew = false;
  let timer = 0;

  async function update() {
    const overview = await query("GetOverview", selection(params), signal);
    const wasNew = isNew;
    isNew = overview.run_count === 0 && !params.where && !params.since && !params.until;
    form.hidden = isNew;
    if (!isNew) content.replaceChildren(...draw(overview, params));
    else if (!wasNew)
      content.replaceChildren(empty("This server has no runs yet."), pushGuide(signal));
    timer = setTimeout(refresh, isNew ? EMPTY_REFRESH_MS : REFRESH_MS);
    return content;
  }

  async function refresh() {
    try {
      // Drawing again would take the focus away from someone who is at work here.
      if (document.hidden || content.contains(document.activeElement))
        timer = setTimeout(refresh, EMPTY_REFRESH_MS);
      else await update();
      stale.textContent = "";
    } catch (error) {
      stale.textContent = `Not up to date. ${/** @type {Error} */ (error).message}`;
      if (!signal.aborted) timer = setTimeout(refresh, REFRESH_MS);
    }
  }

  signal.addEventListener("abort", () => clearTimeout(timer));
  await loadInto(root, "the fleet", signal, update);
}
