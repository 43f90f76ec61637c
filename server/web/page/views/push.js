// How to push a run, and a place to drop one.
import { address, go } from "../lib/address.js";
import { apiUrl, push } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { textField, valuesOf } from "../parts/filters.js";
import { card, failure, heading } from "../parts/layout.js";

/** @import { Page } from "../lib/address.js" */

/**
 * Says how each file fared. One file alone opens its run.
 * @param {File[]} files
 * @param {v1.Labels} labels
 * @param {HTMLElement} results
 * @param {AbortSignal} signal
 */
async function pushFiles(files, labels, results, signal) {
  results.replaceChildren();
  for (const file of files) {
    const line = results.appendChild(h("p", {}, `Pushing ${file.name}…`));
    try {
      const { run, duplicate, warnings } = await push(file, labels);
      const href = address("run", { id: run.id });
      line.replaceChildren(
        h("a", { href }, file.name),
        duplicate ? " was stored already. " : " is stored. ",
        warnings.join("; "),
      );
      if (files.length === 1 && !signal.aborted) go(href);
    } catch (error) {
      line.replaceWith(failure(`Could not push ${file.name}`, error));
    }
  }
}

/** @param {AbortSignal} signal */
function dropCard(signal) {
  const labels = h(
    "form",
    { class: "filters" },
    textField("Model", "model", ""),
    textField("Build", "build", ""),
    textField("Device type", "device_type", ""),
    textField("Device", "device", ""),
  );
  const results = h("div", { class: "stack tight", role: "status" });
  const chooser = h("input", { type: "file", multiple: true });
  const zone = h(
    "label",
    { class: "drop" },
    h("strong", {}, "Drop files here, or choose them"),
    h("small", {}, "An ETDump, a Chrome trace, or an Ethos-U log or recording"),
    chooser,
  );
  const take = (/** @type {FileList | null | undefined} */ files) =>
    pushFiles([...(files ?? [])], valuesOf(labels), results, signal);

  chooser.addEventListener("change", () => {
    take(chooser.files);
    chooser.value = "";
  });
  // A file that misses the zone would otherwise replace the page.
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(
      type,
      (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        zone.classList.toggle("over", type === "dragover");
        if (type === "drop") take(event.dataTransfer.files);
      },
      { signal },
    );
  }
  return card(
    { title: "From this browser", note: "Labels are optional. Fill them in first." },
    labels,
    zone,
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
