// Ways to take a run elsewhere.
import { apiUrl, request, storedToken } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { save } from "../../lib/files.js";
import * as format from "../../lib/format.js";
import { attempt } from "../../parts/actions.js";
import { aside, button } from "../../parts/layout.js";

const PERFETTO = "https://ui.perfetto.dev";
const PING_MS = 100;
const PATIENCE_MS = 60_000;

/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * Of an ETRecord, a program or a bundle, the server is sent only what it reads.
 * @param {v1.Artifact} artifact
 */
function describe({ name, kind, sha256, program_sha256, size_bytes }) {
  const file = baseName(name) || sha256;
  const size = format.bytes(Number(size_bytes));
  const isExtract =
    ["ARTIFACT_KIND_ETRECORD", "ARTIFACT_KIND_BUNDLE"].includes(kind) ||
    (kind === "ARTIFACT_KIND_PROGRAM" && sha256 !== program_sha256);
  const label = name || format.shortId(sha256);
  return isExtract
    ? {
        label: `Extract of ${label}`,
        note: `Only what fleetprof reads · ${size}`,
        file: `extract-of-${file}`,
      }
    : { label, note: format.dotted(format.enumWords(kind, "ARTIFACT_KIND"), size), file };
}

/**
 * @param {v1.RunReport} report
 * @param {boolean} timed Whether it has events to export.
 * @param {AbortSignal} signal
 */
export function downloadMenu({ run, groups }, timed, signal) {
  const problem = h("div", { class: "stack" });
  const stem = format.shortId(run.id);
  /** @type {(label: string, note: string, href: string, download: string) => HTMLElement} */
  const item = (label, note, href, download) => {
    /** @param {Event} event */
    function onclick(event) {
      // A link cannot carry a token.
      if (!storedToken()) return;
      event.preventDefault();
      attempt(problem, `Could not download ${download}`, async () =>
        save(await (await request(href, { signal })).blob(), download),
      );
    }
    return h("a", { href, download, onclick }, label, aside(note));
  };
  const exported = (/** @type {string} */ as) => apiUrl("ExportRun", { id: run.id, format: as });
  const items = [
    run.payload_bytes > 0 &&
      item(
        "Original",
        "Exactly as it was pushed",
        apiUrl("DownloadRun", { id: run.id }),
        baseName(run.source_name) || `${stem}.${run.format === "etdump" ? "etdp" : run.format}`,
      ),
    timed && item("Chrome trace", "For Perfetto", exported("chrome"), `${stem}.json`),
    groups.length > 0 &&
      item("pprof", "For pprof or Pyroscope", exported("pprof"), `${stem}.pb.gz`),
    groups.length > 0 && item("CSV", "One row for each event", exported("csv"), `${stem}.csv`),
    run.format === "iree-calls" &&
      item("Call recording", "The folder, zipped", exported("iree-calls"), `${stem}.zip`),
    run.artifacts.some(({ kind }) => kind === "ARTIFACT_KIND_VELA_DATABASE") &&
      item(
        "Model Explorer overlay",
        "NPU cycles by operator",
        exported("model-explorer"),
        `${stem}.overlay.json`,
      ),
    ...run.artifacts.map((artifact) => {
      const { label, note, file } = describe(artifact);
      return item(label, note, apiUrl("DownloadArtifact", { sha256: artifact.sha256 }), file);
    }),
  ];
  if (!items.some(Boolean)) return false;
  const menu = h(
    "details",
    { class: "dropdown" },
    h("summary", { class: "button" }, "Download"),
    h("div", {}, problem, items),
  );
  menu.addEventListener("keydown", ({ key }) => (menu.open &&= key !== "Escape"));
  menu.addEventListener(
    "focusout",
    ({ relatedTarget }) =>
      (menu.open &&= !relatedTarget || menu.contains(/** @type {Node} */ (relatedTarget))),
  );
  return menu;
}

/**
 * Perfetto drops messages until it has loaded, and answers PING once it has.
 * @param {Window} tab
 * @param {AbortSignal} signal
 */
function whenListening(tab, signal) {
  const done = new AbortController();
  const over = AbortSignal.any([signal, done.signal, AbortSignal.timeout(PATIENCE_MS)]);
  const pinging = setInterval(() => tab.postMessage("PING", PERFETTO), PING_MS);
  return new Promise((resolve, reject) => {
    over.addEventListener("abort", () => {
      clearInterval(pinging);
      reject(
        new Error(
          "Perfetto did not answer; it needs the internet. Download the Chrome trace instead.",
        ),
      );
    });
    addEventListener(
      "message",
      ({ source, data }) => {
        if (source !== tab || data !== "PONG") return;
        resolve(undefined);
        done.abort();
      },
      { signal: over },
    );
  });
}

/**
 * Hands the trace from this tab to Perfetto's, which needs no access to the server.
 * @param {v1.Run} run
 * @param {AbortSignal} signal
 */
export function perfettoButton({ id, labels }, signal) {
  const problem = h("small", { class: "bad", role: "status" });
  const opener = button("Open in Perfetto", async () => {
    problem.textContent = "";
    try {
      const tab = open(PERFETTO);
      if (!tab) throw new Error("The browser blocked the new tab.");
      const trace = request(apiUrl("ExportRun", { id, format: "chrome" }), { signal }).then(
        (response) => response.arrayBuffer(),
      );
      const [buffer] = await Promise.all([trace, whenListening(tab, signal)]);
      tab.postMessage(
        { perfetto: { buffer, title: format.dotted(labels.model, format.shortId(id)) } },
        PERFETTO,
        [buffer],
      );
    } catch (error) {
      problem.textContent = /** @type {Error} */ (error).message;
    }
  });
  opener.className = "primary";
  return h("div", { class: "actions" }, opener, problem);
}
