// A real server and a real browser for each test.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const BINARY = process.env.INTERLOG_BIN ?? join(import.meta.dirname, "../../target/debug/interlog");
const PATIENCE_MS = 30_000;
const LOOPBACK = /^http:\/\/(127\.0\.0\.1|localhost):/;

export function findProgram(name) {
  const path = process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);
  return path ?? assert.fail(`${name} is not on PATH; sudo apt-get install ${name}`);
}

export const launchBrowser = () => chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-gpu", "--disable-quic"] });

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

/** An HTTP server on a free loopback port, which ends with the test. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  const stop = () => server.close().closeAllConnections();
  t.after(stop);
  await once(server, "listening");
  return { port: server.address().port, stop };
}

/** A page of the test's own on another origin. Returns its port. */
export async function otherSite(t, html) {
  return (await listen(t, (_, response) => response.setHeader("content-type", "text/html").end(html))).port;
}

/** `interlog serve` on a free loopback port, with a folder of its own. */
export class Server {
  data = mkdtempSync(join(tmpdir(), "interlog-browser-"));
  url = "http://127.0.0.1:0";
  /** Sent with this class's own requests. */
  token;
  /** All that it has logged. */
  log = "";
  #child;

  /** `flags` and `env` are for `serve`. With `store`, the ledger is in that database. */
  constructor({ flags = [], env = {}, store } = {}) {
    this.flags = flags;
    this.env = { ...process.env, XDG_CONFIG_HOME: join(this.data, "config"), ...(store ? { INTERLOG_STORE: store } : { INTERLOG_DATA: this.data }), ...env };
  }

  async start() {
    const flags = ["serve", "--listen", new URL(this.url).host, ...this.flags];
    this.url = await eventually(async () => {
      this.#child = spawn(BINARY, flags, { stdio: ["ignore", "pipe", "pipe"], env: this.env });
      this.#child.stderr.setEncoding("utf8").on("data", (text) => (this.log += text));
      for await (const line of createInterface(this.#child.stdout)) return line.match(/http:\S+/)[0];
      throw new Error(`${BINARY} ${flags.join(" ")} did not start: ${this.log}`);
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
    return execFileSync(BINARY, words, { encoding: "utf8", stdio: "pipe", env: { ...this.env, INTERLOG_SERVER: this.url } }).trim();
  }

  /** Starts `interlog login`. Returns the link that it prints, its stdin, and a promise of how it ends. */
  async login(t, ...words) {
    const child = spawn(BINARY, ["login", ...words], { env: { ...this.env, INTERLOG_SERVER: this.url } });
    t.after(() => child.kill());
    let said = "";
    child.stderr.setEncoding("utf8").on("data", (text) => (said += text));
    const ended = once(child, "close").then(([status]) => ({ status, said }));
    const link = await eventually(() => said.match(/^(http\S+)\n/m)?.[1] ?? assert.fail(said));
    return { link, stdin: child.stdin, ended };
  }

  /** Asks the API at `/v1` with this credential. */
  api(path, credential, method = "GET", body) {
    return fetch(`${this.url}/v1${path}`, { method, body, headers: { authorization: `Bearer ${credential}`, "content-type": "application/json" } });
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

  /** As `append`, for more events than one batch may hold. */
  async appendAll(session, pairs) {
    for (let start = 0; start < pairs.length; start += 1000) await this.append(session, ...pairs.slice(start, start + 1000));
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

/**
 * A server and a browser profile that end with the test. A script error, a breach of the CSP or a request that leaves
 * loopback fails it. `serve` is for the server, and the other options are the profile's.
 */
export async function setUp(t, { serve, ...options } = {}) {
  const server = await new Server(serve).start();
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
    context.on("request", (request) => LOOPBACK.test(request.url()) || faults.push(`asked for ${request.url()}`));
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

export const rows = (page) => page.locator("#rows > li");
export const item = (page, part) => page.locator(`#items > [data-part="${part}"]`);

export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };

/** Opens the inbox's row with this text, and waits until its item is there. */
export async function openRow(page, text) {
  const row = rows(page).filter({ hasText: text }).first().locator("a");
  await row.click();
  await eventually(async () => assert.equal(await page.locator("#rows [aria-current]").getAttribute("href"), await row.getAttribute("href")));
  await page.locator("main:not([aria-busy])").waitFor();
}

/** Waits until the buttons that have just appeared or moved take a press. */
export const armed = (page) => eventually(async () => assert.equal(await page.locator(".arming").count(), 0));

/** Whether the element's first line is on the screen, with nothing over it. */
export const isOnScreen = (locator) =>
  locator.evaluate((it) => {
    const { left, top, width } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(left + width / 2, top + 8));
  });
export const comesOnScreen = (locator) => eventually(async () => assert.ok(await isOnScreen(locator), `${locator} is off the screen`));

export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

export async function signIn(page, token) {
  await page.getByLabel("Token", { exact: true }).fill(token);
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
export const started = (call_id, more) => ["tool_started", { call_id, tool: "step", ...more }];
export const ended = (call_id, more) => ["tool_ended", { call_id, ok: true, ...more }];
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
