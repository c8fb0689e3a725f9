// Usage, and the searches and statistics that analysts use.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal, ToolFailed } from "interlog";
import { collect, respond } from "./support/server.js";
import { ledger, newSession, warningsNamed } from "./support/shared.js";

const BIG = 2n ** 53n + 1n;

test("usage is exact, and a replay adds none", async () => {
  const session = ledger.session("exact");
  const search = (_, { progress }) => {
    for (const cost of [0.1, new Decimal("0.2"), "1e-30"])
      progress.addUsage({ cost_usd: cost, bytes: BIG, unknown: undefined });
  };
  for (const tokens of [100, 999]) {
    const turn = await session.turn("m");
    await turn.run("search", {}, search);
    turn.addUsage({ input_tokens: tokens, cost_usd: 1.5 });
    await turn.end({ usage: { input_tokens: 20 } });
  }
  const { parts, turns } = await session.view();
  const [bytes, cost] = [3n * BIG, (whole) => new Decimal(`${whole}00000000000000000000000000001`)];
  assert.deepEqual(parts[0].usage, { bytes, cost_usd: cost("0.3") });
  assert.deepEqual(turns[0].usage, { cost_usd: 1.5, input_tokens: 120 });
  const stats = await ledger.stats({ sessionPrefix: "exact" });
  assert.deepEqual(stats.usage, { bytes, cost_usd: cost("1.8"), input_tokens: 120 });
  assert.deepEqual(stats.usageByTool, [{ tool: "search", usage: parts[0].usage }]);
});

test("a call that fails has its usage, and an odd amount is left out", async (t) => {
  const [session, warnings] = [newSession(), warningsNamed(t, "UsageWarning")];
  const odd = [-1, NaN, Infinity, true, "many", 2n ** 64n, 1e-40, [1], Symbol()];
  const fail = (_, { progress }) => {
    for (const amount of odd) progress.addUsage({ odd: amount, requests: 10 });
    throw new Error("no route");
  };
  await assert.rejects((await session.turn("m")).run("fail", {}, fail), ToolFailed);
  assert.deepEqual((await session.view()).parts[0].usage, { requests: 10 * odd.length });
  assert.equal(warnings().filter((warning) => warning.includes("odd must be")).length, odd.length);
  for (const amount of odd) {
    const recording = session.record({ type: "turn_ended", data: { usage: { odd: amount } } });
    await assert.rejects(recording, { reason: "INVALID_EVENT" });
  }
});

test("usage that the ledger refuses costs no result and no end", async (t) => {
  const [session, warnings] = [newSession(), warningsNamed(t, "UsageWarning")];
  const usage = Object.fromEntries(Array.from({ length: 33 }, (_, n) => [`n${n}`, 1]));
  const turn = await session.turn("m");
  assert.equal(await turn.run("count", {}, (_, { progress }) => (progress.addUsage(usage), "done")), "done");
  await turn.end({ usage });
  const { parts, turns } = await session.view();
  assert.deepEqual([parts[0].usage, "endedAt" in turns[0], warnings().length], [{}, true, 2]);
});

test("parts, text and people are found", async () => {
  const [session, scope] = [ledger.session("found"), { sessionPrefix: "found" }];
  await session.configure({ labels: { team: "red" } });
  const turn = await session.turn("m");
  const refund = turn.run("refund", { order: "Order 88213" }, () => "paid", {
    confirm: true,
    agent: "clerk",
  });
  await Promise.all([refund, respond(session)]);
  for (const n of [0, 1, 2]) await turn.run("search", { n }, () => n);
  const searches = await collect(ledger.parts({ ...scope, tool: "search", pageSize: 2 }));
  assert.deepEqual(
    searches.map(({ output }) => output),
    [2, 1, 0],
  );
  const since = new Date(Date.now() - 7 * 86_400_000);
  const approved = await collect(ledger.parts({ ...scope, decidedBy: "local", action: "accept", since }));
  assert.deepEqual(
    approved.map(({ tool, state }) => [tool, state]),
    [["refund", "succeeded"]],
  );
  const [{ hit }] = await collect(ledger.sessions({ ...scope, text: "ORDER 882" }));
  assert.deepEqual([hit.place, hit.part, hit.text], ["arguments", approved[0].part, "Order 882"]);
  const { people, agents, labels } = await ledger.stats(scope);
  assert.deepEqual(
    people.map(({ person, accepted }) => [person, accepted]),
    [["local", 1]],
  );
  assert.deepEqual(
    [...agents, ...labels].map(({ name, calls }) => `${name} ${calls}`),
    ["local 3", "clerk 1", "team=red 4"],
  );
});
