// Views that keep themselves up to date.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  allowed,
  emptyServer,
  follow,
  launch,
  link,
  open,
  paramsOf,
  region,
  rowsOf,
} from "./fixtures.js";

const PERIOD_MS = 31_000;

/** Skips a period at a time until `target` is there. */
async function skipUntil(target) {
  for (let i = 0; !(await target.isVisible()); ++i) {
    assert.ok(i < 50, `${target} never came`);
    await target.page().clock.fastForward(PERIOD_MS);
    await target.page().waitForTimeout(100);
  }
}

test("the fleet refreshes after a click, and keeps the focus and the order", async (t) => {
  const server = await emptyServer(t);
  for (const model of ["b", "c"]) await launch(server, { model, build: 1 }, 10);
  const page = await open(t, "", { server, clock: true });
  const header = page.getByRole("button", { name: "Model" });
  await header.click();
  await header.click();
  await launch(server, { model: "a", build: 1 }, 10);
  await skipUntil(link(page.getByRole("table"), /^a$/));
  assert.deepEqual(
    (await rowsOf(page, "Latest builds")).map((row) => row.Model),
    ["c", "b", "a"],
  );
  assert.ok(await header.evaluate((own) => own === document.activeElement));
});

test("a server that hangs leaves data marked as old, until it is back", async (t) => {
  const server = await emptyServer(t);
  await launch(server, { model: "m", build: 1 }, 10);
  for (const view of ["", "runs"]) {
    const page = await open(t, view, { server, allowed, clock: true });
    server.freeze(true);
    await skipUntil(page.getByText("did not answer within 60 s"));
    assert.match(await page.getByRole("alert").innerText(), /Not up to date: this is as of .* UTC/);
    assert.equal(await page.locator(".stale table").count(), 1);
    assert.equal(await page.getByText("● Live").count(), 0);
    server.freeze(false);
    await skipUntil(page.locator("main:not(:has(.stale, [role=alert]))"));
  }
});

test("a run that arrives during a click takes nothing from it", async (t) => {
  const server = await emptyServer(t);
  const { id } = await launch(server, { model: "first" }, 10, 1);
  const page = await open(t, "runs", { server });
  await page.getByText("● Live").waitFor();
  await link(page, id.slice(0, 12)).hover();
  await page.mouse.down();
  const answered = page.waitForResponse(
    async (response) =>
      response.url().includes("ListRuns") && (await response.text()).includes("second"),
  );
  await launch(server, { model: "second" }, 10, 1);
  await answered;
  await page.waitForTimeout(300);
  await page.mouse.up();
  await region(page, "Metrics").waitFor();
  assert.equal(paramsOf(page).id, id);
});

test("an experiment's interval narrows as its pairs arrive", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "compare?base=old&head=new", { server });
  await page.getByText("● Live").waitFor();
  const widths = [];
  for (let pair = 1; pair <= 20; ++pair) {
    const labels = { model: "m", experiment: "e", launch_pair: pair };
    await launch(server, { ...labels, build: "old" }, 10, 1);
    await launch(server, { ...labels, build: "new" }, 11 + (pair % 3) / 10, 1);
    if (pair % 10 !== 0) continue;
    const text = await page.getByText(`after ${pair} pairs`).innerText();
    const [, low, high] = /\((.*)% to (.*)%\)/.exec(text);
    widths.push(high - low);
  }
  assert.ok(widths[1] < widths[0], widths.join());
  await page.getByText("As a table").click();
  assert.equal((await rowsOf(page, "Pairs")).length, 20);
});

test("a real experiment is offered, with its sides the right way round", async (t) => {
  const server = await emptyServer(t);
  const runner = (us) =>
    `t=$((${us} + $$ % 7)); echo 'FLEETPROF_METRIC {"name": "latency", "unit": "us", "values": ['$t,$t,$t']}'`;
  const sides = [
    "--base",
    runner(12_000),
    "--head",
    runner(10_000),
    "--base-build",
    "z",
    "--head-build",
    "a",
  ];
  await server.run("fleetprof", "experiment", ...sides, "--model", "m", "--server", server.grpc);
  const page = await open(t, "compare", { server });
  await follow(link(region(page, "Latest experiments"), "a against z"));
  assert.match(await region(page, "Pairs").innerText(), /Improved/);
});
