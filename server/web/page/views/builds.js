// Builds, latest first, each with its verdict against its baseline.
import { address } from "../lib/address.js";
import { query } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { buildLink, orderNote } from "../parts/builds.js";
import { filterForm, menuField } from "../parts/filters.js";
import { aside, card, empty, heading, loading, loadInto, pager } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { verdictBadge } from "../parts/verdict.js";

/** @import { Page } from "../lib/address.js" */

const PAGE_SIZE = 20;

/**
 * Each verdict is a whole comparison, so they come after the list, latest first.
 * @param {Map<v1.BuildStatus, HTMLElement>} places
 * @param {AbortSignal} signal
 */
async function fillVerdicts(places, signal) {
  for (const [{ build, branch }, place] of places) {
    if (signal.aborted) return;
    place.replaceChildren();
    await loadInto(place, "the verdict", signal, async () => {
      const { builds } = await query("ListBuilds", { builds: build, branch }, signal);
      const own = builds.find((one) => one.build === build && one.branch === branch);
      return own && h("div", {}, verdictBadge(own.verdict), aside(format.shortened(own.summary)));
    });
  }
}

/**
 * @param {v1.Answers["ListBuilds"]} answer
 * @param {number} skip
 * @param {Page} page
 */
function buildsCard({ builds, build_count }, skip, { params, signal }) {
  const places = new Map(builds.map((build) => [build, h("div", {}, loading("the verdict"))]));
  fillVerdicts(places, signal);
  const end = skip + builds.length;
  const from = (/** @type {number} */ at) =>
    address("builds", { ...params, skip: at > 0 ? at : "" });
  return card(
    { title: params.branch ? `Branch ${params.branch}` : "All branches", note: orderNote(builds) },
    table("Builds", builds, [
      { title: "Build", kind: "text", cell: (build) => [buildLink(build), aside(build.subject)] },
      !params.branch && {
        title: "Branch",
        cell: ({ branch }) =>
          branch ? h("a", { href: address("builds", { branch }) }, branch) : format.NONE,
      },
      { title: "Against its baseline", kind: "prose", cell: (build) => places.get(build) },
      { title: "Time", cell: ({ time }) => format.dateTime(time) },
    ]),
    pager(
      [skip > 0 && ["Newer", from(skip - PAGE_SIZE)], end < build_count && ["Older", from(end)]],
      `${format.count(skip + 1)} to ${format.count(end)} of ${format.counted(build_count, "build")}`,
    ),
  );
}

/** @param {Page} page */
export async function showBuilds(page) {
  const { root, params, signal } = page;
  const { branch = "" } = params;
  root.append(heading("Builds", "Latest first."));
  await loadInto(root, "the builds", signal, async () => {
    const fields = { branch, skip: params.skip, limit: PAGE_SIZE, without_verdicts: "true" };
    const answer = await query("ListBuilds", fields, signal);
    const menu = menuField("Branch", "branch", branch, [
      ["", "All branches"],
      ...answer.branches.map((name) => /** @type {[string, string]} */ ([name, name])),
    ]);
    return nodes(
      filterForm("builds", menu),
      answer.builds.length > 0
        ? buildsCard(answer, Number(params.skip ?? 0), page)
        : empty("There is no build here; runs name theirs with the label “build”."),
    );
  });
}
