// Files and folders that are dropped on the page, or chosen in it.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { allowed, DUMP, emptyServer, open, region } from "./fixtures.js";
import { SAMPLES } from "./harness.js";

/** As from the desktop, so that a folder is one. */
async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const { x, y } = await page.locator(".drop").boundingBox();
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: x + 9, y: y + 9, data });
  }
}

test("a dump is dropped with its sidecar and its ETRecord", async (t) => {
  const server = await emptyServer(t);
  const page = await open(t, "", { server, allowed });
  const [record, dump] = ["convnet.etrecord", "convnet_x10.etdp"].map((name) =>
    join(SAMPLES, name),
  );
  await drop(page, record);
  assert.match(await page.getByRole("alert").innerText(), /must come with its dump/);
  const sidecar = join(server.folder, "convnet_x10.etdp.fleetprof.json");
  writeFileSync(sidecar, '{"model": "named", "build": "1"}');
  await page.getByLabel("Build").fill("2");
  await drop(page, dump, sidecar, record);
  await region(page, "Operators").getByText("models/convnet.py:12").first().waitFor();
  const { runs } = await server.api("ListRuns");
  assert.deepEqual(
    runs.map((run) => run.labels),
    [{ model: "named", build: "2" }],
  );
});

test("a folder is dropped, or chosen, and a bad file stops no other", async (t) => {
  const server = await emptyServer(t);
  const folder = join(server.folder, "day");
  mkdirSync(join(folder, "deep"), { recursive: true });
  writeFileSync(join(folder, "notes.txt"), "not a profile");
  // A browser lists a folder 100 entries at a time.
  for (let i = 0; i < 60; ++i) {
    copyFileSync(DUMP, join(folder, `deep/${i}.etdp`));
    writeFileSync(join(folder, `deep/${i}.etdp.fleetprof.json`), `{"build": "${i}"}`);
  }
  const page = await open(t, "push", { server });
  await drop(page, folder);
  assert.match(await page.getByRole("alert").innerText(), /Could not push day\/notes.txt\n+\w/);
  assert.equal((await server.api("CountRuns")).run_count, 60);
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose a folder" }).click();
  await (await chooser).setFiles(folder);
  await page.getByText("day/deep/59.etdp was stored already").waitFor();
});
