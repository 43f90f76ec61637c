// The commits that lead from one build to another.
import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime, shortened } from "../lib/format.js";
import { aside, card, empty, loadInto } from "./layout.js";
import { table } from "./table.js";

/**
 * @param {Element} parent
 * @param {string} base A hash; empty to show only `head`.
 * @param {string} head A hash; empty if it is unknown.
 * @param {AbortSignal} signal
 */
export async function showCommits(parent, base, head, signal) {
  const note = head && base && `After ${shortened(base)}, newest first, along first parents.`;
  const place = parent.appendChild(card({ title: "Commits", note }));
  if (!head) {
    place.append(empty("The build’s commit is unknown. “fleetprof builds record” tells it."));
    return;
  }
  await loadInto(place, "the commits", signal, async () => {
    const { commits, truncated } = await query("ListCommits", { base, head }, signal);
    if (commits.length === 0) return empty("Both builds are of the same commit.");
    return [
      table(
        "Commits",
        commits,
        [
          {
            title: "Commit",
            cell: ({ hash }) => h("span", { class: "code", title: hash }, shortened(hash)),
          },
          { title: "Subject", kind: "text", cell: ({ subject }) => subject },
          { title: "Committed", cell: ({ time }) => time && dateTime(time) },
        ],
        10,
      ),
      truncated && aside("Earlier commits are unknown, or too many to list."),
    ];
  });
}
