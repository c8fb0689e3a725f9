import assert from "node:assert/strict";
import { test } from "node:test";
import { applyUpdate, InterlogError, Ledger, Unavailable } from "interlog";
import { fakeLedger } from "./support/fake.js";
import { collect, partIn, respond } from "./support/server.js";
import { ledger, newSession, server } from "./support/shared.js";

const DAY_MS = 86_400_000;

test("statistics and search take their conditions, and refuse any other", async () => {
  const [good, bad] = [ledger.session("shop/good"), ledger.session("shop/bad")];
  await good.configure({ labels: { team: "billing" } });
  await Promise.all([(await good.turn("m")).run("pay", {}, () => 1, { confirm: true }), respond(good)]);
  await assert.rejects((await bad.turn("m")).run("pay", {}, () => Promise.reject(new Error("down"))));
  await bad.close();
  const sessionPrefix = "shop/";
  const [since, until] = [new Date(Date.now() - DAY_MS), new Date(Date.now() + DAY_MS).toISOString()];

  const { sessions, tools, approvals } = await ledger.stats({ sessionPrefix, since, until });
  assert.deepEqual([sessions, tools[0].tool, tools[0].failureRate, approvals.approved], [2, "pay", 0.5, 1]);
  assert.equal((await ledger.stats({ sessionPrefix, until: since })).calls, 0);

  const found = async (query) =>
    (await collect(ledger.sessions({ sessionPrefix, ...query }))).map(({ session }) => session);
  assert.deepEqual(await found({ tool: "pay", kind: "tool", state: "failed", since, until }), [bad.name]);
  assert.deepEqual(await found({ labels: ["team=billing"], requireConfirmation: true }), [good.name]);
  assert.deepEqual(await found({ sessionState: "closed" }), [bad.name]);
  assert.deepEqual(await found({ requestedTool: "find" }), []);
  for (const query of [
    { tools: "pay" },
    { state: "lost" },
    { since: "2026-01-02" },
    { until: new Date(NaN) },
  ]) {
    await assert.rejects(found(query), { reason: "INVALID_REQUEST" });
  }
});

test("updates bring a view up to date, and a view can be as of a time", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const first = await session.view();
  for (let nth = 0; nth < 9; nth += 1) await turn.say("Hello");
  await session.close();
  const last = await session.view();
  assert.deepEqual(
    (await collect(session.updates({ afterSeq: first.lastSeq }))).reduce(applyUpdate, first),
    last,
  );
  assert.deepEqual(await session.view({ atTime: new Date(Date.now() + DAY_MS) }), last);
  assert.deepEqual(await collect(ledger.watch(session.name)), [last]);
});

test("a wait with a time limit leaves the question open", async () => {
  const session = newSession();
  const { part, link } = await (await session.turn("m")).ask("Sure?", undefined, { wait: false });
  assert.equal(ledger.link(part), link);
  assert.equal((await ledger.wait(part, { timeoutMs: 20 })).state, "pending");
  await assert.rejects(ledger.wait(part, { timeoutMs: NaN }), { reason: "INVALID_REQUEST" });
  const [settled] = await Promise.all([ledger.wait(part), respond(session)]);
  assert.equal(settled.state, "submitted");
});

test("closing a client fails its waits, its streams and its later calls", async () => {
  const session = newSession();
  const client = new Ledger({ server: server.url, retryMs: Infinity });
  const turn = await client.session(session.name).turn("m");
  const isClosed = (error) => error instanceof Unavailable && /been closed/.test(error.message);
  const open = [turn.ask("Sure?"), collect(client.watch(session.name))].map((each) =>
    assert.rejects(each, isClosed),
  );
  await partIn(session, "pending");
  client.close();
  await Promise.all(open);
  await assert.rejects(turn.say("Hello"), isClosed);
  await assert.rejects(client.stats(), isClosed);
});

test("a try that goes unanswered is given up after timeoutMs", async (t) => {
  const silent = () => new Promise(() => undefined);
  const client = await fakeLedger(t, { append: silent, getStats: silent }, { timeoutMs: 50 });
  await assert.rejects(
    client.stats(),
    (error) => error instanceof InterlogError && error.reason === "UNAVAILABLE",
  );
  await assert.rejects(client.session("s").turn("m"), { name: "LedgerError", reason: "OUTCOME_UNKNOWN" });
  assert.throws(() => new Ledger({ timeoutMs: 0 }), { reason: "INVALID_REQUEST" });
});
