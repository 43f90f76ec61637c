// One build: its commit, and its verdict against its baseline.
import { address, filterOf } from "../lib/address.js";
import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { lookUpBuilds } from "../parts/builds.js";
import { showCommits } from "../parts/commits.js";
import { facts, heading, loadInto } from "../parts/layout.js";
import { liveComparison } from "./compare/comparison.js";

/** @import { Page } from "../lib/address.js" */

/** @param {v1.BuildStatus[]} builds */
function choice(builds) {
  const link = (/** @type {v1.BuildStatus} */ { build, branch }) =>
    h(
      "a",
      { class: "button", href: address("build", { name: build, branch }) },
      format.dotted(format.shortened(build), branch),
    );
  return h(
    "div",
    { class: "card" },
    "Several builds have this name:",
    h("div", { class: "actions" }, builds.map(link)),
  );
}

/** @param {v1.BuildStatus} build */
function origin({ branch, commit, subject, time }) {
  return h(
    "div",
    { class: "card" },
    facts([
      ["Branch", branch && h("a", { href: address("builds", { branch }) }, branch)],
      ["Commit", commit ? h("span", { class: "code" }, commit) : "Not recorded"],
      ["Subject", subject],
      ["Time", format.dateTime(time)],
    ]),
  );
}

/** @param {Page} page */
export async function showBuild({ root, params, signal }) {
  const { name = "", branch } = params;
  const title = root.appendChild(heading(`Build ${format.shortened(name)}`));
  await loadInto(root, "the build", signal, async () => {
    const fields = { builds: name, branch, without_verdicts: "true" };
    const { builds } = name ? await query("ListBuilds", fields, signal) : { builds: [] };
    // An address with no branch means the build with none, if there is one.
    const build =
      builds.length === 1 ? builds[0] : builds.find((one) => one.build === name && !one.branch);
    if (builds.length === 0)
      throw new Error(`There is no build ${name}${branch ? ` on ${branch}` : ""}.`);
    if (!build) return choice(builds);

    const { head, base_branch } = build.comparison;
    const sides = { ...filterOf(params), head, base_branch };
    const { live, latest } = liveComparison(sides, signal);
    title.replaceWith(
      heading(`Build ${format.shortened(build.build)}`, params.where && `Only ${params.where}`, [
        live.controls,
        h("a", { class: "button", href: address("compare", sides) }, "Choose a base"),
        h("a", { class: "button", href: address("runs", filterOf(params, head)) }, "Its runs"),
      ]),
    );
    const parts = h("div", { class: "stack" });
    await live.loadInto(parts, "the comparison");
    const base = latest()?.base_build;
    if (build.commit && base) {
      const [baseline] = (await lookUpBuilds([base], signal))[base] ?? [];
      if (baseline?.commit) showCommits(parts, baseline.commit, build.commit, signal);
    }
    return [origin(build), parts];
  });
}
