// What needs a person: broken builds, open regressions and sick devices.
import { address, filterOf } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { selectorOf } from "../../lib/selector.js";
import { compareAddress, recordOf } from "../../parts/builds.js";
import { aside, card, inBatches } from "../../parts/layout.js";
import { isRecordOf, regressionAddress, sizeBadge, worstRecords } from "../../parts/records.js";
import { onlyFails, verdictBadge } from "../../parts/verdict.js";
import { deviceLink, problemsOf } from "../devices.js";

/**
 * @import { Page } from "../../lib/address.js"
 * @import { Child } from "../../lib/dom.js"
 * @import { BuildName, Known } from "../../parts/builds.js"
 */

const AT_ONCE = 3;

/** @param {v1.OverviewCell} cell */
export const isBroken = ({ verdict, trend }) => verdict === "VERDICT_BROKEN" || onlyFails(trend);

/**
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => Child} draw
 * @param {string} all The address of the whole list.
 */
function listCard(title, items, draw, all) {
  const list = h("ul", { class: "items" });
  const more = inBatches(list, items, AT_ONCE, (item) => h("li", {}, draw(item)), title);
  const actions = h("a", { href: all, "aria-label": `All ${title.toLowerCase()}` }, "All");
  return card(
    { title, count: items.length, actions },
    items.length > 0 ? [list, more] : aside("None"),
  );
}

/**
 * @param {Known} known
 * @param {BuildName} name
 */
const buildWords = (known, name) =>
  format.dotted(
    name.build && `build ${format.shortened(name.build)}`,
    recordOf(known, name)?.subject,
    name.branch && `branch ${name.branch}`,
  );

/**
 * @param {v1.OverviewCell[]} cells Of one model in one build.
 * @param {Known} known
 * @param {Page["params"]} params
 */
function brokenItem(cells, known, { where }) {
  const [{ trend, build, previous_build, verdict, finding }] = cells;
  const { model, branch } = trend;
  const types = [...new Set(cells.map((cell) => format.typeName(cell.trend)))];
  const filter = filterOf({ where }, selectorOf({ model, branch }));
  const href = compareAddress(previous_build, build, filter);
  const name = `${format.modelName(trend)} on ${types.length > 2 ? `${types.length} device types` : types.join(" and ")}`;
  return [
    h(
      "div",
      { class: "row" },
      verdictBadge("VERDICT_BROKEN", verdict === "VERDICT_BROKEN" ? undefined : "Always fails"),
      h("a", { href: build ? href : address("runs", filter) }, name),
    ),
    aside(format.dotted(finding, buildWords(known, { build, branch }))),
  ];
}

/**
 * @param {v1.Regression} record
 * @param {Known} known
 */
function regressionItem(record, known) {
  const link = h("a", { href: regressionAddress(record) }, format.subjectName(record));
  return [
    h("div", { class: "row" }, sizeBadge(record), link),
    aside(format.dotted(record.backend, record.operator_name, buildWords(known, record))),
  ];
}

/**
 * @param {v1.OverviewCell[]} cells
 * @param {v1.Regression[]} regressions The open ones.
 * @param {v1.DeviceStatus[]} devices Those with problems.
 * @param {Known} known
 * @param {Page["params"]} params
 */
export function attention(cells, regressions, devices, known, params) {
  const broken = cells.filter(isBroken);
  if (broken.length + regressions.length + devices.length === 0) {
    return h("p", { class: "notice plain" }, "No broken builds, open regressions or sick devices.");
  }
  const builds = Map.groupBy(broken, ({ trend, build }) =>
    JSON.stringify([trend.model, trend.branch, build]),
  );
  // A broken build is listed once, though it also has a record.
  const others = regressions.filter(
    (record) =>
      record.metric !== "failures" || !broken.some(({ trend }) => isRecordOf(record, trend)),
  );
  return h(
    "div",
    { class: "columns thirds" },
    listCard(
      "Broken builds",
      [...builds.values()].sort((a, b) => b.length - a.length),
      (own) => brokenItem(own, known, params),
      address("builds"),
    ),
    listCard(
      "Open regressions",
      worstRecords(others),
      (record) => regressionItem(record, known),
      address("regressions", { where: params.where }),
    ),
    listCard(
      "Sick devices",
      devices,
      (device) => [deviceLink(device, params), h("small", {}, problemsOf(device))],
      address("devices", filterOf(params)),
    ),
  );
}
