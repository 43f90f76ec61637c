// The view of one run, for each kind of file.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertShows,
  DUMP,
  figure,
  files as server,
  needsCorpus,
  open,
  paramsOf,
  region,
  rowsOf,
  visit,
} from "./fixtures.js";
import { CORPUS, drawn, SAMPLES } from "./harness.js";

const ETRECORD = join(SAMPLES, "convnet.etrecord");

async function openRun(t, file, ...attachments) {
  const id = await server.push(file, ...attachments.flatMap((path) => ["--attach", path]));
  return {
    page: await open(t, `run?id=${id}`, { server }),
    report: await server.api("GetRun", { id }),
  };
}

/** The text that the timeline paints in its next frame. */
async function paintedText(page) {
  return page.locator(".timeline canvas").evaluate((canvas) => {
    const texts = [];
    canvas.getContext("2d").fillText = (text) => texts.push(text);
    dispatchEvent(new Event("themechange"));
    return texts;
  });
}

test("operators are named, sorted and searched", async (t) => {
  const { page, report } = await openRun(
    t,
    ...["convnet_x10.etdp", "convnet.pte", "convnet.etrecord"].map((name) => join(SAMPLES, name)),
  );
  const { latency, operators, events } = report.groups[1];
  assertShows(await figure(page, "Median"), latency.p50);
  assert.match(
    await page.getByRole("list", { name: "Warnings" }).innerText(),
    /no clock was declared/,
  );
  const rows = await rowsOf(page, "Operators");
  assert.equal(rows.length, operators.length);
  operators.forEach((op, i) => {
    const { source, shapes } = events[op.event];
    assertShows(rows[i].Total, op.total);
    assert.ok(rows[i].Module.includes(source));
    assert.equal(rows[i].Shapes.trim(), shapes.join(" "));
  });
  await page.getByLabel("Search operators").fill("CONV block");
  await page.getByRole("button", { name: "Instruction" }).click();
  assert.deepEqual(
    (await rowsOf(page, "Operators")).map((row) => row.Instruction),
    ["8", "7", "6", "5", "3", "2", "1", "0"],
  );
  await page.getByLabel("Group").selectOption("0");
  assertShows(await figure(page, "Time"), report.groups[0].latency.p50);
});

test("the timeline zooms, pans and selects, and its address keeps the place", async (t) => {
  const { page, report } = await openRun(t, join(SAMPLES, "mobilenet_v2_xnnpack_x10.etdp"));
  const texts = await paintedText(page);
  assert.ok(texts.includes("host") && texts.includes("XnnpackBackend"), texts.join());
  const canvas = page.locator(".timeline canvas");
  const place = async (action) => {
    const before = page.url();
    await action();
    await page.waitForURL((url) => url.href !== before);
    const { from, to } = paramsOf(page);
    return { from: Number(from), length: to - from };
  };
  const zoomed = await place(() => canvas.press("+"));
  const { x, y, width } = await canvas.boundingBox();
  const dragged = await place(async () => {
    await page.mouse.move(x + 300, y + 10);
    await page.mouse.down();
    await page.mouse.move(x + 200, y + 10);
    await page.mouse.up();
  });
  assert.ok(Math.abs(dragged.from - zoomed.from - (100 / width) * zoomed.length) < 3);
  await page.keyboard.down("Control");
  const wheeled = await place(() => page.mouse.wheel(0, -120));
  await page.keyboard.up("Control");
  assert.ok(Math.abs(wheeled.length * 2 - zoomed.length) < 5);
  await page.reload();
  await drawn(page);
  assertShows(await page.locator(".window").innerText(), wheeled.length);

  const selected = page.getByRole("status", { name: "Selected event" });
  await canvas.press("0");
  await canvas.click({ position: { x: 50, y: 58 } });
  assertShows(await selected.locator("b").innerText(), report.groups[0].latency.p50);
  await canvas.press("n");
  assertShows(await selected.locator("b").innerText(), report.groups[1].blocks[0].duration);
  await canvas.press("ArrowDown");
  assert.match(await selected.innerText(), /^DELEGATE_CALL/);
  await region(page, "Latency").getByRole("application").press("End");
  await page.keyboard.press("Enter");
  assertShows(await selected.locator("b").innerText(), report.groups[1].blocks[9].duration);
});

