// One server for a test file, and a fresh session for each test.

import { after } from "node:test";
import { Ledger } from "interlog";
import { Proxy, Server } from "./server.js";

export const server = await new Server("--max-page-items", "7", "--max-wait-ms", "2000").start();
export const ledger = new Ledger({ server: server.url });
after(() => server.close());

let sessions = 0;

export function newSession() {
  return ledger.session(`s${++sessions}`);
}

/** The same session through a proxy. */
export async function proxied(t, session, options) {
  const proxy = await new Proxy(server).start();
  t.after(() => proxy.stop());
  return { proxy, remote: new Ledger({ server: proxy.url, ...options }).session(session.name) };
}

/** The messages of the warnings of this name that a test causes. */
export function warningsNamed(t, name) {
  const { mock } = t.mock.method(process, "emitWarning", () => undefined);
  return () => mock.calls.filter((call) => call.arguments[1] === name).map((call) => call.arguments[0]);
}
