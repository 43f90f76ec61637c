// One device against its peers, with its temperature.
import { plot } from "../charts/plot.js";
import { address, currentAddress, filterOf, go, remember } from "../lib/address.js";
import { h, nodes, redrawSignals } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { selectorOf } from "../lib/selector.js";
import { filterForm, menuField } from "../parts/filters.js";
import { card, empty, figures, heading, warnings } from "../parts/layout.js";
import { Live } from "../parts/live.js";
import {
  askDevices,
  devicesCard,
  devicesFields,
  problemsOf,
  retireButton,
  slowdownOf,
} from "./devices.js";

/**
 * @import { Series } from "../charts/plot.js"
 * @import { Page } from "../lib/address.js"
 */

/** @param {v1.DeviceStatus} device */
function summary(device) {
  const slowdown = slowdownOf(device);
  const { peer_temperature_celsius: peerHeat, peer_cpu_hz: peerHz, spool_runs } = device;
  return h(
    "div",
    { class: "card" },
    figures([
      [
        "Against peers",
        format.change(device.slowdown),
        slowdown ? format.range(slowdown) : "too few launches or peers",
      ],
      [
        "Temperature",
        format.celsius(device.temperature_celsius),
        peerHeat !== undefined && `peers ${format.celsius(peerHeat)}`,
      ],
      device.cpu_hz !== undefined && [
        "CPU clock",
        format.hertz(device.cpu_hz),
        peerHz !== undefined && `peers ${format.hertz(peerHz)}`,
      ],
      ["Runs", format.count(device.run_count), `${format.count(device.failed_run_count)} failed`],
      [
        "Last seen",
        format.age(device.last_seen),
        spool_runs !== undefined && `${format.counted(spool_runs, "run")} waiting`,
      ],
    ]),
  );
}

/** @param {v1.DeviceLaunch} launch */
const workOf = (launch) =>
  format.dotted(format.modelName(launch), launch.method, launch.unit === "UNIT_CYCLES" && "cycles");

/**
 * @param {v1.DeviceStatus} device
 * @param {v1.DeviceLaunch[]} launches Of one model and method.
 * @param {AbortSignal} signal
 */
function launchCharts(device, launches, signal) {
  const show = (/** @type {number | undefined} */ value) =>
    format.quantity(value, launches[0].unit);
  const common = {
    tick: (/** @type {number} */ at) => String(at + 1),
    pick: (/** @type {number} */ at) => go(address("run", { id: launches[at].run_id })),
    describe(/** @type {number} */ at) {
      const { time, build, latency, temperature_celsius: heat } = launches[at];
      return format.dotted(
        format.dateTime(time),
        build && `build ${format.shortened(build)}`,
        show(latency),
        heat !== undefined && format.celsius(heat),
      );
    },
  };
  /** @type {(own: Series["values"], peers: Series["values"]) => Series[]} */
  const against = (own, peers) => [
    { name: device.device, look: "dots", values: own },
    ...(peers.some((value) => value !== undefined)
      ? [/** @type {Series} */ ({ name: "Median of its peers", look: "dashed", values: peers })]
      : []),
  ];
  const heat = launches.map((launch) => launch.temperature_celsius);
  return nodes(
    card(
      { title: "Latency", note: "Its latest launches, oldest first." },
      plot(
        {
          ...common,
          label: "Latency",
          format: show,
          series: against(
            launches.map((launch) => launch.latency),
            launches.map((launch) => launch.peer_latency),
          ),
        },
        signal,
      ),
    ),
    card(
      { title: "Temperature", note: "The highest in each of those launches." },
      heat.some((value) => value !== undefined)
        ? plot(
            {
              ...common,
              label: "Temperature",
              format: (value) => `${format.count(value)} °C`,
              series: against(
                heat,
                heat.map(() => device.peer_temperature_celsius),
              ),
            },
            signal,
          )
        : empty("This device reported no temperature."),
    ),
  );
}

/**
 * @param {v1.DeviceStatus} device
 * @param {v1.DeviceLaunch[]} launches
 * @param {AbortSignal} signal
 */
function launchesByWork(device, launches, signal) {
  const works = [...new Set(launches.map(workOf))].sort();
  const charts = h("div", { class: "columns" });
  const nextSignal = redrawSignals(signal);
  /** @param {string} work */
  function show(work) {
    charts.replaceChildren(
      ...launchCharts(
        device,
        launches.filter((launch) => workOf(launch) === work),
        nextSignal(),
      ),
    );
  }
  const first = works.find((work) => work === currentAddress().params.model) ?? works[0];
  show(first);
  const menu = menuField(
    "Model",
    "model",
    first,
    works.map((work) => [work, work]),
    (model) => {
      remember({ model });
      show(model);
    },
  );
  return [h("div", { class: "filters" }, menu), charts];
}

/**
 * @param {v1.Answers["ListDevices"]} answer
 * @param {Page["params"]} params
 * @param {AbortSignal} signal
 */
function draw(answer, params, signal) {
  const device = answer.devices.find((status) => status.device === params.name);
  if (!device) return empty("No run of this device matches. ", answer.warnings.join(" "));
  return [
    device.retired && h("p", { class: "notice plain" }, "It is retired until it reports again."),
    device.problems.length > 0 && h("div", { class: "notice warn" }, problemsOf(device)),
    summary(device),
    answer.launches.length > 0
      ? launchesByWork(device, answer.launches, signal)
      : empty("None of its launches gave a time."),
    devicesCard("Among its peers", answer, params),
    warnings(answer.warnings),
  ];
}

/** @param {Page} page */
export async function showDevice(page) {
  const { root, params, signal } = page;
  const { name = "" } = params;
  const runs = address("runs", filterOf(params, selectorOf({ device: name })));
  const problem = h("div", { class: "stack" });
  const retire = retireButton(name, problem, signal);
  root.append(
    heading(`Device ${name}`, undefined, [
      retire,
      h("a", { class: "button", href: runs }, "Its runs"),
    ]),
    filterForm("device", devicesFields(params), { kept: { name } }),
    problem,
  );
  const live = new Live(signal, {
    ask: () => askDevices(page, name),
    draw(answer, replaced) {
      retire.hidden = answer.devices.some(({ retired }) => retired);
      return draw(answer, params, replaced);
    },
  });
  await live.loadInto(root, "the device");
}
