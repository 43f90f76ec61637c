// The views over many runs, against the API's own answers.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertShows,
  figure,
  fleet,
  follow,
  link,
  open,
  region,
  rowsOf,
  SLOW_INSTRUCTION,
  visit,
} from "./fixtures.js";
import { drawn } from "./harness.js";

test("the overview leads to the regressed operator and its timeline", async (t) => {
  const page = await open(t, "");
  const overview = await fleet.api("GetOverview");
  const [, runs, failed] = (await page.locator(".totals").innerText()).split("·");
  assertShows(runs, overview.run_count);
  assertShows(failed, overview.failed_run_count);
  assert.equal(overview.cells.length, 4);
  const rows = await rowsOf(page, "Latest builds");
  for (const { trend, change, verdict } of overview.cells) {
    const entry = rows.find((row) => row.Model.startsWith(trend.model))[trend.device_type];
    if (verdict === "VERDICT_REGRESSED") assertShows(entry, change.change);
    assertShows(entry.match(/[\d.]+ [µm]s/)[0], trend.points.at(-1).latency);
  }
  assert.match(await region(page, "Sick devices").innerText(), /type-a-2\s+type-a\s+Ran hot/);

  await follow(link(page.locator('[data-title="type-b"]'), /Regressed/));
  const answer = await fleet.api("Compare", {
    base: "build=5",
    head: "build=6",
    "selection.selector": "model=convnet,device_type=type-b",
  });
  const [cell] = answer.cells;
  assert.equal(await page.locator(".verdict p").innerText(), answer.summary);
  const [interval] = await rowsOf(page, "Cases");
  const [change, low, high] = interval.Change.split(/\n| to /);
  assertShows(change, cell.latency.change);
  assertShows(low, cell.latency.low);
  assertShows(high, cell.latency.high);
  assertShows(interval.Base, cell.latency.base);
  assertShows(interval.Head, cell.latency.head);
  assert.equal(await page.locator(".strip.base circle").count(), cell.base.launch_count);
  assert.equal(await page.locator(".strip.head circle").count(), cell.head.launch_count);
  const [blamed] = await rowsOf(page, "Operators to blame");
  assert.match(blamed.Operator, new RegExp(`instruction ${SLOW_INSTRUCTION} · block3.conv`));
  assertShows(blamed["Time added"], answer.operators[0].time_added);

  await follow(link(region(page, "Operators to blame"), /convolution/));
  await follow(link(page, "Open the head’s run"));
  const { run, groups } = await fleet.api("GetRun", { id: /id=(\w+)/.exec(page.url())[1] });
  assert.equal(run.labels.build, "6");
  const op = groups
    .at(-1)
    .operators.find(({ instruction_id }) => instruction_id === SLOW_INSTRUCTION);
  assertShows(await page.locator('tr[aria-current] [data-title="Median"]').innerText(), op.p50);
  assertShows(await page.locator('tr[aria-current] [data-title="Share"]').innerText(), op.share);
  const selected = page.getByRole("status", { name: "Selected event" });
  assert.match(
    await selected.innerText(),
    new RegExp(`^${op.name} .*instruction ${SLOW_INSTRUCTION} · block3.conv`),
  );
  const stream = await (await fetch(`${fleet.url}api/v1/StreamEvents?id=${run.id}`)).text();
  const times = stream
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).events)
    .filter((event) => event.name === op.name && event.instruction_id === SLOW_INSTRUCTION)
    .map((event) => event.value)
    .sort((a, b) => a - b);
  assertShows(await selected.locator("b").innerText(), times[times.length / 2]);
  assert.ok((await page.locator(".timeline").boundingBox()).y < page.viewportSize().height);
});

