// Broken, regressed, missing and passing cases in each view, and the way to their cause.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertShows,
  BASE,
  CHANGE,
  DUMP,
  emptyServer,
  farm,
  figure,
  follow,
  launch,
  link,
  open,
  paramsOf,
  region,
  rowsOf,
  SLOW_INSTRUCTION,
  HEAD,
  visit,
} from "./fixtures.js";
import { drawn } from "./harness.js";

const server = farm;
const firstLine = (text) => text.split("\n")[0];
const wordOf = (text) => /[A-Za-z][\w ]*\w/.exec(text)[0];
const marksOf = (scope) => scope.locator(".items li").allInnerTexts();

test("the fleet has the worst first", async (t) => {
  const page = await open(t, "", { server });
  const rows = await rowsOf(page, "Latest builds");
  const shown = rows.map((row) => `${firstLine(row.Model)}: ${wordOf(row["type-b"])}`);
  assert.deepEqual(shown.slice(0, 8), [
    "crashing: Broken",
    "stillborn: Inconclusive",
    "wrong: Broken",
    "twin: Regressed",
    "talker: Regressed",
    "convnet: latency",
    "partial: Missing",
    "twin: Improved",
  ]);
  assert.ok(shown.includes("steady: Unchanged"));
  assert.match(rows[5]["type-b"], /still open/);
  const broken = await marksOf(region(page, "Broken builds"));
  assert.equal(broken.length, 3);
  assert.match(broken[0], /Broken\s+crashing on type-a and type-b.*Fuse the loops/s);
  assert.match(broken[1], /Always fails\s+stillborn/);

  await follow(link(page, "Missing"));
  assert.match(await page.locator(".verdict").innerText(), /No data/);
  await page.goBack();
  await drawn(page);
  await page.getByLabel("Branches").selectOption("all");
  await drawn(page);
  assert.equal((await rowsOf(page, "Latest builds")).length, rows.length + 1);
  await visit(page, `?where=build=${CHANGE}`, farm);
  assert.match((await rowsOf(page, "Latest builds"))[0].Model, /^steady\s+try$/);
});

test("a time range hides no open regression", async (t) => {
  const page = await open(t, "?where=model=convnet&until=2020-01-01", { server });
  assert.equal((await marksOf(region(page, "Open regressions"))).length, 2);
});

test("no filter changes a verdict or clears a device's problem", async (t) => {
  const where = "model=twin,backend=cpu";
  const { runs } = await farm.api("ListRuns", { "selection.selector": `${where},build=${HEAD}` });
  const page = await open(t, `?where=${where}&since=${runs.at(-1).receive_time}`, { server });
  assert.match((await rowsOf(page, "Latest builds"))[0]["type-a"], /Regressed/);
  await visit(page, "?where=device=type-a-2", farm);
  assert.match(await region(page, "Sick devices").innerText(), /Ran hot/);
});

test("20 models on 5 device types fit in two screens", async (t) => {
  const own = await emptyServer(t);
  const dump = Array.from({ length: 20 }, (_, i) => `model-${i}=${DUMP}`);
  await own.simulate({
    dump,
    builds: 2,
    "device-types": 5,
    devices: 1,
    launches: 3,
    "slow-from-build": 2,
    "slow-by": 5,
  });
  const page = await open(t, "", { server: own });
  assert.equal(await page.locator(".entry").count(), 100);
  assert.equal((await marksOf(region(page, "Open regressions"))).length, 3);
  const { y, height } = await page.getByRole("table").boundingBox();
  assert.ok(y + height <= 2 * page.viewportSize().height, `${y + height} pixels`);
  assert.ok(await page.locator(".scrolls").evaluate((box) => box.scrollWidth <= box.clientWidth));
});