test("the address gives back the view after each step", async (t) => {
  const { page } = await openRun(t, join(SAMPLES, "convnet_x10.etdp"), ETRECORD);
  const canvas = page.locator(".timeline canvas");
  const state = () =>
    Promise.all([
      page.getByLabel("Group").inputValue(),
      page.locator(".detail, .window, tr[aria-current]").allInnerTexts(),
      page.getByRole("table", { name: "Operators" }).locator("tr").count(),
    ]);
  const pick = (at) => region(page, "Operators").locator("button.link").nth(at).click();
  const steps = {
    search: () => page.getByLabel("Search operators").fill("block"),
    "an operator just after a zoom": () => canvas.press("+").then(() => pick(1)),
    "an inference": async () => {
      await region(page, "Latency").getByRole("application").press("End");
      await page.keyboard.press("Enter");
    },
    "an event": () => canvas.press("ArrowDown"),
    "another operator": () => pick(2),
    "another group and back": async () => {
      await page.getByLabel("Group").selectOption("0");
      await page.getByLabel("Group").selectOption("1");
    },
  };
  for (const [name, step] of Object.entries(steps)) {
    const before = await state();
    await step();
    await page.waitForTimeout(400); // The address follows once the timeline rests.
    const shown = await state();
    assert.notDeepEqual(shown, before, name);
    await page.reload();
    await drawn(page);
    assert.deepEqual(await state(), shown, name);
  }
});

test("an operator is shown on its own thread", async (t) => {
  const trace = [10, 500].flatMap((dur, tid) => [
    { ph: "M", name: "thread_name", pid: 1, tid, args: { name: `worker ${tid}` } },
    { ph: "X", name: "copy", pid: 1, tid, ts: 0, dur },
  ]);
  const { run } = await server.api("push", {}, JSON.stringify(trace));
  const page = await open(t, `run?id=${run.id}`, { server });
  const rows = await rowsOf(page, "Operators");
  assert.equal(rows.length, 2);
  for (const [at, row] of rows.entries()) {
    await page.getByRole("button", { name: "copy" }).nth(at).click();
    await page.reload();
    await drawn(page);
    assert.equal(await page.locator(".detail b").innerText(), row.Median);
    assert.ok((await page.locator(".detail").innerText()).includes(row.Thread));
  }
});

test("a run that is shorter than the other side's is drawn on the same scale", async (t) => {
  const [base, head] = await Promise.all(
    [1000, 3000].map(async (dur) => {
      const trace = [{ ph: "X", name: "short or long", pid: 1, tid: 1, ts: 0, dur }];
      return (await server.api("push", {}, JSON.stringify(trace))).run.id;
    }),
  );
  const page = await open(t, `timelines?base=${base}&head=${head}`, { server });
  assert.deepEqual(await page.locator(".window").allInnerTexts(), [
    "3.00 ms of 1.00 ms",
    "3.00 ms of 3.00 ms",
  ]);
});

test("a source line stays whole, and an extract is called one", async (t) => {
  const { page } = await openRun(t, join(SAMPLES, "convnet_x10.etdp"), ETRECORD);
  for (const width of [360, 700, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    const lines = await page
      .locator(".source bdi")
      .evaluateAll((all) => all.map((one) => one.getClientRects().length));
    assert.deepEqual([...new Set(lines)], [1]);
  }
  await page.getByText("Download", { exact: true }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Extract of convnet.etrecord" }).click(),
  ]);
  assert.equal(download.suggestedFilename(), "extract-of-convnet.etrecord");
});

test("a run downloads, and is handed to Perfetto", async (t) => {
  const { page, report } = await openRun(t, DUMP);
  await page.getByText("Download", { exact: true }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Original" }).click(),
  ]);
  assert.equal(download.suggestedFilename(), "mlp_x10.etdp");
  assert.deepEqual(readFileSync(await download.path()), readFileSync(DUMP));

  // The browser is given this page in Perfetto's place, and makes no connection.
  const standIn = `<body><script>onmessage = ({ data, source }) => data === "PING" ? source.postMessage("PONG", "*")
    : document.body.append(Object.assign(document.createElement("pre"), { textContent: new TextDecoder().decode(data.perfetto.buffer) }))</script>`;
  await page
    .context()
    .route("https://ui.perfetto.dev/**", (route) =>
      route.fulfill({ contentType: "text/html", body: standIn }),
    );
  const [tab] = await Promise.all([
    page.waitForEvent("popup"),
    page.getByRole("button", { name: "Open in Perfetto" }).click(),
  ]);
  assert.deepEqual(
    JSON.parse(await tab.locator("pre").textContent()),
    await server.api("ExportRun", { id: report.run.id, format: "chrome" }),
  );
});

