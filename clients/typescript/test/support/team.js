// A ledger with tokens, a client for each role, and a session full of what a customer must not see.

import assert from "node:assert/strict";
import { after } from "node:test";
import { Ledger } from "interlog";
import { Proxy, Server } from "./server.js";

// Every value that must be hidden from a guest holds SECRET.
const POLICY = `
[people.ada]
addresses = ["ada@example.com"]

[[rule]]
name = "SECRET-rule"
tool = "refund"
then = "ask"
approvers = ["SECRET-staff"]
message = "SECRET-advice"

[[rule]]
name = "SECRET-ban"
tool = "wire"
then = "deny"
message = "SECRET-denial"

[[rule]]
name = "consent"
tool = "change_address"
when = "args.city != 'Atlantis'"
then = "ask"
approvers = ["requester"]

[[rule]]
name = "SECRET-check"
tool = "change_address"
then = "ask"
approvers = ["SECRET-staff"]
`;

export const server = new Server("--max-page-items", "7");
export const adminToken = server.token("root", "admin");
await server.start();
after(() => server.close());

export const as = (token, options) => new Ledger({ server: server.url, token, ...options });
export const admin = as(adminToken);
const member = async (name, role) => as((await admin.createToken(name, { role })).token);
export const agent = await member("SECRET-bot", "agent");
export const staff = await member("SECRET-staff", "responder");
export const delegate = await member("SECRET-shop", "delegate");
await admin.putPolicy(POLICY);

let sessions = 0;

export function newName() {
  return `s${++sessions}`;
}

/** The first turn of a new session whose requester is ada. */
export async function newTurn() {
  const session = agent.session(newName());
  await session.configure({ requester: "ada" });
  return session.turn("m", "Hi");
}

export async function newProxy(t) {
  const proxy = await new Proxy(server).start();
  t.after(() => proxy.stop());
  return proxy;
}

/** An agent's private work. */
export async function plantSecrets(turn) {
  await turn.session.configure({ title: "SECRET-title", labels: { risk: "SECRET-label" } });
  await turn.say("SECRET-thought", { channel: "reasoning" });
  await turn.run("SECRET_score", { card: "SECRET-args" }, () => ({ fraud: "SECRET-result" }), {
    attributes: { trace: "SECRET-trace" },
    render: { kind: "SECRET-render" },
  });
  await assert.rejects(turn.run("check", {}, () => Promise.reject(new Error("SECRET-error"))));
  await assert.rejects(turn.run("wire", { to: "SECRET-account" }, assert.fail), { name: "Declined" });
  const { part } = await turn.prompt("SECRET-question", { wait: false });
  await staff.answer(part, { action: "decline", message: "SECRET-words" });
  await turn.feedback({ rating: "failed", note: "SECRET-feedback" });
}

export function assertNoSecret(text) {
  assert.deepEqual(text.match(/.{0,60}SECRET.{0,30}/g), null);
}
