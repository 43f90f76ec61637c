// Every device's health, and its speed against others of its type.
import { intervalDrawer } from "../charts/marks.js";
import { address } from "../lib/address.js";
import { query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { filterForm, timeFields, whereField } from "../parts/filters.js";
import { aside, card, empty, heading, loadInto, warnings } from "../parts/layout.js";
import { numbers, Table } from "../parts/table.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Column } from "../parts/table.js"
 */

/**
 * @param {Page["params"]} params
 * @returns {Column<v1.DeviceStatus>}
 */
export function deviceColumn({ where, since, until }) {
  return {
    title: "Device",
    kind: "text",
    key: ({ device }) => device,
    cell: ({ device, device_type }) =>
      h(
        "div",
        { class: "row" },
        h("a", { href: address("device", { name: device, where, since, until }) }, device),
        aside(device_type),
      ),
  };
}

/** @type {Column<v1.DeviceStatus>} */
export const problemsColumn = {
  title: "Problems",
  kind: "text",
  key: ({ problems }) => problems[0],
  cell: ({ problems }) =>
    problems.length > 0
      ? problems.map((text) => h("div", { class: "problem" }, format.capitalized(text)))
      : aside("None"),
};

/** @type {Column<v1.DeviceStatus>} */
export const seenColumn = numbers(
  "Last seen",
  ({ last_seen }) => (last_seen ? Date.parse(last_seen) : undefined),
  (_, { last_seen }) => format.age(last_seen),
);

/** @param {v1.DeviceStatus} device */
export function slowdownOf({ slowdown, slowdown_low, slowdown_high }) {
  return slowdown === undefined
    ? undefined
    : { change: slowdown, low: slowdown_low, high: slowdown_high };
}

/**
 * @param {string} title
 * @param {v1.Answers["ListDevices"]} answer
 * @param {Page["params"]} params
 */
export function devicesCard(title, { devices, margin }, params) {
  const interval = intervalDrawer(
    devices.flatMap((device) => slowdownOf(device) ?? []),
    margin,
  );
  const known = (/** @type {keyof v1.DeviceStatus} */ field) =>
    devices.some((device) => device[field] !== undefined);
  /** @type {Table<v1.DeviceStatus>} */
  const list = new Table(
    title,
    [
      deviceColumn(params),
      problemsColumn,
      numbers("Against peers", (device) => device.slowdown, format.change),
      known("slowdown") && {
        title: "95% interval",
        kind: "graphic",
        cell(device) {
          const slowdown = slowdownOf(device);
          return (
            slowdown &&
            h(
              "div",
              { title: format.range(slowdown) },
              interval(slowdown, (slowdown.low ?? 0) > margin ? "bad" : "plain"),
            )
          );
        },
      },
      known("temperature_celsius") &&
        numbers("Temperature", (device) => device.temperature_celsius, format.celsius),
      known("noise") && numbers("Noise", (device) => device.noise, format.percent),
      numbers("Runs", (device) => device.run_count, format.count),
      numbers("Failed", (device) => device.failed_run_count, format.count),
      known("spool_runs") && numbers("Waiting", (device) => device.spool_runs, format.count),
      seenColumn,
    ],
    { isCurrent: ({ device }) => device === params.name },
  );
  const note = `Peers are devices of one type that ran the same build. The shaded band is the margin of ±${format.count(margin * 100)}%; right of it is slower.`;
  return card(
    { title, note },
    list.show(
      devices.toSorted((a, b) => Math.sign(b.problems.length) - Math.sign(a.problems.length)),
    ).element,
  );
}

/** @param {Page} page */
export async function showDevices({ root, params, signal }) {
  root.append(
    heading("Devices", "Those with problems come first."),
    filterForm("devices", [whereField(params), timeFields(params)]),
  );
  await loadInto(root, "the devices", signal, async () => {
    const answer = await query("ListDevices", selection(params), signal);
    if (answer.devices.length === 0)
      return empty(
        "No device matches; runs name theirs with the label “device”. ",
        answer.warnings.join(" "),
      );
    return [
      devicesCard(format.counted(answer.devices.length, "device"), answer, params),
      warnings(answer.warnings),
    ];
  });
}
