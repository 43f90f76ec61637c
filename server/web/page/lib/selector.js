// Writes selectors, and finds what is being typed in one. The server parses them.

const PLAIN_VALUE = /^[\w.:/+@-]+$/;
// Each with the comma after it.
const MATCHERS = /\s*\w+\s*[=!][=~]?\s*(?:"(?:[^"\\]|\\.)*"\s*|'[^']*'\s*|[^,"'\s][^,"]*)?,/g;
const FINISHED = new RegExp(`^\\s*\\{?(?:${MATCHERS.source})*\\s*`);

/** @param {string} value */
export function quoted(value) {
  return PLAIN_VALUE.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`;
}

/**
 * Matches these labels exactly. An empty value matches runs without the label.
 * @param {Record<string, string | undefined>} labels
 */
export function selectorOf(labels) {
  return Object.entries(labels)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${quoted(value)}`))
    .join(",");
}

/** @param {string} selector */
function unbraced(selector) {
  return selector
    .trim()
    .replace(/^\{(.*?)\}?$/s, "$1")
    .replace(/,\s*$/, "");
}

/**
 * Matches what all of `selectors` match. A matcher that is repeated stands once.
 * @param {(string | undefined)[]} selectors
 */
export function allOf(...selectors) {
  const matchers = selectors.flatMap((selector) => {
    const text = unbraced(selector ?? "");
    // What cannot be cut up is left whole, for the server to explain.
    return text && `${text},`.replace(MATCHERS, "") === "" ? `${text},`.match(MATCHERS) : text;
  });
  const bare = matchers.map((matcher) => matcher?.replace(/,$/, "").trim());
  return [...new Set(bare)].filter(Boolean).join(",");
}

/**
 * The runs behind a case on a branch, and no others. A method that was found from the
 * program is no label, so it cannot be selected.
 * @param {Pick<v1.Subject, "model" | "device_type" | "backend" | "branch">} subject
 */
export function subjectSelector({ model, device_type, backend, branch }) {
  return selectorOf({ model, device_type, backend, branch });
}

/**
 * Splits the text before the caret. `label` is empty while a label's name is
 * being typed. Undefined where nothing can be offered, as in a pattern.
 * @param {string} text
 * @returns {{earlier: string, label: string, prefix: string, start: number} | undefined}
 */
export function beingTyped(text) {
  const earlier = FINISHED.exec(text)?.[0] ?? "";
  const rest = text.slice(earlier.length);
  if (/^\w*$/.test(rest)) {
    return { earlier: unbraced(earlier), label: "", prefix: rest, start: earlier.length };
  }
  const matcher = /^((\w+)\s*!?=(?!~)\s*)"?([^"]*)$/.exec(rest);
  if (!matcher) return undefined;
  const [, lead, label, prefix] = matcher;
  return { earlier: unbraced(earlier), label, prefix, start: earlier.length + lead.length };
}
