import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { CORPUS, drawn, launchBrowser, SAMPLES, Server } from "./harness.js";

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
after(() => Promise.all([browser.close(), fleet.remove(), files.remove()]));

await fleet.simulate({
  models: 2,
  builds: 6,
  "slow-from-build": 6,
  "slow-instruction": SLOW_INSTRUCTION,
  "slow-by": 1,
  "hot-device": "type-a-2",
  "failure-rate": 0.02,
});
await fleet.run(
  "fleetprof",
  "attach",
  join(SAMPLES, "convnet.pte"),
  join(SAMPLES, "convnet.etrecord"),
  "--where",
  "model=convnet",
);

export async function emptyServer(t) {
  const server = await new Server().start();
  t.after(() => server.remove());
  return server;
}

/** Opens a view. The test fails on any console error that `allowed` does not match. */
export async function open(t, view, { server = fleet, allowed = /^$/, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !allowed.test(message.text())) errors.push(message.text());
  });
  page.on(
    "request",
    (request) => request.url().startsWith(server.url) || errors.push(request.url()),
  );
  t.after(async () => {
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