test("builds are picked, and the selector completed, by keyboard", async (t) => {
  const page = await open(t, "compare");
  assert.deepEqual(
    (await rowsOf(page, "Latest builds")).map((row) => row.Model),
    ["convnet", "mlp"],
  );
  const take = async (offer, presses = 1) => {
    await page.getByRole("listbox").getByRole("option", { name: offer, exact: true }).waitFor();
    for (let i = 0; i < presses; ++i) await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
  };
  await page.getByLabel("Base", { exact: true }).press("ArrowDown");
  await take("5", 2);
  await page.keyboard.press("Tab");
  await page.keyboard.type("build=6");
  await page.keyboard.press("Tab");
  await page.keyboard.type("mod");
  await take("model");
  await take("mlp", 2);
  await page.keyboard.press("Enter");
  await drawn(page);
  assert.match(page.url(), /#\/compare\?base=5&head=build=6&where=model=mlp$/);
  const fields = { base: "build=5", head: "build=6", "selection.selector": "model=mlp" };
  const { summary } = await fleet.api("Compare", fields);
  assert.equal(await page.locator(".verdict p").innerText(), summary);
  assert.equal(await page.evaluate(() => document.activeElement.name), "where");

  await visit(page, "compare?base=5&head=6&where=model=convnet&margin=50%25");
  assert.match(await page.locator(".verdict").innerText(), /Unchanged.*a margin of 50%/);
  await visit(page, "compare?base=5&head=nothing");
  assert.match(await page.locator(".verdict").innerText(), /No data/);
});

test("runs come in pages, within a time range", async (t) => {
  const where = "model=mlp,build=~1|2";
  const page = await open(t, `runs?where=${where}`);
  const { runs } = await fleet.api("ListRuns", { "selection.selector": where });
  const first = await rowsOf(page, "Runs");
  await follow(page.getByRole("link", { name: "Older" }));
  const shown = [...first, ...(await rowsOf(page, "Runs"))];
  assert.deepEqual(
    shown.map((row) => row.Run.slice(0, 12)),
    runs.map(({ id }) => id.slice(0, 12)),
  );
  runs.forEach((run, i) => {
    if (run.failure_count > 0) assert.match(shown[i].Run, /Failed/);
    else
      assertShows(
        shown[i].Latency,
        run.latencies.find(({ phase }) => phase === "PHASE_STEADY").p50,
      );
  });
  assert.match(
    await page.getByRole("navigation", { name: "Pages" }).innerText(),
    RegExp(`${runs.length} runs`),
  );
  await page.getByLabel("Received").selectOption("other");
  await page.getByLabel("Until").fill("2020-01-01");
  await follow(page.getByRole("button", { name: "Apply" }));
  assert.match(await page.locator(".empty").innerText(), /No run matches/);
});

test("the trend marks the step, and links to its comparison", async (t) => {
  const where = "model=convnet,device_type=type-b";
  const page = await open(t, `trend?where=${where}`);
  const [{ points }] = (await fleet.api("GetTrend", { "selection.selector": where })).series;
  assertShows(await page.locator(".items b").innerText(), points[5].step.change);
  await page.getByRole("application").press("End");
  assertShows((await page.locator(".readout").innerText()).split("·")[1], points[5].latency);
  await page.getByText("As a table").click();
  await page.getByRole("table").waitFor();
  (await rowsOf(page, "Points"))
    .reverse()
    .forEach((row, i) => assertShows(row.Median, points[i].latency));
  await follow(link(page.locator(".items"), "Compare"));
  assert.match(await page.locator(".verdict").innerText(), /Regressed/);

  await visit(page, `trend?where=${where}&operator=block3.conv`);
  const [own] = (
    await fleet.api("GetTrend", { "selection.selector": where, operator_name: "block3.conv" })
  ).series;
  assertShows(await page.locator(".items b").innerText(), own.points[5].step.change);
});

test("a hot device is shown against its peers", async (t) => {
  const page = await open(t, "devices");
  await follow(page.getByRole("link", { name: "type-a-2" }));
  const { devices, launches } = await fleet.api("ListDevices", { device: "type-a-2" });
  const hot = devices.find(({ device }) => device === "type-a-2");
  assertShows(await figure(page, "Against peers"), hot.slowdown);
  assertShows(await figure(page, "Temperature"), hot.temperature_celsius);
  assert.equal((await rowsOf(page, "Among its peers")).length, 3);
  await page.getByLabel("Model").selectOption({ index: 1 });
  await drawn(page);
  const chart = region(page, "Temperature").getByRole("application");
  await chart.press("End");
  await chart.press("Enter");
  assert.ok(page.url().endsWith(launches.findLast(({ model }) => model === "mlp").run_id));
});

test("the timeline follows the theme", async (t) => {
  const page = await open(t, "", { colorScheme: "dark" });
  const { runs } = await fleet.api("ListRuns", { "selection.selector": "model=convnet" });
  const { id } = runs.find((run) => run.failure_count === 0);
  await visit(page, `run?id=${id}`);
  const brightness = () =>
    page
      .locator(".timeline canvas")
      .evaluate((canvas) => canvas.getContext("2d").getImageData(2, 2, 1, 1).data[0]);
  assert.ok((await brightness()) < 64);
  await page.getByLabel("Theme").selectOption("light");
  assert.equal(await brightness(), 255);
  await page.reload();
  await drawn(page);
  assert.equal(await brightness(), 255);
});
