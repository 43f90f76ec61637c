// How long each view takes to paint over a large store, and the frames of a large
// timeline while it is dragged.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { selectorOf } from "../../server/web/page/lib/selector.js";
import { drawn, launchBrowser, Server } from "../../tests/web/harness.js";

/** @import { Page } from "playwright-core" */

const USAGE = `bench/web/run [--runs 100000 | --data FOLDER | --url URL]
  --runs  fills a new store with about this many simulated runs
  --data  serves that store, and adds a few small runs to it
  --url   asks a server that is running and needs no token, and adds them there`;
const FLEET = { models: 2, "device-types": 5, devices: 20, launches: 5, "hot-device": "type-a-2" };
const RUNS_IN_A_BUILD = 1000;
const TARGET_MS = 1000;
const LOADS = 5;
const INFERENCES = 1000;
const OPERATORS = 150;
const DRAG_FRAMES = 120;

/**
 * Prints a row for scripts/bench.
 * @param {string} name
 * @param {number} ours Milliseconds.
 * @param {number | null} target
 */
function report(name, ours, target) {
  console.log(
    JSON.stringify({
      name: `web: ${name}`,
      ours,
      unit: "ms",
      goal: "at most",
      target,
      baseline_name: "",
      baseline: 0,
    }),
  );
}

/**
 * Milliseconds from entering an address in a blank tab until its view is painted, and until
 * the parts that come later are too.
 * @param {Page} page
 * @param {string} url
 */
async function timeToDraw(page, url) {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  const times = await drawn(page);
  if (
    (await page
      .locator("main [role=alert], .view > .stack > .empty, .view > .stack > .stack > .empty")
      .count()) > 0
  ) {
    throw new Error(`${url} shows: ${await page.locator("main").innerText()}`);
  }
  return times;
}

/**
 * An address of each view, about the latest builds that the store has.
 * @param {Server} server
 */
async function viewsOf(server) {
  /** @type {v1.Overview} */
  const { cells, run_count } = await server.api("GetOverview");
  const cell = cells.find(
    ({ previous_build, trend }) => previous_build && trend.points.at(-1)?.run_id,
  );
  if (!cell) throw new Error("the store has no case with two builds");
  const { model, device_type, branch, points } = cell.trend;
  const [before, latest] = points.filter(({ run_id }) => run_id).slice(-2);
  const { run } = await server.api("GetRun", { id: latest.run_id });
  const [record] = (await server.api("ListRegressions", { all: "true" })).regressions;
  if (!record) console.error("the store has no regression, so the view of one is not timed");
  const sides = { base: cell.previous_build, head: cell.build };
  const where = selectorOf({ model, device_type, branch });
  /** @type {[name: string, view: string, params?: Record<string, string>][]} */
  const views = [
    ["fleet", ""],
    ["fleet since the latest build", "", { since: latest.time }],
    ["regressions", "regressions", { state: "all" }],
    ["builds", "builds"],
    ["build", "build", { name: cell.build, branch: branch ?? "" }],
    ["choice of builds", "compare"],
    ["compare", "compare", sides],
    ["compare of one case", "compare", { ...sides, where }],
    ["timelines", "timelines", { base: before.run_id, head: latest.run_id }],
    ["trend", "trend"],
    ["trend of one case", "trend", { where }],
    ["devices", "devices"],
    ["device", "device", { name: run.labels.device }],
    ["runs", "runs"],
    ["runs of one case", "runs", { where }],
    ["run", "run", { id: run.id }],
  ];
  if (record) views.splice(3, 0, ["regression", "regression", { id: record.id }]);
  return { views, runs: `${run_count.toLocaleString("en-US")} runs`, like: run };
}

/**
 * @param {Page} page
 * @param {Server} server
 */