test("a regression's build, operator and source line are two clicks from the fleet", async (t) => {
  const page = await open(t, "", { server, permissions: ["clipboard-read"] });
  await region(page, "Open regressions").getByRole("button", { name: "Show more" }).click();
  await follow(link(page, "convnet on type-b"));
  assert.equal(await figure(page, "First bad build"), "4\nUpdate the docs");
  const [{ Operator }] = await rowsOf(page, "Operators to blame");
  assert.match(Operator, /convolution.out\n.*block3.conv\nmodels\/convnet.py:12$/);
  assert.deepEqual(
    (await rowsOf(page, "Commits")).map((row) => row.Subject),
    ["Update the docs", "Pad the filter", "Add a test"],
  );
  assert.match((await marksOf(region(page, "Trend")))[0], /Regressed.*build 4/s);
  await page.getByRole("button", { name: "Copy" }).click();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(copied.startsWith(`fleetprof bisect --regression ${paramsOf(page).id} --prepare '`));

  await follow(link(page, /^Trend of/));
  assert.equal(paramsOf(page).instruction, String(SLOW_INSTRUCTION));
  const [{ size }] = (await farm.api("ListRegressions", { selector: "model=convnet" })).regressions;
  assert.ok(parseFloat(await page.locator(".items b").innerText()) > 300 * size.change);
  await page.goBack();
  await follow(link(page, /^native_call_convolution/));
  const [base, head] = await page.locator(".detail b").allInnerTexts();
  assert.ok(parseFloat(head) > 1.5 * parseFloat(base), `${base} and ${head}`);
  const windows = await page.locator(".window").allInnerTexts();
  assert.equal(parseFloat(windows[0]), parseFloat(windows[1]));
  const [left, right] = await Promise.all(
    ["Base", "Head"].map((side) => region(page, side).boundingBox()),
  );
  assert.ok(left.y === right.y && left.x < right.x);
});

test("regressions are listed worst first, and a broken one leads to its runs", async (t) => {
  const page = await open(t, "regressions?where=device_type=type-b", { server });
  assert.deepEqual(
    (await rowsOf(page, "Regressions")).map((row) => `${firstLine(row.Case)}: ${wordOf(row.Size)}`),
    [
      "crashing on type-b: Broken",
      "wrong on type-b: Broken",
      "twin on type-b: latency",
      "talker on type-b: decode_rate",
      "convnet on type-b: latency",
    ],
  );
  await follow(link(page, "wrong on type-b"));
  assert.match(await page.locator(".verdict.bad").innerText(), /Open: .* gave wrong outputs/);
  await follow(link(page, "Its runs"));
  assert.deepEqual(
    (await rowsOf(page, "Runs")).map((row) => /Wrong outputs/.test(row.Run)),
    [true, true, true, true],
  );
});

test("a regression is accepted with a reason, and the trend marks what is accepted", async (t) => {
  const own = await emptyServer(t);
  const policy = join(own.folder, "policy.toml");
  writeFileSync(
    policy,
    '[[accept]]\nwhere = "build=2"\nmetric = "latency"\nup_to = "30%"\nreason = "Larger input"\n',
  );
  await own.run("fleetprof", "admin", "policy", "set", policy);
  for (const [build, ms] of [
    [1, 10],
    [2, 12],
    [3, 12],
    [4, 18],
  ])
    await launch(own, { model: "m", build }, ms);
  const page = await open(t, "compare?base=1&head=2", { server: own });
  assert.match(
    (await rowsOf(page, "Every metric")).map((row) => row.Verdict).join(),
    /accepted: Larger input/,
  );
  await page.getByText("Its text").click();
  await region(page, "Policy").getByText("[[accept]]").waitFor();

  await visit(page, "regression?id=1", own);
  await page.getByRole("button", { name: "Accept" }).click();
  assert.equal((await own.api("ListRegressions")).regressions.length, 1);
  await page.getByLabel("Reason").fill("A <better> model");
  await page.keyboard.press("Enter");
  await page.getByText("Accepted because").waitFor();
  await drawn(page);
  const accepted = (await marksOf(page)).filter((mark) => mark.includes("Accepted"));
  assert.match(accepted.join(), /build 4.*A <better> model.*build 2.*Larger input/s);
  await visit(page, "", own);
  await page.getByText("No broken builds, open regressions or sick devices.").waitFor();
  await visit(page, "regressions?state=all", own);
  assert.match((await rowsOf(page, "Regressions"))[0].State, /Accepted\s+A <better> model/);
});

