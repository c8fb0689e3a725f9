// A real `interlog serve` on a free port, and a proxy that breaks connections to it.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { TemporaryLedger } from "interlog/testing";

const binary = process.env.INTERLOG_BIN;
if (!binary)
  throw new Error("name the interlog binary in INTERLOG_BIN, or run `cargo xtask test typescript`");
for (const name of Object.keys(process.env))
  if (name.startsWith("INTERLOG_")) Reflect.deleteProperty(process.env, name);

export class Server extends TemporaryLedger {
  constructor(...flags) {
    super({ flags, binary });
  }

  /** The tokens that `interlog init` makes, by name. */
  init(...flags) {
    const command = ["init", "--data", this.data, "--json", ...flags];
    const lines = execFileSync(binary, command, { encoding: "utf8", stdio: "pipe" }).trim().split("\n");
    return Object.fromEntries(
      lines.map((line) => JSON.parse(line)).map(({ info, token }) => [info.name, token]),
    );
  }

  /** On a new port, since another test may have taken the last. A `Proxy` keeps one address. */
  start() {
    this.url = "http://127.0.0.1:0";
    return super.start();
  }

  stop(signal = "SIGKILL") {
    return super.stop(signal);
  }

  cli(...args) {
    return execFileSync(binary, [...args, "--server", this.url], { encoding: "utf8", stdio: "pipe" });
  }

  backup() {
    this.cli("backup", `${this.data}.backup`);
  }

  /** Stops, and puts the backup in the place of its data. */
  async restore(...flags) {
    await this.stop();
    rmSync(this.data, { recursive: true });
    execFileSync(binary, ["restore", `${this.data}.backup`, "--data", this.data, ...flags], {
      stdio: "pipe",
    });
    rmSync(`${this.data}.backup`);
  }

  /** Stops, and goes on with what can be read of its data. */
  async salvage() {
    await this.stop();
    const damaged = this.data;
    this.data = `${damaged}.salvaged`;
    execFileSync(binary, ["salvage", "--data", damaged, "--into", this.data], { stdio: "pipe" });
    rmSync(damaged, { recursive: true });
  }
}

/** Keeps one address while the server behind it restarts. */
export class Proxy {
  #sockets = new Set();
  #listener = createServer((client) => this.#join(client));
  #loseReplyTo;

  constructor(server) {
    this.server = server;
  }

  async start() {
    await once(this.#listener.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#listener.address().port}`;
    return this;
  }

  /** Passes on the next request that holds this text, and nothing back on its connection. */
  loseReplyTo(text) {
    this.#loseReplyTo = text;
  }

  /** Whether that request has come. */
  get hasMuted() {
    return this.#loseReplyTo === undefined;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  stop() {
    this.#listener.close();
    this.cut();
  }

  #join(client) {
    if (!isRunning(this.server.process)) return client.destroy();
    const upstream = connect(Number(new URL(this.server.url).port), "127.0.0.1");
    let isMuted = false;
    client.on("data", (bytes) => {
      if (this.#loseReplyTo && bytes.includes(this.#loseReplyTo)) [isMuted, this.#loseReplyTo] = [true];
      upstream.write(bytes);
    });
    upstream.on("data", (bytes) => isMuted || client.write(bytes));
    for (const socket of [client, upstream]) {
      this.#sockets.add(socket.setNoDelay());
      socket.on("error", () => socket.destroy());
      socket.on("close", () => [client, upstream].forEach((each) => this.#sockets.delete(each.destroy())));
    }
  }
}

function isRunning(child) {
  return child.exitCode === null && child.signalCode === null;
}

export async function end(child, signal = "SIGKILL") {
  if (!isRunning(child)) return;
  child.kill(signal);
  await once(child, "exit");
}

export async function firstLine(child) {
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${child.spawnfile} ended without printing a line`);
}

/** The first truthy result of a check. */
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(10)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`never came true: ${check}`);
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The first part of a session that is in this state, once there is one. */
export async function partIn(session, state) {
  for await (const view of session.watch({ signal: AbortSignal.timeout(60_000) })) {
    const found = view.parts.find((part) => part.state === state);
    if (found) return found;
  }
  throw new Error(`the session closed with no ${state} part`);
}

/** Answers the next part that waits. */
export async function respond(session, answer = { action: "accept" }) {
  const part = await partIn(session, "pending");
  await session.answer(part.part, answer);
  return part;
}
