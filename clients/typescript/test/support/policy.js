// A server with a policy, and a client for each of several people.

import { after, beforeEach } from "node:test";
import { Ledger } from "interlog";
import { Server } from "./server.js";

export const POLICY = `
[groups]
finance = ["fay", "finn"]

[[rule]]
name = "small"
tool = "refund"
when = "args.amount < 50"
then = "allow"

[[rule]]
name = "absurd"
tool = "refund"
when = "args.amount > 100000"
then = "deny"
message = "Open a ticket instead."

[[rule]]
name = "large"
tool = "refund"
when = "args.amount > 100"
then = "ask"
approvers = ["group:finance"]
approvals = 2

[[rule]]
name = "own"
tool = "leave"
then = "ask"
approvers = ["requester"]
`;

const ROLES = { agent: "agent", admin: "admin", fay: "responder", finn: "responder", lee: "responder" };
const server = new Server("--max-wait-ms", "2000");
const tokens = Object.entries(ROLES).map(([name, role]) => server.token(name, role));
await server.start();
export const [agent, admin, fay, finn, lee] = tokens.map(
  (token) => new Ledger({ server: server.url, token }),
);
beforeEach(() => admin.putPolicy(POLICY));
after(() => server.close());

let sessions = 0;

export function newSession() {
  return agent.session(`s${++sessions}.`);
}