test("builds are listed by branch, and each is set against its baseline", async (t) => {
  const page = await open(t, "builds", { server });
  await page.getByLabel("Branch", { exact: true }).selectOption("main");
  await region(page, "Branch main").getByText("ancestry").waitFor();
  await drawn(page);
  assert.deepEqual(
    (await rowsOf(page, "Builds")).map((row) => [
      row.Build.split("\n")[1],
      wordOf(row["Against its baseline"]),
    ]),
    [
      ["Fuse the loops", "Broken"],
      ["Tidy up", "Unchanged"],
      ["Start", "No data"],
    ],
  );
  await visit(page, `build?name=${CHANGE.slice(0, 7)}&where=model=steady,device_type=type-a`, farm);
  assert.equal(await figure(page, "Commit"), CHANGE);
  assert.match(
    await page.locator(".verdict").innerText(),
    RegExp(`Regressed.* against build ${HEAD.slice(0, 8)},`),
  );
  assert.deepEqual(
    (await rowsOf(page, "Commits")).map((row) => row.Subject),
    ["Try a larger tile"],
  );
});

test("a comparison has every case and metric, worst first and sortable", async (t) => {
  const page = await open(
    t,
    `compare?base=${BASE}&head=${HEAD}&where=branch=main,device_type=type-b`,
    { server },
  );
  assert.match(await page.locator(".verdict.bad").innerText(), /Broken/);
  assert.doesNotMatch(await page.locator("main").innerText(), /[\da-f]{40}/);
  assert.match(await page.locator(".sides").innerText(), /Tidy up.*Fuse the loops/s);
  const rows = await rowsOf(page, "Cases");
  assert.deepEqual(
    rows.map((row) => `${row.Case.split(" ")[0]}: ${wordOf(row.Verdict)}`),
    [
      "crashing: Broken",
      "wrong: Broken",
      "stillborn: Inconclusive",
      "twin: Regressed",
      "talker: Regressed",
      "partial: Missing",
      "twin: Improved",
      "steady: Unchanged",
    ],
  );
  assert.equal(rows[1]["Failed launches"], "Head 4 of 4, 4 with wrong outputs\nBase 0 of 4");
  assert.deepEqual([rows[4].Metric, rows[4].Head], ["decode_rate", "16.03/s"]);
  await region(page, "Cases").getByRole("button", { name: "Change" }).click();
  const changes = (await rowsOf(page, "Cases")).map((row) => firstLine(row.Change));
  assert.deepEqual(changes.slice(0, 5), ["+50.0%", "−20.0%", "+0.0%", "+0.0%", "−50.0%"]);

  const more = region(page, "Every metric").getByRole("button", { name: "Show more" });
  while (await more.isVisible()) await more.click();
  const fields = {
    base: `build=${BASE}`,
    head: `build=${HEAD}`,
    "selection.selector": paramsOf(page).where,
  };
  const { cells } = await farm.api("Compare", fields);
  assert.deepEqual(
    (await rowsOf(page, "Every metric")).map((row) => firstLine(row.Metric)).sort(),
    cells.flatMap(({ metrics }) => metrics.map(({ name }) => name)).sort(),
  );
  await follow(link(region(page, "Cases"), "twin on type-b"));
  assert.equal(paramsOf(page).where, "branch=main,device_type=type-b,model=twin,backend=cpu");
  assert.equal(await page.getByRole("application").count(), 1);
});

test("trends keep backends and branches apart, mark failures, and follow any metric", async (t) => {
  const page = await open(t, "trend?where=device_type=type-a,model=~steady|twin|crashing", {
    server,
  });
  const cards = await page.locator("section .heading > :first-child").allInnerTexts();
  const names = cards.map((text) => text.replace(/ on type-a\s+latency · events \w+/, ""));
  assert.deepEqual(names.slice(0, 2), ["crashing · branch main", "twin · cpu · branch main"]);
  assert.deepEqual(names.slice(2).sort(), [
    "steady · branch main",
    "steady · branch try",
    "twin · npu · branch main",
  ]);
  assert.match(
    (await marksOf(region(page, "crashing on type-a")))[0],
    /Failed.*Fuse the loops\s+4 launches failed/s,
  );
  const ticks = await page
    .locator(".plot canvas")
    .first()
    .evaluate(async (canvas) => {
      const texts = [];
      canvas.getContext("2d").fillText = (text) => texts.push(text);
      dispatchEvent(new Event("themechange"));
      await new Promise(requestAnimationFrame);
      return texts;
    });
  assert.ok(ticks.includes(HEAD.slice(0, 8)) && ticks.includes("✕"), ticks.join());
  await follow(link(region(page, "twin on type-a").first(), "Compare"));
  assert.match(paramsOf(page).where, /backend=cpu,branch=main$/);
  assert.equal((await rowsOf(page, "Cases")).length, 1);

  await visit(page, "trend?where=model=twin,backend=cpu,device_type=type-a", farm);
  await page.getByLabel("Metric").selectOption("first_inference");
  await page.getByRole("application", { name: "First_inference" }).press("End");
  const { series } = await farm.api("GetTrend", {
    "selection.selector": paramsOf(page).where,
    metric: "first_inference",
  });
  assertShows(
    (await page.locator(".readout").innerText()).split("·")[1],
    series[0].points[2].latency,
  );
});

