// A server with tokens.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  allowed,
  DUMP,
  emptyServer,
  follow,
  launch,
  link,
  open,
  region,
  visit,
} from "./fixtures.js";

async function makeToken(server, role) {
  const flags = ["--role", role, "--data", server.data, "--format", "json"];
  return JSON.parse(await server.run("fleetprof", "admin", "token", "create", role, ...flags))
    .secret;
}

async function signIn(page, secret) {
  await page.getByLabel("Token", { exact: true }).fill(secret);
  await page.keyboard.press("Enter");
}

const titled = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();

test("a token that cannot read is told so, and one that pushes and reads does both", async (t) => {
  const server = await emptyServer(t);
  const [pusher, both] = [await makeToken(server, "push"), await makeToken(server, "push,read")];
  const page = await open(t, "push", { server, allowed });
  await titled(page, "Sign in");
  for (const [secret, cause] of [
    ["ключ", /plain characters/],
    ["wrong", /token/],
    [pusher, /has the role push, and this needs read/],
  ]) {
    await signIn(page, secret);
    await page.getByRole("alert").getByText(cause).last().waitFor();
  }
  await signIn(page, both);
  await titled(page, "Push a run");
  await page.locator(".drop input").setInputFiles(DUMP);
  await region(page, "Timeline").getByRole("application").waitFor();
  await page.getByText("Download", { exact: true }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    link(page, "Original").click(),
  ]);
  assert.deepEqual(readFileSync(await download.path()), readFileSync(DUMP));

  const other = await page.context().newPage();
  await visit(other, "runs", server);
  await other.getByText("● Live").waitFor();
  await page.getByRole("button", { name: "Sign out" }).click();
  await Promise.all([titled(page, "Sign in"), titled(other, "Sign in")]);
  assert.equal(await page.evaluate(() => localStorage.length), 0);

  await signIn(page, both);
  await region(page, "Operators").waitFor();
  await server.run("fleetprof", "admin", "token", "revoke", "push,read", "--data", server.data);
  await page.reload();
  await titled(page, "This token cannot read");
  assert.match(await page.getByRole("alert").innerText(), /revoked/);
});

test("an action that needs more offers another token, and comes back", async (t) => {
  const server = await emptyServer(t);
  for (const build of [1, 2]) await launch(server, { model: "m", build }, 10 * build);
  const [reader, admin] = [await makeToken(server, "read"), await makeToken(server, "admin")];
  const page = await open(t, "regression?id=1", { server, allowed });
  const accept = async (secret) => {
    await signIn(page, secret);
    await page.getByLabel("Reason").fill("Meant");
    await page.keyboard.press("Enter");
  };
  await accept(reader);
  assert.match(await page.getByRole("alert").innerText(), /needs admin/);
  await follow(link(page, "Use another token"));
  await accept(admin);
  await page.getByText("Accepted because").waitFor();
  await link(page.getByRole("banner"), "admin").waitFor();
});
