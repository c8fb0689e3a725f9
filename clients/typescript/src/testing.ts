// A throwaway ledger for tests, in Node. It runs the real binary, which the package `interlog-cli` installs.

import { spawn, spawnSync, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Part } from "./gen/types.js";
import { Ledger } from "./ledger.js";

export interface TemporaryLedgerOptions {
  /** More flags for `interlog serve`. */
  flags?: string[];
  /** Defaults to `INTERLOG_BIN`, or else the binary of `interlog-cli`, or else the `interlog` on the `PATH`. */
  binary?: string;
  /** A data folder to use in place of a new one. It is kept. */
  data?: string;
  /** A server that takes longer to start or to stop is killed. Defaults to a minute. */
  timeoutMs?: number;
}

/** An `interlog serve` on a free loopback port, with a data folder of its own. */
export class TemporaryLedger {
  /** Where it listens, once it has started. */
  url = "http://127.0.0.1:0";
  /** Its data folder. */
  data: string;
  /** The flags of its next start. */
  flags: string[];
  /** How long it may take to start or to stop. */
  timeoutMs: number;
  /** The server of its latest start. */
  process?: ChildProcess;
  readonly #binary: string;
  readonly #ownsData: boolean;
  readonly #clients: Ledger[] = [];

  /** One that has yet to start. */
  constructor({ flags = [], binary = findBinary(), data, timeoutMs = 60_000 }: TemporaryLedgerOptions = {}) {
    this.flags = flags;
    this.timeoutMs = timeoutMs;
    this.data = data ?? mkdtempSync(join(tmpdir(), "interlog-"));
    this.#binary = binary;
    this.#ownsData = data === undefined;
  }

  /** A new one that listens. */
  static async start(options?: TemporaryLedgerOptions): Promise<TemporaryLedger> {
    const ledger = new TemporaryLedger(options);
    return ledger.start().catch(async (error: unknown) => {
      await ledger.close();
      throw error;
    });
  }

  /** Resolves once it listens. After a `stop`, it has the same address and data. */
  async start(): Promise<this> {
    if (isRunning(this.process)) throw new Error("the ledger is running already");
    const command = ["serve", "--listen", this.url.replace(/^\w+:\/\//, ""), ...this.flags];
    const server = spawn(this.#binary, command, {
      env: this.#environment(),
      stdio: ["ignore", "pipe", "inherit"],
    });
    await once(server, "spawn").catch((cause: unknown) => {
      throw this.#cannotRun(cause);
    });
    this.process = server;
    const line = await this.#inTime(server, "start", firstLine(server.stdout));
    if (line === undefined) {
      await this.stop();
      throw new Error("the ledger did not start; its reason is on stderr");
    }
    this.url = line.slice(line.lastIndexOf(" ") + 1);
    return this;
  }

  /** Ends the server and keeps its data. With `SIGKILL` it is a crash. */
  async stop(signal: "SIGTERM" | "SIGKILL" = "SIGTERM"): Promise<void> {
    if (!this.process || !isRunning(this.process)) return;
    this.process.kill(signal);
    await this.#inTime(this.process, "stop", once(this.process, "exit"));
  }

  /** Closes its clients, ends the server and removes its data. */
  async close(): Promise<void> {
    for (const client of this.#clients) client.close();
    await this.stop().finally(() => {
      if (this.#ownsData) rmSync(this.data, { recursive: true, force: true });
    });
  }

  /** A client of the running ledger, with no token unless you give one. */
  client(token = ""): Ledger {
    const client = new Ledger({ server: this.url, token });
    this.#clients.push(client);
    return client;
  }

  /** Makes a token. From then on every client needs one. */
  token(name: string, role: string): string {
    const command = ["token", "create", "--name", name, "--role", role];
    const made = spawnSync(this.#binary, command, { env: this.#environment(), encoding: "utf8" });
    if (made.error) throw this.#cannotRun(made.error);
    if (made.status !== 0) throw new Error(made.stderr.trim());
    return made.stdout.trim();
  }

  /** The work must end when the server does. */
  async #inTime<T>(server: ChildProcess, action: string, work: Promise<T>): Promise<T> {
    const late = AbortSignal.timeout(this.timeoutMs);
    const kill = (): boolean => server.kill("SIGKILL");
    late.addEventListener("abort", kill);
    const outcome = await work.finally(() => late.removeEventListener("abort", kill));
    if (late.aborted) throw new Error(`the ledger did not ${action} within ${this.timeoutMs} ms`);
    return outcome;
  }

  /** It has none of the developer's settings: `INTERLOG_STORE` would aim it at a real ledger. */
  #environment(): NodeJS.ProcessEnv {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("INTERLOG_"));
    return { ...Object.fromEntries(inherited), INTERLOG_DATA: this.data, INTERLOG_LOG: "error" };
  }

  #cannotRun(cause: unknown): Error {
    const cure = "install the package interlog-cli, or name a binary in INTERLOG_BIN";
    return new Error(`cannot run ${this.#binary}; ${cure}`, { cause });
  }
}

/** The oldest part that waits for a person, as soon as there is one. */
export async function nextWaiting(ledger: Ledger, { timeoutMs = 30_000 } = {}): Promise<Part> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(10)) {
    for await (const part of ledger.pending()) return part;
    if (Date.now() >= deadline) throw new Error(`nothing came to wait for a person within ${timeoutMs} ms`);
  }
}

async function firstLine(output: Readable): Promise<string | undefined> {
  for await (const line of createInterface(output)) return line;
  return undefined;
}

function isRunning(server?: ChildProcess): boolean {
  return server?.exitCode === null && server.signalCode === null;
}

/** The binary itself, since a launcher cannot pass `SIGKILL` on. */
function findBinary(): string {
  if (process.env.INTERLOG_BIN) return process.env.INTERLOG_BIN;
  try {
    const launcher = createRequire(import.meta.url).resolve("interlog-cli/package.json");
    return createRequire(launcher).resolve(`interlog-cli-${process.platform}-${process.arch}/interlog`);
  } catch {
    return "interlog";
  }
}
