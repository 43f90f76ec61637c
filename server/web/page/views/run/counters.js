// A run's metrics, counters and allocations.
import * as format from "../../lib/format.js";
import { card, figures } from "../../parts/layout.js";
import { numbers, table } from "../../parts/table.js";

/** @param {v1.NpuSummary} npu */
function npuFigures({ cycles, jobs, utilization, mac_activity, bytes_moved }) {
  return figures([
    ["NPU cycles", format.count(cycles), jobs !== undefined && `in ${format.counted(jobs, "job")}`],
    utilization !== undefined && ["NPU active", format.percent(utilization)],
    mac_activity !== undefined && ["MAC active", format.percent(mac_activity)],
    bytes_moved !== undefined && ["Data moved", format.bytes(bytes_moved), "at most"],
  ]);
}

/** @param {v1.RunReport} report */
export function countersCard({ counters, npu }) {
  if (counters.length === 0 && !npu) return false;
  const inUnit = (
    /** @type {number | undefined} */ value,
    /** @type {v1.CounterTotal} */ { unit },
  ) => format.quantity(value, unit);
  return card(
    { title: "Counters", note: npu?.npu && `Arm Ethos-${npu.npu.toUpperCase()}` },
    npu && npuFigures(npu),
    counters.length > 0 &&
      table("Counters", counters, [
        { title: "Counter", kind: "text", key: (row) => row.name, cell: (row) => row.name },
        numbers("Total", (row) => row.total, inUnit),
        numbers("Samples", (row) => row.count, format.count),
        numbers("Least", (row) => row.min, inUnit),
        numbers("Greatest", (row) => row.max, inUnit),
      ]),
  );
}

/** @param {v1.RunReport} report */
export function allocationsCard({ allocators }) {
  return (
    allocators.length > 0 &&
    card(
      { title: "Allocations", note: "Frees are not recorded." },
      table("Allocations", allocators, [
        { title: "Allocator", kind: "text", key: (row) => row.name, cell: (row) => row.name },
        numbers("Allocations", (row) => row.count, format.count),
        numbers("Total", (row) => row.total_bytes, format.bytes),
        numbers("Largest", (row) => row.largest_bytes, format.bytes),
        numbers("Most in one load or inference", (row) => row.most_bytes_in_a_block, format.bytes),
      ]),
    )
  );
}

/** @param {v1.RunReport} report */
export function metricsCard({ metrics }) {
  return (
    metrics.length > 0 &&
    card(
      { title: "Metrics", note: "As comparisons and trends see them." },
      table("Metrics", metrics, [
        { title: "Metric", kind: "text", key: (row) => row.name, cell: (row) => row.name },
        metrics.some((row) => row.method) && {
          title: "Method",
          kind: "text",
          key: (row) => row.method,
          cell: (row) => row.method,
        },
        numbers(
          "Value",
          (row) => row.p50,
          (value, row) => format.measure(value, row),
        ),
        numbers("Samples", (row) => row.count, format.count),
      ]),
    )
  );
}
