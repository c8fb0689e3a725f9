// A real ledger with tokens, and `interlog acp` processes against it.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const run = promisify(execFile);
const BIN = process.env.INTERLOG_BIN ?? assert.fail("set INTERLOG_BIN, or use `cargo xtask test acp`");
const LIMITS = ["--max-event-bytes", "64KiB"];
const PATIENCE_MS = 60_000;
const node = (script) => `'${process.execPath}' '${fileURLToPath(new URL(script, import.meta.url))}'`;
const EXAMPLE = node("example.js");

export const OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({
  optionId: kind,
  name: kind,
  kind,
}));

export async function eventually(what, poll) {
  for (const started = Date.now(); Date.now() - started < PATIENCE_MS; await sleep(50)) {
    const value = await poll();
    if (value) return value;
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** Waits until none of these processes runs. An orphan may stay a zombie where nothing reaps it. */
export function gone(pids) {
  return eventually("the agent's processes are gone", async () => {
    const { stdout } = await run("ps", ["-o", "stat=", "-p", pids.join()]).catch((error) => {
      if (error.code !== 1) throw error;
      return error;
    });
    return !/^\s*[^Z\s]/m.test(stdout);
  });
}

/** One end of a JSON-RPC connection, played by the test. */
export class Peer {
  lines = [];
  #output;
  #ids = 0;

  constructor(input, output) {
    this.#output = output.on("error", () => {});
    createInterface({ input })
      .on("line", (line) => this.lines.push(line))
      .on("error", () => {});
  }

  /** Removes and returns the first line that fits, once it has come. */
  takeLine(fits) {
    return eventually(`a message fits ${fits}`, () => {
      const index = this.lines.findIndex((line) => fits(JSON.parse(line)));
      return index >= 0 && this.lines.splice(index, 1)[0];
    });
  }

  async take(method) {
    return JSON.parse(await this.takeLine((message) => message.method === method));
  }

  async replyTo(id) {
    return JSON.parse(await this.takeLine((message) => message.id === id && !message.method));
  }

  write(line) {
    this.#output.write(Buffer.concat([line, "\n"].map((piece) => Buffer.from(piece))));
  }

  send(message) {
    this.write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  request(method, params, id = this.#ids++) {
    this.send({ id, method, params });
    return this.replyTo(id);
  }

  async serve(method, result) {
    const request = await this.take(method);
    this.send({ id: request.id, result });
    return request.params;
  }

  end() {
    this.#output.end();
  }
}

class Agent extends Peer {
  update(sessionUpdate, fields, sessionId = "a") {
    this.send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
  }

  say(text, sessionId) {
    this.update("agent_message_chunk", { content: { type: "text", text } }, sessionId);
  }

  /** Resolves to the id of the option chosen, or "cancelled". */
  async permit(toolCall, options = OPTIONS, sessionId = "a") {
    const { result } = await this.request("session/request_permission", { sessionId, toolCall, options });
    return result.outcome.optionId ?? result.outcome.outcome;
  }

  /** Resolves once the bridge could read all that the agent has said. */
  flush() {
    this.write("\t");
    return this.takeLine((message) => message.flushed);
  }

  async greet(session = {}) {
    this.hello = await this.serve("initialize", { protocolVersion: 1 });
    await this.serve("session/new", { sessionId: "a", ...session });
  }

  async prompted() {
    this.prompt = await this.take("session/prompt");
  }

  finish(stopReason = "end_turn") {
    this.send({ id: this.prompt.id, result: { stopReason } });
  }
}

export class World {
  folder = mkdtempSync(join(tmpdir(), "acp-"));
  url = "http://127.0.0.1:0";
  tokens = {};
  #processes = [];

  static async start(t) {
    const world = new World();
    t.after(() => world.#stop());
    for (const [name, role] of Object.entries({ bridge: "agent", desk: "responder", ada: "responder" })) {
      const flags = ["--data", world.path("data"), "--name", name, "--role", role];
      world.tokens[name] = (await run(BIN, ["token", "create", ...flags])).stdout.trim();
    }
    await world.serve();
    world.declare();
    return world;
  }

  path(name) {
    return join(this.folder, name);
  }

  declare(more = "", file = "config/interlog/connectors.toml") {
    const text = `[connectors.example]\ncommand = "${EXAMPLE}"
      [connectors.puppet]\ncommand = "${node("puppet.js")}"\nenv.STRINGS = "${this.path("strings")}"\n${more}`;
    mkdirSync(dirname(this.path(file)), { recursive: true });
    writeFileSync(this.path(file), text);
  }

  /** Starts the ledger, on the port that it had before. Another connection may have that for a moment. */
  async serve() {
    this.url = await eventually("the ledger listens", async () => {
      const listen = new URL(this.url).host;
      this.ledger = this.#spawn([BIN, "serve", "--data", this.path("data"), "--listen", listen, ...LIMITS]);
      await eventually("it starts", () => this.ledger.out.includes("\n") || this.ledger.exitCode !== null);
      return /listening on (\S+)/.exec(this.ledger.out)?.[1];
    });
  }

  async killLedger() {
    this.ledger.kill("SIGKILL");
    await this.ledger.exited();
  }

  /** `interlog ARGS`, with what it has printed in `out` and `err`. */
  interlog(args, { env, terminal, shell = [] } = {}) {
    const pty = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    return this.#spawn([...(terminal ? ["python3", "-c", pty] : []), ...shell, BIN, ...args], {
      INTERLOG_SERVER: this.url,
      INTERLOG_TOKEN: this.tokens.bridge,
      INTERLOG_RESPONDER_TOKEN: this.tokens.desk,
      ...env,
    });
  }

  acp(connector, flags = [], options = {}) {
    return this.interlog(["acp", "--connector", connector, "--session", "s", ...flags], options);
  }

  /** A bridge, and the agent that it has started. */
  async puppet(flags, options) {
    const strings = createServer({ allowHalfOpen: true }).listen(this.path("strings")).unref();
    let socket;
    strings.once("connection", (connection) => (socket = connection.unref()));
    const bridge = this.acp("puppet", flags, options);
    await eventually("the agent starts", () => socket ?? assert.equal(bridge.exitCode, null, bridge.err));
    strings.close();
    const agent = new Agent(socket, socket);
    return { bridge, agent: Object.assign(agent, JSON.parse(await agent.takeLine((first) => first.pids))) };
  }

  /** As `puppet`, in the middle of its one turn. */
  async turn(flags = [], options = {}) {
    const { bridge, agent } = await this.puppet(["--prompt", "go", ...flags], options);
    await agent.greet();
    await agent.prompted();
    return { bridge, agent };
  }

  /** As `puppet` with `--proxy`, and an editor that has shaken hands. */
  async proxy({ clientCapabilities, env } = {}) {
    const { agent, bridge } = await this.puppet(["--proxy"], { env });
    const editor = new Peer(bridge.stdout, bridge.stdin);
    const hello = editor.request("initialize", { protocolVersion: 2, clientCapabilities });
    agent.hello = await agent.serve("initialize", { protocolVersion: 1 });
    await hello;
    const prompt = async (sessionId = "a") => {
      const params = { sessionId, prompt: [{ type: "text", text: `in ${sessionId}` }] };
      editor.send({ id: sessionId, method: "session/prompt", params });
      await agent.prompted();
    };
    return { agent, bridge, editor, prompt };
  }

  async http(path, body, token = "ada") {
    const headers = { authorization: `Bearer ${this.tokens[token]}`, connection: "close" };
    const reply = await fetch(this.url + path, { method: body ? "POST" : "GET", headers, body });
    return reply.text();
  }

  async view(session = "s") {
    return JSON.parse(await this.http(`/v1/sessions/${encodeURIComponent(session)}`));
  }

  async calls(session) {
    return (await this.view(session)).parts?.filter((part) => part.kind !== "text") ?? [];
  }

  async states(session) {
    return (await this.calls(session)).map((part) => part.state);
  }

  part(state = "pending", session = "s") {
    const find = async () => (await this.calls(session)).find((part) => part.state === state);
    return eventually(`a part is ${state}`, find);
  }

  /** Answers the waiting part as an inbox would, and returns the refusal if there is one. */
  async answer(action, fields = {}, session = "s") {
    return this.append(
      "answer",
      { part: (await this.part("pending", session)).part, action, ...fields },
      session,
    );
  }

  async append(type, data, session = "s", token = "ada") {
    const body = JSON.stringify({ events: [{ type, data }] });
    return JSON.parse(await this.http(`/v1/sessions/${encodeURIComponent(session)}/events`, body, token))
      .error;
  }

  #spawn([program, ...args], env) {
    const own = { XDG_CONFIG_HOME: this.path("config"), XDG_STATE_HOME: this.path("state"), NO_COLOR: "1" };
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("INTERLOG_"));
    const child = spawn(program, args, {
      cwd: this.folder,
      env: { ...Object.fromEntries(inherited), ...own, ...env },
    });
    Object.assign(child, { out: "", err: "", closed: false });
    child.stdout.on("data", (text) => (child.out += text));
    child.stderr.on("data", (text) => (child.err += text));
    child.stdin.on("error", () => {});
    child.on("close", () => (child.closed = true));
    child.exited = () => eventually(`${args} exits`, () => child.closed).then(() => child.exitCode);
    child.shows = (text) => eventually(`${text} is shown`, () => (child.out + child.err).includes(text));
    this.#processes.push(child);
    return child;
  }

  async #stop() {
    const running = this.#processes.filter((child) => child.kill("SIGKILL"));
    await Promise.all(running.map((child) => once(child, "exit")));
    rmSync(this.folder, { recursive: true, maxRetries: 3 });
  }
}