async function measureViews(page, server) {
  // The server may have much to catch up on, which it does once.
  const start = performance.now();
  const { views, runs, like } = await viewsOf(server);
  report(`first answers, ${runs}`, performance.now() - start, null);
  const payload = await (await fetch(`${server.url}api/v1/DownloadRun?id=${like.id}`)).blob();
  const median = (/** @type {number[]} */ times) => times.sort((a, b) => a - b)[LOADS >> 1];
  for (const [name, view, params] of views) {
    const loads = [];
    for (let i = 0; i < LOADS; ++i) {
      // A store that is in use has changed since the last look.
      await server.api(
        "push",
        { ...like.labels, time_unit: "ns", launch_id: crypto.randomUUID() },
        payload,
      );
      loads.push(await timeToDraw(page, `${server.url}#/${view}?${new URLSearchParams(params)}`));
    }
    const [painted, whole] = [
      median(loads.map((load) => load.painted)),
      median(loads.map((load) => load.whole)),
    ];
    report(`${name}, ${runs}`, painted, TARGET_MS);
    if (whole > 1.2 * painted) report(`${name}, with what comes later`, whole, null);
  }
}

/** A Chrome trace of inferences, their operators, and a kernel in each of those. */
function largeTrace() {
  const events = [];
  let now = 0;
  /** @type {(name: string, ts: number, dur: number) => object} */
  const span = (name, ts, dur) => ({ ph: "X", name, pid: 1, tid: 1, ts, dur });
  for (let inference = 0; inference < INFERENCES; ++inference) {
    const start = now;
    for (let op = 0; op < OPERATORS; ++op) {
      const length = 5 + ((op * 37 + inference * 11) % 90);
      events.push(
        span(`operator ${op}`, now + 1, length),
        span(`kernel ${op % 20}`, now + 2, length - 2),
      );
      now += length + 1;
    }
    events.push(span("inference", start, ++now - start));
  }
  return JSON.stringify(events);
}

/**
 * Drags the timeline to and fro, a step in each frame, and gives the longest time
 * between frames.
 * @param {Page} page
 */
async function longestFrame(page) {
  const canvas = page.locator(".timeline canvas");
  await canvas.hover();
  await page.mouse.down();
  const longest = await canvas.evaluate(async (target, frames) => {
    const frame = () => new Promise(requestAnimationFrame).then(() => performance.now());
    const { left, width } = target.getBoundingClientRect();
    let [last, most] = [await frame(), 0];
    for (let i = 0; i < frames; ++i) {
      const clientX = left + width * (0.5 + 0.1 * Math.sin(i / 9));
      target.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX }));
      const now = await frame();
      [last, most] = [now, Math.max(most, now - last)];
    }
    return most;
  }, DRAG_FRAMES);
  await page.mouse.up();
  return longest;
}

/**
 * @param {Page} page
 * @param {Server} server
 */
async function measureTimeline(page, server) {
  const { run } = await server.api("push", { inference_span: "inference" }, largeTrace());
  const events = `${run.event_count.toLocaleString("en-US")} events`;
  report(
    `run view with its timeline, ${events}`,
    (await timeToDraw(page, `${server.url}#/run?id=${run.id}`)).whole,
    null,
  );
  let longest = 0;
  for (const presses of [1, 5, 5, 5]) {
    for (let i = 0; i < presses; ++i) await page.locator(".timeline canvas").press("+");
    await page.waitForTimeout(500);
    const before = page.url();
    longest = Math.max(longest, await longestFrame(page));
    // The address follows the timeline, which shows that it did move.
    await page.waitForURL((url) => url.href !== before);
  }
  report(`longest frame while panning, ${events}`, longest, 50);
}

const { values: flags } = parseArgs({
  options: {
    runs: { type: "string", default: "100000" },
    data: { type: "string" },
    url: { type: "string" },
    help: { type: "boolean" },
  },
});
const builds = Math.round(Number(flags.runs) / RUNS_IN_A_BUILD);
if (flags.help || !(builds >= 2) || (flags.data && flags.url)) {
  console.error(USAGE);
  process.exit(2);
}

const server = new Server();
const browser = await launchBrowser();
try {
  if (flags.data) server.data = resolve(flags.data);
  if (flags.url) server.http = new URL(flags.url).host;
  else await server.start();
  const isNew = !flags.data && !flags.url;
  if (isNew) await server.simulate({ ...FLEET, builds, "slow-from-build": builds, "slow-by": 1 });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await measureViews(page, server);
  if (isNew) await measureTimeline(page, server);
} finally {
  await browser.close();
  await server.remove();
}
