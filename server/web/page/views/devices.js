// Every device's health, and its speed against others of its type.
import { intervalDrawer } from "../charts/marks.js";
import { address, filterOf, go } from "../lib/address.js";
import { post, query, selection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { attempt } from "../parts/actions.js";
import { filterForm, menuField, timeFields, whereField } from "../parts/filters.js";
import { aside, button, card, empty, heading, warnings } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import { numbers, Table } from "../parts/table.js";

/**
 * @import { Page } from "../lib/address.js"
 * @import { Child } from "../lib/dom.js"
 */

/**
 * @param {v1.DeviceStatus} device
 * @param {Page["params"]} params
 */
export function deviceLink({ device, device_type }, params) {
  const href = address("device", { name: device, ...filterOf(params), silent: params.silent });
  return h("div", { class: "row" }, h("a", { href }, device), aside(device_type));
}

/** @param {v1.DeviceStatus} device */
export const problemsOf = ({ problems }) =>
  problems.map((text) => h("div", { class: "problem" }, format.capitalized(text)));

/**
 * @param {string} device
 * @param {Element} problem Where a refusal is shown.
 * @param {AbortSignal} signal
 */
export function retireButton(device, problem, signal) {
  const retire = button("Retire", async () => {
    if (!confirm(`Retire ${device}? Its runs stay, and it returns if it reports again.`)) return;
    await attempt(problem, `Could not retire ${device}`, async () => {
      await post("RetireDevices", { devices: [device] }, signal);
      go(location.hash);
    });
    problem.scrollIntoView({ block: "nearest" });
  });
  retire.ariaLabel = `Retire ${device}`;
  return retire;
}

/** @param {Page["params"]} params */
export const devicesFields = (params) =>
  [
    whereField(params),
    timeFields(params),
    menuField("Silent after", "silent", params.silent ?? "", [
      ["300", "5 minutes"],
      ["", "1 hour"],
      ["86400", "1 day"],
    ]),
  ].flat();

/**
 * @param {Page} page
 * @param {string} [device]
 */
export function askDevices({ params, signal }, device) {
  const fields = { ...selection(params), silent_after_seconds: params.silent, device };
  return query("ListDevices", fields, signal);
}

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
 * @param {(device: v1.DeviceStatus) => Child} [action]
 */
export function devicesCard(title, { devices, margin }, params, action) {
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
      {
        title: "Device",
        kind: "text",
        key: ({ device }) => device,
        cell: (device) => deviceLink(device, params),
      },
      {
        title: "Problems",
        kind: "text",
        key: ({ problems }) => problems[0],
        cell: (device) => (device.problems.length > 0 ? problemsOf(device) : aside("None")),
      },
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
              interval(
                slowdown,
                ["SPEED_UNSPECIFIED", "SPEED_NORMAL"].includes(device.speed) ? "plain" : "bad",
              ),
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
      numbers(
        "Last seen",
        ({ last_seen }) => (last_seen ? Date.parse(last_seen) : undefined),
        (_, { last_seen }) => format.age(last_seen),
      ),
      action !== undefined && devices.some(action) && { title: "Action", cell: action },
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
export async function showDevices(page) {
  const { root, params, signal } = page;
  const problem = h("div", { class: "stack" });
  root.append(
    heading("Devices", "Those with problems come first."),
    filterForm("devices", devicesFields(params)),
    problem,
  );
  const action = (/** @type {v1.DeviceStatus} */ { device, problems }) =>
    problems.length > 0 && retireButton(device, problem, signal);
  const live = new Live(signal, {
    ask: () => askDevices(page),
    draw: (answer) => [
      answer.devices.length > 0
        ? devicesCard(format.counted(answer.devices.length, "device"), answer, params, action)
        : empty("No device matches; runs name theirs with the label “device”."),
      warnings(answer.warnings),
    ],
  });
  await live.loadInto(root, "the devices");
}
