// Arranges a run's Chrome trace export, which Perfetto gets too, for drawing.

/**
 * @typedef {object} TraceEvent
 * @property {"X" | "i" | "C" | "M"} ph
 * @property {string} name
 * @property {number} tid
 * @property {number} ts Microseconds.
 * @property {number} [dur]
 * @property {Record<string, any>} args
 *
 * @typedef {object} Kind What the spans of one event have in common.
 * @property {string} name
 * @property {number} instruction -1 outside any instruction.
 * @property {string} thread
 * @property {boolean} delegated
 * @property {number} hue Equal for equal names.
 * @property {TraceEvent["args"]} args
 *
 * @typedef {object} Row Spans in order, none of which overlap.
 * @property {number[]} starts
 * @property {number[]} ends
 * @property {Kind[]} kinds
 * @property {number[]} blocks The load or inference that began last before each.
 * @property {Map<number, string>} figures For those that are a value and no time.
 *
 * @typedef {{name: string, rows: Row[]}} Track Its outermost row is first.
 * @typedef {{name: string, unit: string, times: number[], values: number[], least: number, most: number}} Counter
 * @typedef {{row: Row, at: number}} Span
 * @typedef {{tracks: Track[], counters: Counter[], blocks: Map<number, Span>, end: number}} Tracks
 */

/**
 * The position of the first of the sorted `values` that is above `limit`.
 * @param {number[]} values
 * @param {number} limit
 */
export function firstAbove(values, limit, from = 0) {
  let [low, high] = [from, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 */
function entry(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** @param {string} name */
function hueOf(name) {
  return [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65521, 0);
}

/** @param {number} microseconds */
const nanoseconds = (microseconds) => Math.round(microseconds * 1000);

/**
 * Finds a span's place: at the end of the outermost row that is free. A delegate's
 * operator that took no time comes after the one that follows it, and is no part
 * of that one, so it goes just before.
 * @param {Track} track
 * @param {number} start
 * @param {boolean} emptyInDelegate
 * @returns {Span}
 */
function placeIn({ rows }, start, emptyInDelegate) {
  for (const row of rows) {
    const at = row.starts.length;
    if (row.ends[at - 1] <= start) return { row, at };
    if (emptyInDelegate && row.starts[at - 1] === start) return { row, at: at - 1 };
  }
  rows.push({ starts: [], ends: [], kinds: [], blocks: [], figures: new Map() });
  return { row: rows[rows.length - 1], at: 0 };
}

/**
 * @param {TraceEvent[]} events
 * @returns {Counter[]}
 */
function countersOf(events) {
  /** @type {Map<string, Counter>} */
  const counters = new Map();
  for (const { name, ts, args } of events
    .filter(({ ph }) => ph === "C")
    .sort((a, b) => a.ts - b.ts)) {
    const [[unit, value]] = Object.entries(args);
    const counter = entry(counters, name, () => ({
      name,
      unit,
      times: [],
      values: [],
      least: 0,
      most: 0,
    }));
    counter.times.push(nanoseconds(ts));
    counter.values.push(value);
    counter.least = Math.min(counter.least, value);
    counter.most = Math.max(counter.most, value);
  }
  return [...counters.values()];
}

/**
 * @param {TraceEvent[]} events Spans come in order of start, longest first.
 * @param {v1.Group[]} groups They say which events a delegate reported.
 * @returns {Tracks}
 */
export function arrange(events, groups) {
  const delegated = new Set(
    groups
      .flatMap((group) => group.events)
      .filter((event) => event.delegated)
      .map(({ name, chain, instruction_id }) => `${chain < 0 ? -1 : instruction_id} ${name}`),
  );
  /** @type {Map<number, string>} */
  const threads = new Map();
  /** @type {Map<string, Kind>} */
  const kinds = new Map();
  /** @type {Map<string, Track>} */
  const tracks = new Map();
  /** @type {Map<number, Span>} */
  const blocks = new Map();
  let block = -1;
  let last = 1;

  for (const { ph, name, tid, ts, dur = 0, args } of events) {
    if (ph === "M" && name === "thread_name") threads.set(tid, args.name);
    if (ph !== "X" && ph !== "i") continue;
    const instruction = args.instruction_id ?? -1;
    const identity = `${instruction} ${name}`;
    const thread = threads.get(tid) ?? "";
    const kind = entry(kinds, `${identity}\n${thread}\n${args.module}\n${args.shapes}`, () => ({
      name,
      instruction,
      thread,
      args,
      hue: hueOf(name),
      delegated: delegated.has(identity),
    }));
    const title = kind.delegated && thread === "host" ? (args.backend ?? "delegate") : thread;
    const track = entry(tracks, `${tid} ${title}`, () => ({ name: title, rows: [] }));

    const start = nanoseconds(ts);
    const end = start + nanoseconds(dur);
    const { row, at } = placeIn(track, start, kind.delegated && start === end);
    if (args.block !== undefined) blocks.set((block = args.block), { row, at });
    if (ph === "i") row.figures.set(at, `${args.value} ${args.unit ?? ""}`);
    row.starts.splice(at, 0, start);
    row.ends.splice(at, 0, end);
    row.kinds.splice(at, 0, kind);
    row.blocks.splice(at, 0, block);
    last = Math.max(last, end);
  }
  const counters = countersOf(events);
  const end = counters.reduce((most, { times }) => Math.max(most, times[times.length - 1]), last);
  return { tracks: [...tracks.values()], counters, blocks, end };
}

/** @param {Span} span */
export const lengthOf = ({ row, at }) => row.ends[at] - row.starts[at];

/**
 * Of the spans that `wanted` accepts, the one of median length.
 * @param {Tracks} tracks
 * @param {(kind: Kind, block: number) => boolean} wanted
 * @returns {Span | undefined}
 */
export function typicalSpan({ tracks }, wanted) {
  const spans = tracks
    .flatMap(({ rows }) => rows)
    .flatMap((row) =>
      row.kinds.flatMap((kind, at) => (wanted(kind, row.blocks[at]) ? { row, at } : [])),
    );
  return spans.sort((a, b) => lengthOf(a) - lengthOf(b))[spans.length >> 1];
}

/**
 * The span of `row` that is nearest to `time`, and how far away it is.
 * @param {Row} row
 * @param {number} time
 */
export function nearestSpan(row, time) {
  const next = Math.min(firstAbove(row.ends, time), row.ends.length - 1);
  const distance = (/** @type {number} */ at) =>
    Math.max(0, row.starts[at] - time, time - row.ends[at]);
  const at = next > 0 && distance(next - 1) < distance(next) ? next - 1 : next;
  return { row, at, distance: distance(at) };
}
