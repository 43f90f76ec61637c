// How long each load or inference of a group took.
import { plot } from "../../charts/plot.js";
import * as format from "../../lib/format.js";
import { card, figures } from "../../parts/layout.js";

/** @import { Series } from "../../charts/plot.js" */

/** @param {v1.BlockResult} block */
const isCold = ({ phase }) => phase === "PHASE_FIRST" || phase === "PHASE_WARMUP";

/**
 * @param {v1.Group} group
 * @param {"load" | "inference"} noun
 * @param {(block: number) => void} onPick
 * @param {AbortSignal} signal
 */
export function latencyCard(
  { latency, blocks, unit, delegated_share, planned_memory_bytes },
  noun,
  onPick,
  signal,
) {
  if (!latency) return false;
  const show = (/** @type {number | undefined} */ value) => format.quantity(value, unit);
  /** @type {Series[]} */
  const series = [
    {
      name: noun === "load" ? "Load" : "Steady state",
      look: "dots",
      values: blocks.map((block) => (isCold(block) ? undefined : block.duration)),
    },
    {
      name: "Warm-up",
      look: "rings",
      values: blocks.map((block) => (isCold(block) ? block.duration : undefined)),
    },
  ];
  const several = latency.count > 1;
  return card(
    {
      title: "Latency",
      note:
        format.counted(latency.count, noun) +
        (blocks.some(isCold) ? (several ? ", warm-up included." : ", which is warm-up.") : "."),
    },
    figures([
      [several ? "Median" : "Time", show(latency.p50)],
      several && ["90th percentile", show(latency.p90)],
      several && ["Fastest", show(latency.min)],
      several && ["Slowest", show(latency.max)],
      delegated_share > 0 && ["In delegates", format.percent(delegated_share)],
      planned_memory_bytes !== undefined && [
        "Planned memory",
        format.bytes(Number(planned_memory_bytes)),
      ],
    ]),
    several &&
      plot(
        {
          label: `Latency of each ${noun}`,
          series: series.filter(({ values }) => values.some((value) => value !== undefined)),
          tick: (at) => String(at + 1),
          format: show,
          describe: (at) =>
            format.dotted(
              `${format.capitalized(noun)} ${at + 1}`,
              blocks[at].duration === undefined ? "failed" : show(blocks[at].duration),
              isCold(blocks[at]) && "warm-up",
            ),
          pick: (at) => onPick(blocks[at].index),
        },
        signal,
      ),
  );
}
