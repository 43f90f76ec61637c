// How long each view takes to draw over a large store, and the frames of a large
// timeline while it is dragged.
import { drawn, launchBrowser, Server } from "../../tests/web/harness.js";

/** @import { Page } from "playwright-core" */

const FLEET = {
  models: 2,
  builds: 100,
  "device-types": 5,
  devices: 20,
  launches: 5,
  "slow-from-build": 100,
  "hot-device": "type-a-2",
};
const DUMP = "examples/samples/mlp_x10.etdp";
const LOADS = 5;
const INFERENCES = 1000;
const OPERATORS = 150;
const DRAG_FRAMES = 120;

/**
 * Prints a row for scripts/bench.
 * @param {string} name
 * @param {number} ours Milliseconds.
 * @param {number} target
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
 * Milliseconds from entering an address in a blank tab until its view is painted.
 * @param {Page} page
 * @param {string} url
 */
async function timeToDraw(page, url) {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  await drawn(page);
  const elapsed = await page.evaluate(() => performance.now());
  if ((await page.locator("main [role=alert], main .stack > .empty:visible").count()) > 0) {
    throw new Error(`${url} shows: ${await page.locator("main").innerText()}`);
  }
  return elapsed;
}

/**
 * @param {Page} page
 * @param {Server} server
 */
async function measureViews(page, server) {
  const [{ id }] = (await server.api("ListRuns", { page_size: "1" })).runs;
  const views = {
    fleet: "",
    "fleet, last day": "?since=24h",
    runs: "runs",
    run: `run?id=${id}`,
    compare: "compare?base=99&head=100",
    trend: "trend",
    devices: "devices",
    device: "device?name=type-a-2",
  };
  // The server has 100,000 runs to catch up on, which it does once.
  report("first view after all runs came at once", await timeToDraw(page, server.url), 0);
  for (const [name, view] of Object.entries(views)) {
    const times = [];
    for (let i = 0; i < LOADS; ++i) {
      // A store that is in use has changed since the last look.
      await server.push(DUMP, "--label", `before=${name} ${i}`);
      times.push(await timeToDraw(page, `${server.url}#/${view}`));
    }
    report(`${name} view, 100,000 runs`, times.sort((a, b) => a - b)[LOADS >> 1], 1000);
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
    await timeToDraw(page, `${server.url}#/run?id=${run.id}`),
    0,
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

const server = await new Server().start();
const browser = await launchBrowser();
try {
  await server.simulate(FLEET);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await measureViews(page, server);
  await measureTimeline(page, server);
} finally {
  await browser.close();
  await server.remove();
}
