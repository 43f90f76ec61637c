// The server's HTTP API.
import { queryString } from "./address.js";

/** @import { Page, Params } from "./address.js" */

const PATIENCE_MS = 60_000;
const RECONNECT_MS = 2000;

export const storedToken = () => localStorage.getItem("token") ?? "";

/** @param {string} secret Empty to sign out. */
export function storeToken(secret) {
  if (secret) localStorage.setItem("token", secret);
  else localStorage.removeItem("token");
}

/** The server wants a token, or one with another role. */
export class AccessError extends Error {}

/**
 * @param {string} method
 * @param {Params} fields
 */
export function apiUrl(method, fields = {}) {
  // Relative, for a proxy that adds a prefix; fetch refuses a URL with a password.
  return new URL(`api/v1/${method}${queryString(fields)}`, location.origin + location.pathname)
    .href;
}

/**
 * Fetches, and throws the server's own words if it refuses.
 * @param {string} url
 * @param {{method?: string, body?: BodyInit, signal?: AbortSignal, token?: string}} options
 */
export async function request(url, { token = storedToken(), ...options } = {}) {
  // With this header the server does not have the browser ask for a password.
  const headers = new Headers({ "X-Requested-With": "fetch" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(url, { ...options, headers }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  const message = refusal.message ?? `The server answered with status ${response.status}.`;
  throw [401, 403].includes(response.status) ? new AccessError(message) : new Error(message);
}

/**
 * Gives a whole answer as JSON, or gives up on it.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {Parameters<typeof request>[1]} [options]
 */
export async function answerOf(url, signal, options) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  try {
    const either = AbortSignal.any([signal, late.signal]);
    return await (await request(url, { ...options, signal: either })).json();
  } catch (cause) {
    if (!late.signal.aborted) throw cause;
    throw new Error(`The server did not answer within ${PATIENCE_MS / 1000} s.`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @template {keyof v1.Answers} M
 * @param {M} method
 * @param {Params} fields
 * @param {AbortSignal} signal
 * @returns {Promise<v1.Answers[M]>}
 */
export function query(method, fields, signal) {
  return answerOf(apiUrl(method, fields), signal);
}

/**
 * For a request that changes something, or that has a list.
 * @template {keyof v1.Answers} M
 * @param {M} method
 * @param {object} message
 * @param {AbortSignal} signal
 * @returns {Promise<v1.Answers[M]>}
 */
export function post(method, message, signal) {
  return answerOf(apiUrl(method), signal, { method: "POST", body: JSON.stringify(message) });
}

/**
 * The RunSelection that an address asks for.
 * @param {Page["params"]} params
 */
export function selection({ where, since, until }) {
  return { "selection.selector": where, "selection.since": since, "selection.until": until };
}

/**
 * @param {{path: string, file: File}[]} files
 * @param {Params} fields Labels and context.
 * @returns {Promise<v1.PushFilesResponse>}
 */
export async function pushFiles(files, fields) {
  const body = new FormData();
  for (const { path, file } of files) body.append("file", file, path);
  return (await request(apiUrl("push-files", fields), { method: "POST", body })).json();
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
