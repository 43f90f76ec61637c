import assert from "node:assert/strict";
import { test } from "node:test";
import * as format from "../../server/web/page/lib/format.js";
import { allOf, beingTyped, selectorOf } from "../../server/web/page/lib/selector.js";
import { arrange } from "../../server/web/page/timeline/tracks.js";

test("quantities have three digits in the unit that they reach", () => {
  const times = [0, 999, 999.6, 9996, 1_174_000, 43.4e9].map((value) =>
    format.quantity(value, "UNIT_NANOSECONDS"),
  );
  assert.deepEqual(times, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "1.17 ms", "43.4 s"]);
  assert.equal(format.quantity(186_516, "UNIT_CYCLES"), "186,516 cycles");
  assert.equal(format.quantity(4_295_221_388, "UNIT_CYCLES"), "4.30 G cycles");
  assert.equal(format.quantity(1536, "UNIT_BYTES"), "1.50 KiB");
  assert.deepEqual([-0.0001, -0.031, 0.2].map(format.change), ["+0.0%", "−3.1%", "+20.0%"]);
  assert.equal(format.position(1_000_200_000, 1e5, "UNIT_NANOSECONDS"), "1.0002 s");
});

test("an age is in the largest unit that has passed in full", () => {
  const ago = (seconds) => format.age(new Date(Date.now() - 1000 * seconds).toISOString());
  assert.deepEqual([5, 3598.3, 3600, 86_360, 86_400].map(ago), [
    "just now",
    "59 min ago",
    "1 h ago",
    "23 h ago",
    "1 d ago",
  ]);
});

test("any float is given back by its digits, and none is shown as a false integer", () => {
  const bits = new Uint32Array([1]);
  for (let i = 0; i < 20_000; ++i) {
    bits[0] = Math.imul(bits[0], 1664525) + 1013904223;
    const [value] = new Float32Array(bits.buffer);
    if (!Number.isFinite(value)) continue;
    const text = format.exact(value, true);
    assert.equal(Math.fround(text), value);
    if (/^-?\d+$/.test(text)) assert.equal(BigInt(text), BigInt(value));
  }
  assert.deepEqual(
    [0.1, 123456.7, 1.0000001].map((value) => format.exact(Math.fround(value), true)),
    ["0.1", "123456.7", "1.0000001"],
  );
  assert.equal(format.exact(Math.fround(0.1), false), "0.10000000149011612");
});

test("selectors quote what needs it, and join with or without braces", () => {
  assert.equal(
    selectorOf({ a: "x-1", b: 'q"\\,', c: "", d: undefined }),
    'a=x-1,b="q\\"\\\\,",c=""',
  );
  assert.equal(allOf(" {a=1,} ", undefined, "b=~x{2}"), "a=1,b=~x{2}");
  assert.equal(allOf('a="x,b=2", b=2', 'b=2,a="x,b=2"'), 'a="x,b=2",b=2');
  assert.equal(allOf('a="x', "b=2"), 'a="x,b=2');
});

test("completion finds what is being typed", () => {
  assert.deepEqual(beingTyped("mo"), { earlier: "", label: "", prefix: "mo", start: 0 });
  assert.deepEqual(beingTyped('{a="x,y", b!="p'), {
    earlier: 'a="x,y"',
    label: "b",
    prefix: "p",
    start: 13,
  });
  assert.equal(beingTyped("a=~pix"), undefined);
});

test("a span is drawn in the row of its depth, for random nestings", () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const events = [];
  (function fill(from, to, depth) {
    for (let start = from + random(2); depth < 5 && start < to;) {
      const end = Math.min(to, start + 1 + random(Math.ceil((to - from) / 2)));
      events.push({
        ph: "X",
        name: String(depth),
        tid: 1,
        ts: start / 1000,
        dur: (end - start) / 1000,
        args: {},
      });
      fill(start, end, depth + 1);
      start = end + random(2);
    }
  })(0, 1e6, 0);
  const { rows } = arrange(events, []).tracks[0];
  assert.equal(rows.flatMap((row) => row.kinds).length, events.length);
  assert.deepEqual(
    rows.map((row) => [...new Set(row.kinds.map((kind) => kind.name))].join()),
    ["0", "1", "2", "3", "4"],
  );
});

test("a delegate's operator that took no time is not drawn inside the next", () => {
  const span = (name, dur) => ({
    ph: "X",
    name,
    tid: 1,
    ts: 5,
    dur,
    args: { instruction_id: 0, backend: "Xnn" },
  });
  const events = ["long", "empty"].map((name) => ({
    name,
    chain: 0,
    instruction_id: 0,
    delegated: true,
  }));
  const thread = { ph: "M", name: "thread_name", tid: 1, args: { name: "host" } };
  const { tracks } = arrange(
    [thread, span("call", 9), span("long", 4), span("empty", 0)],
    [{ events }],
  );
  assert.deepEqual(
    tracks.map(({ name, rows }) => [name, rows.map((row) => row.kinds.map((kind) => kind.name))]),
    [
      ["host", [["call"]]],
      ["Xnn", [["empty", "long"]]],
    ],
  );
});