test("every build of a long trend, and of a long list, is reached", async (t) => {
  const own = await emptyServer(t);
  await own.simulate({
    dump: `m=${DUMP}`,
    builds: 205,
    "device-types": 1,
    devices: 1,
    launches: 1,
  });
  const page = await open(t, "trend", { server: own });
  await page.getByText("Builds 176 to 205 of 205").waitFor();
  await visit(page, "trend?where=model=m", own);
  await page.getByText("Builds 6 to 205 of 205 · Builds are ordered by build time.").waitFor();
  await follow(link(page, "Earlier"));
  await page.getByRole("application").press("Home");
  assert.match(await page.locator(".readout").innerText(), /^Build 1 /);
  await follow(link(page, "Later"));
  assert.equal(paramsOf(page).skip, undefined);

  await visit(page, "builds?skip=180", own);
  await follow(link(page, "Older"));
  assert.deepEqual(
    (await rowsOf(page, "Builds")).map((row) => row.Build),
    ["5", "4", "3", "2", "1"],
  );
  await visit(page, "runs", own);
  await follow(link(page, "Older"));
  const second = await rowsOf(page, "Runs");
  await follow(link(page, "Older"));
  await follow(link(page, "Newer"));
  assert.deepEqual(await rowsOf(page, "Runs"), second);
  await page.getByLabel("Run id").fill(second[3].Run);
  await follow(page.getByRole("button", { name: "Find" }));
  assert.ok((await figure(page, "Run id")).startsWith(second[3].Run));
});

test("devices are shown as they are now, and can be retired", async (t) => {
  const own = await emptyServer(t);
  for (let build = 1; build <= 6; ++build) {
    const ms = { a: 10, b: 10, c: 10, slowed: build < 6 ? 10 : 13, mended: build < 6 ? 13 : 10 };
    for (const device in ms)
      await launch(own, { model: "m", device_type: "t", device, build }, ms[device], 5);
  }
  const page = await open(t, "devices", { server: own });
  const troubled = async () =>
    (await rowsOf(page, `${await page.locator("tbody tr").count()} devices`))
      .filter((row) => row.Problems !== "None")
      .map((row) => firstLine(row.Device));
  assert.deepEqual(await troubled(), ["slowed"]);
  await visit(page, "devices?where=device=slowed", own);
  assert.match((await rowsOf(page, "1 device"))[0].Problems, /slower than its peers/);

  await page.waitForTimeout(2000);
  await visit(page, "devices?where=model=m&since=1s&silent=1", own);
  assert.equal((await troubled()).length, 5);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Retire mended" }).click();
  await region(page, "4 devices").waitFor();
  await visit(page, "device?name=mended", own);
  await page.getByText("It is retired").waitFor();
});

test("a time is typed as it is shown, in any zone", async (t) => {
  const page = await open(t, "runs", { server, timezoneId: "Asia/Tokyo" });
  const [{ Received }] = await rowsOf(page, "Runs");
  const [{ receive_time }] = (await farm.api("ListRuns")).runs;
  assert.equal(Received, `${receive_time.slice(0, 19).replace("T", " ")} UTC`);
  await page.getByLabel("Received").selectOption("other");
  await page.getByLabel("From (UTC)").fill(Received);
  await follow(page.getByRole("button", { name: "Apply" }));
  assert.deepEqual(
    [...new Set((await rowsOf(page, "Runs")).map((row) => row.Received))],
    [Received],
  );
});