test("HTML in labels and event names is shown as text", async (t) => {
  const html = `<img src=x onerror="alert(1)"><b>&amp;\\ #?,'`;
  const name = `<script>alert(2)</script>`;
  const labels = { model: html, device: html, device_type: html, branch: html };
  for (const build of [1, 2]) {
    for (const launch of [1, 2, 3, 4]) {
      const trace = [{ ph: "X", name, pid: 1, tid: 1, ts: 0, dur: 1000 * build + launch }];
      await server.api("push", { ...labels, build: html + build }, JSON.stringify(trace));
    }
  }
  const page = await open(t, "?branches=all", { server });
  const expectText = async (text) => {
    await drawn(page);
    assert.ok((await page.locator("main").innerText()).includes(text), page.url());
    assert.equal(
      await page.locator("main :is(img, script), main [role=alert]").count(),
      0,
      page.url(),
    );
  };
  await expectText(html);
  await page.getByRole("link", { name: /Regressed/ }).click();
  await expectText(name);
  await page.getByRole("link", { name, exact: true }).click();
  await expectText(html);
  await page.getByRole("link", { name: "Open the head’s run" }).click();
  await expectText(html);
  assert.equal(
    await page.getByRole("status", { name: "Selected event" }).locator("strong").innerText(),
    name,
  );
  await page.getByRole("link", { name: "Device", exact: true }).click();
  await expectText(`Device ${html}`);
  await page.getByRole("link", { name: "Its runs" }).click();
  await expectText(html);
  assert.equal((await rowsOf(page, "Runs")).length, 8);
  for (const view of [
    "trend",
    "devices",
    "compare?where=branch=~.*",
    "builds",
    `build?${new URLSearchParams({ name: html + 2 })}`,
  ]) {
    await visit(page, view, server);
    await expectText(html);
  }
});

test("the page's policy lets no text become markup", async (t) => {
  const page = await open(t, "push", { server, allowed: /TrustedHTML/ });
  await assert.rejects(
    page.evaluate(() => document.write("<b>")),
    /TrustedHTML/,
  );
});

test("allocations are listed", needsCorpus, async (t) => {
  const { page, report } = await openRun(t, join(CORPUS, "etdump/mlp_allocations_x3.etdp"));
  const [row] = await rowsOf(page, "Allocations");
  assert.equal(row.Allocator, report.allocators[0].name);
  assertShows(row.Total, report.allocators[0].total_bytes);
});

test("wrong outputs are announced and listed", needsCorpus, async (t) => {
  const paths = [
    "etdump/mlp_debug_outputs_indexed.etdp",
    "etdump/mlp_debug_outputs_indexed.debug.bin",
    "bundled/mlp_wrong.bpte",
  ];
  const { page, report } = await openRun(t, ...paths.map((path) => join(CORPUS, path)));
  assert.match(await page.getByRole("alert").innerText(), /Its outputs are wrong/);
  const failures = async () =>
    (await rowsOf(page, "Checked values")).map((row) => row.Result.includes("Failed"));
  assert.deepEqual(await failures(), [false, false, true, false]);
  await page.getByLabel("Check against another run").fill(report.run.id);
  await page.keyboard.press("Enter");
  assert.deepEqual(await failures(), [false, false, false, false]);
});

test("an NPU's counters have tracks of their own, in cycles", needsCorpus, async (t) => {
  const { page, report } = await openRun(t, join(CORPUS, "ethos-u/recorder/u85-mixed.bin"));
  assertShows(await figure(page, "NPU cycles"), report.npu.cycles);
  assert.match(await page.locator(".window").innerText(), /cycles$/);
  const texts = await paintedText(page);
  assert.ok(
    report.counters.filter(({ name }) => texts.some((text) => text.startsWith(`${name} (`)))
      .length >= 4,
    texts.join(),
  );
});

test("a simulator's activity is drawn when it happened", needsCorpus, async (t) => {
  const { page, report } = await openRun(t, join(CORPUS, "ethos-u/overlay/regor-kws.trace.gz"));
  assert.ok((await paintedText(page)).includes("MAC: mac_active"));
  const { traceEvents } = await server.api("ExportRun", { id: report.run.id, format: "chrome" });
  const active = traceEvents.filter(({ name }) => name === "mac_active");
  assert.ok(active.length > 1 && active.every(({ ph }) => ph === "X"));
  assert.equal(new Set(active.map(({ ts }) => ts)).size, active.length);
});

test("recorded calls keep their numbers exact", needsCorpus, async (t) => {
  const { page, report } = await openRun(t, join(CORPUS, "iree/numeric-types"));
  const { calls } = await server.api("ListCalls", { id: report.run.id });
  const rows = await rowsOf(page, "Recorded calls");
  assert.deepEqual(
    rows.map((row) => row.Function),
    calls.map((call) => call.function),
  );
  assert.match(rows[1].Arguments, /i64 9007199254740993/);
  const floats = calls
    .flatMap(({ args, results }) => [...args, ...results])
    .filter((value) => value.element_type === "f32" && value.values.length > 0);
  const shown = await page
    .locator('.value:has(> .code:text("f32")) > .muted:not(:empty)')
    .allInnerTexts();
  assert.ok(floats.length > 0);
  floats.forEach(({ values }, i) =>
    assert.equal(Math.fround(shown[i].split(",")[0]), Number(values[0])),
  );
});
