import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { promisify } from "node:util";
import { BIN, CORPUS, drawn, launchBrowser, ROOT, SAMPLES, Server } from "./harness.js";

export const SLOW_INSTRUCTION = 5;
export const DUMP = join(SAMPLES, "mlp_x10.etdp");
export const needsCorpus = {
  skip:
    !existsSync(CORPUS) &&
    process.env.CI !== "true" &&
    `no corpus at ${CORPUS}; set FLEETPROF_CORPUS`,
};

const browser = await launchBrowser();
export const fleet = await new Server().start();
export const files = await new Server().start(); // Takes single files, apart from the fleet.
export const farm = await new Server().start(); // Has every verdict; see farm.py.
after(() => Promise.all([browser.close(), fleet.remove(), files.remove(), farm.remove()]));

async function simulate(server, flags) {
  const slowed = { "slow-instruction": SLOW_INSTRUCTION, "slow-by": 1, "hot-device": "type-a-2" };
  await server.simulate({ models: 2, builds: 6, ...slowed, ...flags });
  const program = ["convnet.pte", "convnet.etrecord"].map((name) => join(SAMPLES, name));
  await server.run("fleetprof", "attach", ...program, "--where", "model=convnet");
}

await simulate(fleet, { "slow-from-build": 6, "failure-rate": 0.02 });
await simulate(farm, { "slow-from-build": 4 });
const filled = await promisify(execFile)(
  process.env.FLEETPROF_PYTHON ?? "/usr/bin/python3",
  [join(ROOT, "tests/web/farm.py"), farm.grpc, farm.folder],
  { env: { ...process.env, FLEETPROF_BIN: BIN, PYTHONPATH: join(ROOT, "tests/end_to_end") } },
);
/** The farm's last two builds on main, and its build on the branch "try". */
export const {
  builds: [, BASE, HEAD],
  change: CHANGE,
} = JSON.parse(filled.stdout);

/** For the console's word on a request that was refused or lost. */
export const allowed = /Failed to load resource/;

let launchCount = 0;

/** Pushes launches whose latency is about that many milliseconds, and gives the last run. */
export async function launch(server, labels, ms, count = 4) {
  let run;
  for (let i = 0; i < count; ++i) {
    const values = Array(3).fill(ms * (1 + (launchCount % 4) / 1000));
    const line = `FLEETPROF_METRIC ${JSON.stringify({ name: "latency", unit: "ms", values })}\n`;
    ({ run } = await server.api("push", { ...labels, launch_id: ++launchCount }, line));
  }
  return run;
}

const undoings = new WeakMap();

/** Like t.after, but last first, so that a page is closed before its server stops. */
function undoAfter(t, undo) {
  if (!undoings.has(t)) {
    undoings.set(t, []);
    t.after(async () => {
      const failures = [];
      for (const step of undoings.get(t)) await step().catch((error) => failures.push(error));
      if (failures.length > 0) throw failures[0];
    });
  }
  undoings.get(t).unshift(undo);
}

export async function emptyServer(t) {
  const server = await new Server().start();
  undoAfter(t, () => server.remove());
  return server;
}

/** Opens a view. The test fails on any console error that `allowed` does not match. With `clock`, it can skip time. */
export async function open(
  t,
  view,
  { server = fleet, allowed: expected = /^$/, clock, ...options } = {},
) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  if (clock) await page.clock.install();
  page.setDefaultTimeout(20_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !expected.test(message.text())) errors.push(message.text());
  });
  page.on(
    "request",
    (request) =>
      request
        .url()
        .replace(/^blob:/, "")
        .startsWith(server.url) || errors.push(request.url()),
  );
  undoAfter(t, async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await visit(page, view, server);
  return page;
}

export async function visit(page, view, server = fleet) {
  await page.goto(`${server.url}#/${view}`);
  await drawn(page);
}

export async function follow(link) {
  await link.click();
  await drawn(link.page());
}

/** Presses Tab until `target` has the focus, and then Enter. */
export async function followByKeys(target) {
  const page = target.page();
  for (let i = 0; !(await target.evaluate((own) => own === document.activeElement)); ++i) {
    assert.ok(i < 200, "Tab does not reach it");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await drawn(page);
}

export const link = (scope, name) => scope.getByRole("link", { name }).first();

export const paramsOf = (page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));

export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** A table's rows, each as its cells' text by column. */
export function rowsOf(page, name) {
  return page
    .getByRole("table", { name, exact: true })
    .evaluate((table) =>
      [...table.tBodies[0].rows].map((row) =>
        Object.fromEntries([...row.cells].map((cell) => [cell.dataset.title, cell.innerText])),
      ),
    );
}

export function figure(scope, name) {
  return scope.locator(`dt:text-is("${name}") + dd`).innerText();
}

/** Checks that the first figure in `text` is `value`, to the digits that it shows. */
export function assertShows(text, value) {
  const sizes = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, "%": 0.01, "°C": 1, B: 1, KiB: 1024 };
  const [, sign, digits, decimals = "", unit] =
    /(−?)([\d,]+(?:\.(\d+))?) ?([nµm]?s\b|%|°C|KiB|B)?/.exec(text);
  const size = sizes[unit] ?? 1;
  const shown = (sign ? -size : size) * Number(digits.replaceAll(",", ""));
  assert.ok(
    Math.abs(shown - value) <= 0.5001 * size * 10 ** -decimals.length,
    `"${text}" is not ${value}`,
  );
}
