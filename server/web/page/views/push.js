// How to push a run, and a place to drop one.
import { address, go } from "../lib/address.js";
import { apiUrl, pushFiles } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import { chosen, droppedFiles } from "../lib/files.js";
import { counted } from "../lib/format.js";
import { attempt } from "../parts/actions.js";
import { textField, valuesOf } from "../parts/filters.js";
import { button, card, failure, heading, warnings } from "../parts/layout.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Chosen } from "../lib/files.js"
 */

/** @param {v1.PushResult} result */
function drawResult({ path, run_id, duplicate, warnings: notes, error }) {
  if (error) return failure(`Could not push ${path}`, error);
  return h(
    "p",
    {},
    h("a", { href: address("run", { id: run_id }) }, path),
    duplicate ? " was stored already. " : " is stored. ",
    notes.join("; "),
  );
}

/**
 * Says how each run fared. One alone is opened, if there is nothing else to say.
 * @param {Promise<Chosen[]> | Chosen[]} chosenFiles
 * @param {v1.Labels} labels
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 */
function push(chosenFiles, labels, place, signal) {
  return attempt(place, "Could not push", async () => {
    const files = await chosenFiles;
    if (files.length === 0) throw new Error("There is no file in that.");
    place.append(h("p", {}, `Pushing ${counted(files.length, "file")}…`));
    const answer = await pushFiles(files, labels);
    const results = answer.results.toSorted((a, b) => Number(!a.error) - Number(!b.error));
    place.replaceChildren(...nodes(warnings(answer.warnings), results.map(drawResult)));
    const [{ run_id }] = results;
    if (results.length === 1 && run_id && answer.warnings.length === 0 && !signal.aborted)
      go(address("run", { id: run_id }));
  });
}

/** @param {AbortSignal} signal */
function dropCard(signal) {
  const labels = h(
    "form",
    { class: "filters" },
    textField("Model", "model", ""),
    textField("Build", "build", ""),
    textField("Branch", "branch", ""),
    textField("Device type", "device_type", ""),
    textField("Device", "device", ""),
  );
  const results = h("div", { class: "stack tight", role: "status" });
  const chooser = h("input", { type: "file", multiple: true });
  const zone = h(
    "label",
    { class: "drop" },
    h("strong", {}, "Drop files or folders here, or choose files"),
    h(
      "small",
      {},
      "Dumps, traces, logs and recordings, with their sidecars, programs and ETRecords",
    ),
    chooser,
  );
  const folderChooser = h("input", { type: "file", webkitdirectory: true, hidden: true });
  const take = (/** @type {Promise<Chosen[]> | Chosen[]} */ files) =>
    push(files, valuesOf(labels), results, signal);

  for (const input of [chooser, folderChooser]) {
    input.addEventListener("change", () => {
      take([...(input.files ?? [])].map(chosen));
      input.value = "";
    });
  }
  // A file that misses the zone would otherwise replace the page.
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(
      type,
      (event) => {
        if (!event.dataTransfer?.types.includes("Files") || !zone.isConnected) return;
        event.preventDefault();
        zone.classList.toggle("over", type === "dragover");
        if (type === "drop") take(droppedFiles(event.dataTransfer));
      },
      { signal },
    );
  }
  return card(
    { title: "From this browser", note: "Labels are optional. Fill them in first." },
    labels,
    zone,
    h(
      "div",
      { class: "actions" },
      button("Choose a folder", () => folderChooser.click()),
      folderChooser,
    ),
    results,
  );
}

/** @param {AbortSignal} signal */
export function pushGuide(signal) {
  const commands = [
    ["A file or a folder", "fleetprof push model.etdp --model mv2 --build 41"],
    [
      "Every dump that appears on a device",
      "fleetprof-agent watch DIR --spool SPOOL --model mv2 --build 41",
    ],
    [
      "With only curl",
      `curl --data-binary @model.etdp \\\n  '${apiUrl("push", { model: "mv2", build: 41 })}'`,
    ],
  ];
  return h(
    "div",
    { class: "columns" },
    card(
      { title: "From a terminal", note: "From another machine, add --server HOST:PORT." },
      commands.map(([purpose, command]) =>
        h("div", {}, h("small", {}, purpose), h("pre", { class: "command" }, command)),
      ),
    ),
    dropCard(signal),
  );
}

/** @param {Page} page */
export async function showPush({ root, signal }) {
  root.append(heading("Push a run"), pushGuide(signal));
}
