// Every view by keyboard, at a phone's width, in both themes, and under axe-core.
import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { BASE, farm, followByKeys, HEAD, link, open, region, rowsOf, visit } from "./fixtures.js";

async function runOf(selector) {
  return (await farm.api("ListRuns", { "selection.selector": selector })).runs[0].id;
}

const [good, slow, crashed, wrong] = await Promise.all(
  ["model=convnet,build=3", "model=convnet", "model=crashing", "model=wrong"].map(runOf),
);
const { regressions } = await farm.api("ListRegressions");
const recordOf = (model) => regressions.find((record) => record.model === model).id;

const VIEWS = [
  "",
  "regressions",
  `regression?id=${recordOf("convnet")}`,
  `regression?id=${recordOf("crashing")}`,
  "builds",
  `build?name=${HEAD}`,
  "compare",
  "compare?base=3&head=4",
  `timelines?base=${good}&head=${slow}&operator=native_call_convolution.out&instruction=5`,
  "trend?where=device_type=type-b",
  "trend?by=time&where=model=convnet",
  "devices",
  "device?name=type-a-2",
  `runs?where=model=~crashing|wrong|steady,device_type=type-b,build=${HEAD}`,
  `run?id=${slow}`,
  `run?id=${crashed}`,
  `run?id=${wrong}`,
  "push",
  "token",
];

/** What is coloured as good or bad, and has no word or sign to say so. */
function colouredOnly(page) {
  return page
    .locator("main :is(.bad, .good, .warn):not([aria-hidden], [aria-hidden] *)")
    .evaluateAll((all) =>
      all.filter((one) => !/\p{L}/u.test(one.textContent) && !one.role).map((one) => one.className),
    );
}

for (const [width, colorScheme] of [
  [1280, "light"],
  [360, "dark"],
]) {
  test(`every view fits ${width} pixels, and passes axe-core in the ${colorScheme} theme`, async (t) => {
    const page = await open(t, "", { server: farm, viewport: { width, height: 800 }, colorScheme });
    await page.evaluate(axe.source);
    for (const view of VIEWS) {
      await visit(page, view, farm);
      await t.test(view.slice(0, 30) || "fleet", async () => {
        const tooWide = await page
          .locator("html, .scrolls")
          .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length);
        assert.equal(tooWide, 0);
        assert.equal(await page.getByText("Could not load").count(), 0);
        assert.deepEqual(await colouredOnly(page), []);
        const { violations } = await page.evaluate(() =>
          window.axe.run({ resultTypes: ["violations"] }),
        );
        const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        assert.deepEqual(
          serious.map(({ id, nodes: [node] }) => `${id}: ${node.html} ${node.failureSummary}`),
          [],
        );
      });
    }
  });
}

test("the keyboard alone leads through every view, at a phone's width", async (t) => {
  const page = await open(t, "", { server: farm, viewport: { width: 360, height: 700 } });
  const step = async (target, title) => {
    await followByKeys(target);
    assert.match(await page.locator("h1").innerText(), title);
  };
  const main = page.locator("main");
  const tab = (name) => link(page.getByRole("navigation", { name: "Views" }), name);
  const verdict = () => page.locator(".verdict").innerText();

  for (const [name, expected] of [
    ["crashing on", /Broken/],
    ["Regressed", /Regressed/],
    ["Missing", /No data/],
    ["Unchanged", /Unchanged/],
  ]) {
    await step(link(main, name), /^Compare/);
    assert.match(await verdict(), expected);
    await visit(page, "", farm);
  }
  await step(tab("Regressions"), /^Regressions/);
  await followByKeys(main.getByRole("button", { name: "Case" }));
  assert.match((await rowsOf(page, "Regressions"))[0].Case, /^convnet/);
  await step(link(main, "convnet on type-a"), /^Regression \d/);
  await step(link(main, /^native_call/), /in the base and the head$/);
  await step(link(main, "Open the head’s run"), /^convnet on/);
  await step(link(main, /^Device$/), /^Device type-a/);
  await step(link(main, "Its runs"), /^Runs/);
  await step(link(main, "Push a run"), /^Push/);
  await step(tab("Builds"), /^Builds/);
  await step(link(main, BASE.slice(0, 8)), /^Build \w{8}$/);
  assert.match(await verdict(), /Unchanged/);
  await step(link(region(page, "Cases"), "crashing on type-a"), /^Trend/);
  await page.getByRole("application").press("End");
  await step(page.getByRole("application"), /^Runs/);
  await step(link(page.getByRole("table"), /^\w{12}$/), /^crashing/);
  assert.match(await page.getByRole("alert").innerText(), /SIGSEGV/);
  await visit(page, "devices", farm);
  await step(link(main, "type-a-2"), /^Device type-a-2/);
});
