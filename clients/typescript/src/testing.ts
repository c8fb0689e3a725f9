// A throwaway ledger for tests, in Node. It runs the real binary, which the package `interlog-cli` installs.

import { spawn, spawnSync, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Part } from "./gen/types.js";
import { Ledger } from "./ledger.js";

export interface TemporaryLedgerOptions {
  /** More flags for `interlog serve`. */
  flags?: string[];
  /** Defaults to `INTERLOG_BIN`, or else the binary of `interlog-cli`, or else the `interlog` on the `PATH`. */
  binary?: string;
}

/** An `interlog serve` on a free loopback port, with a data folder of its own. */
export class TemporaryLedger {
  /** Where it listens, once it has started. */
  url = "http://127.0.0.1:0";
  /** Its data folder. */
  data = mkdtempSync(join(tmpdir(), "interlog-"));
  /** The flags of its next start. */
  flags: string[];
  /** The server of its latest start. */
  process?: ChildProcess;
  readonly #binary: string;
  readonly #clients: Ledger[] = [];

  /** One that has yet to start. */
  constructor({ flags = [], binary = findBinary() }: TemporaryLedgerOptions = {}) {
    this.flags = flags;
    this.#binary = binary;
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
    for await (const line of createInterface(server.stdout)) {
      this.url = line.slice(line.lastIndexOf(" ") + 1);
      return this;
    }
    await this.stop();
    throw new Error("the ledger did not start; its reason is on stderr");
  }

  /** Ends the server and keeps its data. With `SIGKILL` it is a crash. */
  async stop(signal: "SIGTERM" | "SIGKILL" = "SIGTERM"): Promise<void> {
    if (!this.process || !isRunning(this.process)) return;
    this.process.kill(signal);
    await once(this.process, "exit");
  }

  /** Closes its clients, ends the server and removes its data. */
  async close(): Promise<void> {
    for (const client of this.#clients) client.close();
    await this.stop();
    rmSync(this.data, { recursive: true, force: true });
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
