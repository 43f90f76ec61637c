// Numbers and names as people read them. Units round as on the command line.

export const NONE = "–";

/** @typedef {[name: string, size: number][]} Magnitudes */
/** @type {Magnitudes} */
const TIMES = [
  ["ns", 1],
  ["µs", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
];
/** @type {Magnitudes} */
const SIZES = [
  ["B", 1],
  ["KiB", 2 ** 10],
  ["MiB", 2 ** 20],
  ["GiB", 2 ** 30],
];
/** @type {Magnitudes} */
const RATES = [
  ["Hz", 1],
  ["kHz", 1e3],
  ["MHz", 1e6],
  ["GHz", 1e9],
];
/** @type {Magnitudes} */
const CYCLES = [
  ["M cycles", 1e6],
  ["G cycles", 1e9],
];
/** @type {Magnitudes} */
const AGES = [
  ["s", 1],
  ["min", 60],
  ["h", 3600],
  ["d", 86400],
];

/** @type {Record<string, string>} */
const FINE_UNITS = { UNIT_PER_SECOND: "/s", UNIT_JOULES: " J", UNIT_COUNT: "", UNIT_UNKNOWN: "" };

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * @param {number} value
 * @param {Magnitudes} units
 */
function magnitude(value, units) {
  return units.findLast(([, size]) => Math.abs(value) >= size * 0.9995) ?? units[0];
}

/**
 * Three significant digits in the largest unit that the value reaches.
 * @param {number} value
 * @param {Magnitudes} units
 */
function scaled(value, units) {
  const [name, size] = magnitude(value, units);
  const shown = value / size;
  const whole = Math.abs(shown) >= 99.95 || (size === 1 && Number.isInteger(shown));
  return `${shown.toFixed(whole ? 0 : Math.abs(shown) < 9.995 ? 2 : 1)} ${name}`;
}

/** @param {number | undefined} value */
export function count(value) {
  if (value === undefined) return NONE;
  return (Math.abs(value) < 100 ? GROUPED : WHOLE).format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun, plural = `${noun}s`) {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

/** @param {number | undefined} value */
export const bytes = (value) => (value === undefined ? NONE : scaled(value, SIZES));

/** @param {number | undefined} value */
export const hertz = (value) => (value === undefined ? NONE : scaled(value, RATES));

/** @param {number | undefined} value */
export const celsius = (value) => (value === undefined ? NONE : `${value.toFixed(1)} °C`);

/** @param {number | undefined} fraction */
export const percent = (fraction) =>
  fraction === undefined ? NONE : `${(fraction * 100).toFixed(1)}%`;

/**
 * @param {number | undefined} value
 * @param {string} unit A name of the enum Unit.
 */
export function quantity(value, unit) {
  if (value === undefined) return NONE;
  if (unit === "UNIT_NANOSECONDS") return scaled(value, TIMES);
  if (unit === "UNIT_BYTES") return bytes(value);
  if (unit !== "UNIT_CYCLES") return count(value);
  return Math.abs(value) < 1e6 ? `${count(value)} cycles` : scaled(value, CYCLES);
}

/**
 * A metric's value. Fractions matter in rates and scores, as they do not in counts.
 * @param {number | undefined} value
 * @param {{unit: string, unit_name?: string}} metric
 */
export function measure(value, { unit, unit_name }) {
  const suffix = unit_name ? ` ${unit_name}` : FINE_UNITS[unit];
  if (value === undefined || suffix === undefined) return quantity(value, unit);
  return (Math.abs(value) < 1000 ? String(Number(value.toPrecision(4))) : count(value)) + suffix;
}

/**
 * The fewest digits that give back just this value of its type.
 * @param {v1.AnyDouble} value
 * @param {boolean} single Whether the type has at most 32 bits.
 */
export function exact(value, single) {
  if (typeof value === "string") return value;
  if (Object.is(value, -0)) return "-0";
  // Up to here, fewer digits would be read as another integer.
  if (Number.isInteger(value) && Math.abs(value) < 1e21) return BigInt(value).toString();
  for (let digits = 1; single && digits <= 9; ++digits) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function signedQuantity(value, unit) {
  return (value < 0 ? "−" : "+") + quantity(Math.abs(value), unit);
}

/**
 * A place on a time axis, with the digits that tell it from one `step` away.
 * @param {number} value
 * @param {number} step
 * @param {string} unit
 */
export function position(value, step, unit) {
  if (unit !== "UNIT_NANOSECONDS" || value === 0) return count(value);
  const [name, size] = magnitude(value, TIMES);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(value / size).toFixed(decimals)} ${name}`;
}

/** @param {number | undefined} fraction */
export function change(fraction) {
  if (fraction === undefined) return NONE;
  return (fraction <= -0.0005 ? "−" : "+") + percent(Math.abs(fraction));
}

/** @param {{low?: number, high?: number}} interval */
export function range({ low, high }) {
  return low === undefined ? "" : `${change(low)} to ${change(high)}`;
}

/**
 * "2026-03-01 14:05:09 UTC". Times are typed in that zone too.
 * @param {string} time
 */
export function dateTime(time) {
  return `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** @param {string | undefined} time */
export function age(time) {
  if (time === undefined) return "never";
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const [name, size] = AGES.findLast(([, least]) => seconds >= least) ?? AGES[0];
  return seconds < 60 ? "just now" : `${Math.floor(seconds / size)} ${name} ago`;
}

/**
 * "VERDICT_NO_DATA" with the prefix "VERDICT" is "no data". Empty if unspecified.
 * @param {string | undefined} name
 * @param {string} prefix
 */
export function enumWords(name, prefix) {
  const words = (name ?? "")
    .slice(prefix.length + 1)
    .toLowerCase()
    .replaceAll("_", " ");
  return words === "unspecified" ? "" : words;
}

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {(string | false | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} id */
export const shortId = (id) => id.slice(0, 12);

/**
 * With each commit hash cut to its first digits.
 * @param {string} text
 */
export const shortened = (text) =>
  text.replace(/\b([\da-f]{8})(?:[\da-f]{32}|[\da-f]{56})\b/g, "$1");

/** @param {{model?: string}} subject */
export const modelName = ({ model }) => model || "Unnamed model";

/** @param {{device_type: string}} subject */
export const typeName = ({ device_type }) => device_type || "No device type";

/**
 * What tells a cell or a series from others of its model and device type.
 * @param {v1.Subject} subject
 */
export function qualifiers({ method, signature, backend, branch, traced, phase, unit }) {
  return dotted(
    method,
    signature && `events ${signature}`,
    backend,
    branch && `branch ${branch}`,
    !traced && unit !== "UNIT_UNSPECIFIED" && "untraced",
    phase === "PHASE_FIRST" && "first inference",
  );
}

/** Orders "9" before "10". */
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** @param {{model: string, device_type: string}} subject */
export function subjectName(subject) {
  return modelName(subject) + (subject.device_type && ` on ${subject.device_type}`);
}
