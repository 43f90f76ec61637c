// Shows the view that the address names.
import { currentAddress } from "./lib/address.js";
import { h } from "./lib/dom.js";
import { empty, heading } from "./parts/layout.js";
import { showCompare } from "./views/compare.js";
import { showDevice } from "./views/device.js";
import { showDevices } from "./views/devices.js";
import { showFleet } from "./views/fleet.js";
import { showPush } from "./views/push.js";
import { showRun } from "./views/run.js";
import { showRuns } from "./views/runs.js";
import { showTrend } from "./views/trend.js";

/** @import { Page } from "./lib/address.js" */

/** @type {Map<string, {show: (page: Page) => Promise<void>, tab: string}>} */
const VIEWS = new Map([
  ["", { show: showFleet, tab: "#/" }],
  ["runs", { show: showRuns, tab: "#/runs" }],
  ["run", { show: showRun, tab: "#/runs" }],
  ["push", { show: showPush, tab: "#/runs" }],
  ["compare", { show: showCompare, tab: "#/compare" }],
  ["trend", { show: showTrend, tab: "#/trend" }],
  ["devices", { show: showDevices, tab: "#/devices" }],
  ["device", { show: showDevice, tab: "#/devices" }],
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

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { view, params } = currentAddress();
  const { show, tab } = VIEWS.get(view) ?? { show: showUnknown, tab: "" };
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.getAttribute("href") === tab ? "page" : null;
  }

  const focused = document.activeElement?.id ?? "";
  const root = h("div", { class: "view", tabindex: -1 });
  main.ariaBusy = "true";
  main.replaceChildren(root);
  scrollTo(0, 0);
  const shown = show({ root, params, signal });
  // Someone who has just sent a form stays in its field.
  (document.getElementById(focused) ?? root).focus({ preventScroll: true });
  await shown;
  if (!signal.aborted) main.ariaBusy = "false";
}

addEventListener("hashchange", route);
await route();
