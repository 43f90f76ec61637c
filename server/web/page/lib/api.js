// The server's HTTP API.
import { queryString } from "./address.js";

/** @import { Page, Params } from "./address.js" */

const RECONNECT_MS = 2000;

/**
 * @param {string} method
 * @param {Params} fields
 */
export function apiUrl(method, fields) {
  // Relative, for a proxy that adds a prefix; fetch refuses a URL with a password.
  return new URL(`api/v1/${method}${queryString(fields)}`, location.origin + location.pathname)
    .href;
}

/**
 * Fetches, and throws the server's own words if it refuses.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.message ?? `The server answered with status ${response.status}.`);
}

/**
 * @template {keyof v1.Answers} M
 * @param {M} method
 * @param {Params} fields
 * @param {AbortSignal} signal
 * @returns {Promise<v1.Answers[M]>}
 */
export async function query(method, fields, signal) {
  return (await request(apiUrl(method, fields), { signal })).json();
}

/**
 * The RunSelection that an address asks for.
 * @param {Page["params"]} params
 */
export function selection({ where, since, until }) {
  return { "selection.selector": where, "selection.since": since, "selection.until": until };
}

/**
 * @param {File} file
 * @param {v1.Labels} labels
 * @returns {Promise<v1.PushResponse>}
 */
export async function push(file, labels) {
  const url = apiUrl("push", { ...labels, source_name: file.name });
  const headers = { "Content-Type": "application/octet-stream" };
  return (await request(url, { method: "POST", headers, body: file })).json();
}

/**
 * The lines of a streamed answer, as many at a time as have come.
 * @param {Response} response
 */
async function* linesOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    yield lines;
  }
}

/**
 * Says when runs arrive until `signal` fires, and misses none over a lost connection.
 * A hidden tab gives up its connection, since a browser has only six a server.
 * @param {string | undefined} selector
 * @param {AbortSignal} signal
 * @param {() => void} onRuns
 * @param {(connected: boolean) => void} onState
 */
export function followRuns(selector, signal, onRuns, onState) {
  let token = "";
  let connection = new AbortController();

  async function connect() {
    connection.abort();
    if (signal.aborted || (document.hidden && token)) return;
    connection = new AbortController();
    const own = connection.signal;
    try {
      const url = apiUrl("FollowRuns", { selector, resume_token: token });
      for await (const lines of linesOf(await request(url, { signal: own }))) {
        /** @type {v1.FollowRunsResponse[]} */
        const messages = lines.map((line) => JSON.parse(line));
        token = messages.findLast((message) => message.resume_token)?.resume_token ?? token;
        onState(true);
        if (messages.some((message) => message.run)) onRuns();
        if (document.hidden) return connection.abort();
      }
    } catch {
      // However the stream ended, the remedy is to open it again.
    }
    if (own.aborted) return;
    onState(false);
    setTimeout(connect, RECONNECT_MS);
  }

  signal.addEventListener("abort", () => connection.abort());
  document.addEventListener("visibilitychange", connect, { signal });
  connect();
}
