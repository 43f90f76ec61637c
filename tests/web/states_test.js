// An empty server, a lost one, and mistakes in an address.
import assert from "node:assert/strict";
import { test } from "node:test";
import { allowed, DUMP, emptyServer, fleet, open, region, rowsOf, visit } from "./fixtures.js";

test("an empty server says how to push", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "runs", { server });
  for (const view of ["runs", "regressions", "builds", "compare", "trend", "devices", ""]) {
    await visit(page, view, server);
    assert.equal(await page.locator(".empty").count(), 1, view);
  }
  assert.ok(
    (await region(page, "From a terminal").innerText()).includes(`${server.url}api/v1/push?`),
  );
});

test("the empty overview gives way to the first run", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "", { server });
  await server.push(DUMP, "--model", "first");
  await page.getByRole("link", { name: "first", exact: true }).waitFor();
  assert.equal(await page.locator(".drop").count(), 0);
});

test("new runs appear live, also after the server has restarted", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "runs?where=model=mlp", { server, allowed });
  const push = (model, build) => server.push(DUMP, "--model", model, "--build", build);
  await page.getByText("● Live").waitFor();
  await push("other", "a");
  await push("mlp", "b");
  await page.getByRole("cell", { name: "b", exact: true }).waitFor();
  await server.stop();
  await page.getByText("Connection lost").waitFor();
  await server.start();
  await push("mlp", "c");
  await page.getByRole("cell", { name: "c", exact: true }).waitFor();
  assert.deepEqual(
    (await rowsOf(page, "Runs")).map((row) => row.Build),
    ["c", "b"],
  );

  await server.stop();
  await page.getByRole("link", { name: "Trend" }).click();
  assert.match(await page.getByRole("alert").innerText(), /cannot be reached/);
  await server.start();
  await page.getByRole("button", { name: "Try again" }).click();
  await region(page, "mlp").waitFor();
});

test("a mistake in an address is explained", async (t) => {
  const page = await open(t, "nowhere", { allowed });
  assert.equal(await page.locator("h1").innerText(), "No such page");
  for (const [view, cause] of [
    ["runs?where=model==mlp", /bad selector at column 7/],
    ["?since=yesterdayish", /yesterdayish/],
    ["run?id=0123456789abcdef", /0123456789abcdef/],
    ["regression?id=77", /no regression 77/],
    ["build?name=77", /no build 77/],
    ["builds?skip=many", /skip/],
    ["device?name=type-a-9", /type-a-9/],
    ["compare?base=1&head=2&margin=wide", /must be a percentage/],
  ]) {
    await visit(page, view);
    assert.match(await page.getByRole("alert").innerText(), cause);
  }
});

test("a run that only failed says why", async (t) => {
  const { runs } = await fleet.api("ListRuns", { page_size: "1000" });
  const { id, context } = runs.find((run) => run.format === "failure");
  const page = await open(t, `run?id=${id}`);
  assert.ok((await page.getByRole("alert").innerText()).endsWith(context.outcome.reason));
  assert.equal(await region(page, "Timeline").count(), 0);
});

test("a page of another origin cannot push", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "", { server });
  const other = await page.context().newPage();
  const body = `<form method="post" enctype="text/plain" action="${server.url}api/v1/push"><button>Send</button></form>`;
  await other.route(`${fleet.url}other`, (route) =>
    route.fulfill({ contentType: "text/html", body }),
  );
  await other.goto(`${fleet.url}other`);
  const [response] = await Promise.all([
    other.waitForResponse(/push/),
    other.getByRole("button").click(),
  ]);
  assert.equal(response.status(), 403);
});
