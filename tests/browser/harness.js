// A real server and a real browser for each test.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const BINARY = process.env.INTERLOG_BIN ?? join(import.meta.dirname, "../../target/debug/interlog");
const PATIENCE_MS = 30_000;

export function launchBrowser() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; sudo apt-get install chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Repeats a check until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until the element's visible text matches. */
export const shows = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern));

/** `interlog serve` on a free loopback port, with a folder of its own. */
export class Server {
  data = mkdtempSync(join(tmpdir(), "interlog-browser-"));
  url = "http://127.0.0.1:0";
  /** Sent with this class's own requests. */
  token;
  #child;

  async start() {
    const flags = ["serve", "--data", this.data, "--listen", new URL(this.url).host];
    this.url = await eventually(async () => {
      this.#child = spawn(BINARY, flags, { stdio: ["ignore", "pipe", "ignore"] });
      for await (const line of createInterface(this.#child.stdout)) return line.match(/http:\S+/)[0];
      throw new Error(`${BINARY} ${flags.join(" ")} did not start`);
    });
    return this;
  }

  async stop(signal = "SIGKILL") {
    if (this.#child.kill(signal)) await once(this.#child, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.data, { recursive: true });
  }

  /** Runs a command on this server and its folder. */
  run(...words) {
    const env = { ...process.env, INTERLOG_SERVER: this.url, INTERLOG_DATA: this.data };
    return execFileSync(BINARY, words, { encoding: "utf8", stdio: "pipe", env }).trim();
  }

  tokens(...words) {
    return this.run("token", ...words);
  }

  /** Makes a token, and waits until the server knows it. From then on the ledger needs one. */
  async createToken(name, role) {
    const token = this.tokens("create", "--name", name, "--role", role);
    await eventually(async () => {
      assert.equal((await fetch(`${this.url}/v1/pending`)).status, 401);
      const headers = { authorization: `Bearer ${token}` };
      assert.notEqual((await fetch(`${this.url}/v1/pending`, { headers })).status, 401);
    });
    return token;
  }

  /** The reply as text, in which numbers are still exact. */
  async call(method, session, path, body) {
    const headers = { "content-type": "application/json", ...(this.token && { authorization: `Bearer ${this.token}` }) };
    const response = await fetch(`${this.url}/v1/sessions/${encodeURIComponent(session)}${path}`, { method, headers, body });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text;
  }

  /** Appends `[type, data]` pairs, and returns the last one's part. A BigInt is sent as an exact number. */
  async append(session, ...pairs) {
    const events = pairs.map(([type, data = {}]) => ({ type, data }));
    const marked = JSON.stringify({ events }, (_, value) => (typeof value === "bigint" ? `#${value}#` : value));
    const reply = await this.call("POST", session, "/events", marked.replace(/"#(\d+)#"/g, "$1"));
    return JSON.parse(reply).results.at(-1).part;
  }

  partText(session, part) {
    return this.call("GET", session, `/parts/${part}?wait_ms=0`);
  }

  async part(session, part) {
    return JSON.parse(await this.partText(session, part));
  }
}

let browser;

export async function closeBrowser() {
  await (await browser)?.close();
}

/** A server and a browser profile that end with the test. A script error or a breach of the CSP fails it. */
export async function setUp(t, options = {}) {
  const server = await new Server().start();
  const [contexts, faults] = [[], []];
  t.after(async () => {
    await Promise.all(contexts.map((context) => context.close()));
    await server.remove();
    assert.deepEqual(faults, []);
  });
  /** Another person's browser. Returns the function that opens a tab in it. */
  async function person() {
    const context = await (await (browser ??= launchBrowser())).newContext({ baseURL: server.url, locale: "en-GB", ...options });
    contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (fault) => faults.push(fault.error().stack));
    context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    return async (path) => {
      const page = await context.newPage();
      await page.goto(path);
      return page;
    };
  }
  return { server, open: await person(), person, faults };
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const chip = (scope) => scope.locator(".chip > summary");

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await button(page, "Sign out").waitFor();
  await page.waitForLoadState();
  return page;
}

/** Keeps a page from hearing of changes, as a slow network would. */
export async function deafen(page) {
  await page.route(/\/ui\/live/, () => {});
  await page.reload();
}

export const approval = (args, more) => ["tool_started", { call_id: "c", tool: "pay", args, require_confirmation: true, ...more }];
export const ask = (kind, payload, more) => ["elicitation", { call_id: "q", kind, payload, ...more }];
export const form = (properties, required = []) => ask("form", { message: "Details?", requestedSchema: { type: "object", properties, required } });
export const answer = (part, action, more) => ["answer", { part, action, ...more }];
export const text = (delta, more) => ["text", { message_id: "m", delta, ...more }];
