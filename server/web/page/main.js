// Shows the view that the address names.
import { currentAddress } from "./lib/address.js";
import { h } from "./lib/dom.js";
import { forgetAll } from "./lib/memory.js";
import { empty, heading } from "./parts/layout.js";
import { showBuild } from "./views/build.js";
import { showBuilds } from "./views/builds.js";
import { showCompare } from "./views/compare.js";
import { showDevice } from "./views/device.js";
import { showDevices } from "./views/devices.js";
import { showFleet } from "./views/fleet.js";
import { showPush } from "./views/push.js";
import { showRegression } from "./views/regression.js";
import { showRegressions } from "./views/regressions.js";
import { showRun } from "./views/run.js";
import { showRuns } from "./views/runs.js";
import { showTimelines } from "./views/timelines.js";
import { checkAccess, showToken } from "./views/token.js";
import { showTrend } from "./views/trend.js";

/** @import { Page } from "./lib/address.js" */

/** @type {Map<string, {show: (page: Page) => Promise<void>, tab: string}>} */
const VIEWS = new Map([
  ["", { show: showFleet, tab: "#/" }],
  ["regressions", { show: showRegressions, tab: "#/regressions" }],
  ["regression", { show: showRegression, tab: "#/regressions" }],
  ["builds", { show: showBuilds, tab: "#/builds" }],
  ["build", { show: showBuild, tab: "#/builds" }],
  ["compare", { show: showCompare, tab: "#/compare" }],
  ["timelines", { show: showTimelines, tab: "#/compare" }],
  ["trend", { show: showTrend, tab: "#/trend" }],
  ["devices", { show: showDevices, tab: "#/devices" }],
  ["device", { show: showDevice, tab: "#/devices" }],
  ["runs", { show: showRuns, tab: "#/runs" }],
  ["run", { show: showRun, tab: "#/runs" }],
  ["push", { show: showPush, tab: "#/runs" }],
  ["token", { show: showToken, tab: "" }],
]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let leaving = new AbortController();

/** @param {Page} page */
async function showUnknown({ root }) {
  root.append(
    heading("No such page"),
    empty("This address names no view. ", h("a", { href: "#/" }, "Go to the fleet.")),
  );
}

/** @returns {Page} An empty page, in place of the present one. */
function newPage() {
  leaving.abort();
  leaving = new AbortController();
  forgetAll();
  const root = h("div", { class: "view", tabindex: -1 });
  main.ariaBusy = "true";
  main.replaceChildren(root);
  scrollTo(0, 0);
  return { root, params: currentAddress().params, signal: leaving.signal };
}

async function route() {
  const { show, tab } = VIEWS.get(currentAddress().view) ?? { show: showUnknown, tab: "" };
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.getAttribute("href") === tab ? "page" : null;
  }

  const focused = document.activeElement?.id ?? "";
  let page = newPage();
  const access = checkAccess(page.signal);
  let shown = show(page);
  // Someone who has just sent a form stays in its field.
  if (!page.root.contains(document.activeElement))
    (document.getElementById(focused) ?? page.root).focus({ preventScroll: true });
  const refusal = await access;
  if (refusal && show !== showToken && !page.signal.aborted) {
    page = newPage();
    shown = showToken(page, refusal);
  }
  await shown;
  if (!page.signal.aborted) main.ariaBusy = "false";
}

addEventListener("hashchange", route);
// Signing out in one tab does so in all.
addEventListener("storage", ({ key }) => key === "token" && route());
await route();
