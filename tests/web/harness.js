// The real server and a real browser, for the tests and the benchmark.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SAMPLES = join(ROOT, "examples/samples");
export const CORPUS = resolve(ROOT, process.env.FLEETPROF_CORPUS ?? "../shared/corpus");
export const BIN = resolve(ROOT, process.env.FLEETPROF_BIN ?? "build/bin");
const ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("FLEETPROF_")),
);

/** `fleetprof serve` on free loopback ports, which it keeps across restarts. */
export class Server {
  folder = mkdtempSync(join(tmpdir(), "fleetprof-web-"));
  data = join(this.folder, "data");
  grpc = "127.0.0.1:0";
  http = "127.0.0.1:0";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;

  get url() {
    return `http://${this.http}/`;
  }

  /** @param {string[]} flags */
  async start(...flags) {
    const args = ["serve", "--data", this.data, "--grpc", this.grpc, "--http", this.http, ...flags];
    const child = spawn(join(BIN, "fleetprof"), args, { env: ENV });
    this.#process = child;
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    for await (const line of createInterface(child.stdout)) {
      [, this.grpc, this.http] = /gRPC (\S+), web page \w+:\/\/([^/]+)/.exec(line) ?? [];
      return this;
    }
    throw new Error(`the server did not start: ${log}`);
  }

  async stop() {
    if (this.#process?.kill()) await once(this.#process, "exit");
  }

  /**
   * Stops it in its tracks, or lets it go on.
   * @param {boolean} frozen
   */
  freeze(frozen) {
    this.#process?.kill(frozen ? "SIGSTOP" : "SIGCONT");
  }

  async remove() {
    this.freeze(false);
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  /**
   * Runs one of the built programs, and gives what it printed.
   * @param {string} program
   * @param {(string | number)[]} args
   */
  async run(program, ...args) {
    // Leases and spools stay in the server's folder.
    const own = {
      XDG_STATE_HOME: this.folder,
      FLEETPROF_LEASE_DIR: this.folder,
      FLEETPROF_SYSFS: this.folder,
    };
    const env = { ...ENV, ...own, FLEETPROF_SERVER: this.grpc };
    return (await promisify(execFile)(join(BIN, program), args.map(String), { env })).stdout;
  }

  /** @param {Record<string, string | number | string[]>} flags */
  simulate(flags) {
    return this.run(
      "fleetprof-simulate",
      ...Object.entries(flags).flatMap(([name, values]) =>
        [values].flat().flatMap((value) => [`--${name}`, value]),
      ),
    );
  }

  /**
   * @param {string[]} args
   * @returns {Promise<string>} The id of the first run.
   */
  async push(...args) {
    return JSON.parse(await this.run("fleetprof", "push", ...args, "--format", "json")).runs[0].id;
  }

  /**
   * @param {string} method
   * @param {Record<string, string>} fields
   * @param {string | Blob} [body]
   */
  async api(method, fields = {}, body) {
    const response = await fetch(`${this.url}api/v1/${method}?${new URLSearchParams(fields)}`, {
      method: body ? "POST" : "GET",
      body,
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}

/** Debian's Chromium, in which no name resolves, so it reaches only 127.0.0.1. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.FLEETPROF_CHROMIUM ?? "/usr/bin/chromium",
    args: [
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--no-proxy-server",
      "--disable-gpu",
    ],
  });
}

/**
 * Waits until the current view has loaded, and gives the page's times in milliseconds: when
 * it was painted, and when the parts that come later were too.
 * @param {Page} page
 */
export function drawn(page) {
  return page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const paintedWithout = async (/** @type {string} */ waiting) => {
      while (!document.querySelector("main") || document.querySelector(waiting)) await frame();
      await frame();
      return performance.now();
    };
    await frame();
    const busy = 'main:not([aria-busy="false"])';
    return {
      painted: await paintedWithout(busy),
      whole: await paintedWithout(`${busy}, .loading`),
    };
  });
}
