// Effect keys, and how a `Turn` counts calls that are aborted.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mock, test } from "node:test";
import { eventually, partIn, respond } from "./support/server.js";
import { newSession, proxied } from "./support/shared.js";

const REFUND = { confirm: true, effectKey: "order-7" };
const never = () => assert.fail("the function must not be called");

test("a reworded call runs the approved arguments once, and its caller is told first", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const { part } = await turn.run("refund", { why: "late" }, never, { ...REFUND, wait: false });
  await respond(session);
  const heard = [];
  const onArgsDiffer = async (found) => heard.push(await Promise.resolve(found.part));
  const refund = (args) => (heard.push(args), "paid");
  const options = { effectKey: REFUND.effectKey, onArgsDiffer };
  assert.equal(await (await session.turn("m")).run("refund", { why: "slow" }, refund, options), "paid");
  assert.deepEqual(heard, [part.part, { why: "late" }]);
  assert.equal(await (await session.turn("later")).run("refund", { why: "late" }, never, options), "paid");
  assert.equal(heard.length, 2);
});

test("onArgsDiffer stops the call by throwing", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  await turn.run("refund", { amount: 5 }, never, { ...REFUND, wait: false });
  await respond(session);
  const onArgsDiffer = () => Promise.reject(new RangeError("not what I meant"));
  await assert.rejects(turn.run("refund", { amount: 6 }, never, { ...REFUND, onArgsDiffer }), RangeError);
  await assert.rejects(turn.run("refund", {}, never, { ...REFUND, onArgsDiffer: "throw" }), TypeError);
  await assert.rejects(turn.run("refund", {}, never, { ...REFUND, onArgsDiffer: null }), TypeError);
  assert.deepEqual(
    (await session.view()).parts.map(({ state }) => state),
    ["approved"],
  );
});

test("without onArgsDiffer there is a warning, which quotes no value", async () => {
  const turn = await newSession().turn("m");
  const options = { effectKey: "private-key" };
  await turn.run("refund", { to: "private-a" }, () => "paid", options);
  const warned = once(process, "warning");
  assert.equal(await turn.run("refund", { to: "private-b" }, never, options), "paid");
  const [warning] = await warned;
  assert.equal(warning.name, "ArgsDifferWarning");
  assert.match(warning.message, /^refund \(part 2 /);
  assert.doesNotMatch(warning.message, /private/);
});

test("after a failure the effect key opens a new call, though not for a replay", async () => {
  const session = newSession();
  const options = { effectKey: "order-7" };
  const turn = await session.turn("m");
  await assert.rejects(
    turn.run("refund", {}, () => Promise.reject(new Error("down")), options),
    /down/,
  );
  await assert.rejects((await session.turn("m")).run("refund", {}, never, options), /down/);
  assert.equal(await turn.run("refund", {}, () => "paid", options), "paid");
  assert.equal(await turn.run("refund", {}, never, options), "paid");
});

test("a retry beside a function that outlives its signal is the same call", async () => {
  const turn = await newSession().turn("m");
  const stop = new AbortController();
  let finish;
  const first = turn.run("pay", {}, () => new Promise((resolve) => (finish = resolve)), {
    signal: stop.signal,
  });
  await eventually(() => finish);
  stop.abort();
  await assert.rejects(turn.run("pay", {}, never, { graceMs: 0 }), { name: "OutcomeUnknown" });
  finish("paid");
  assert.equal(await first, "paid");
  // Its caller has had the result now.
  assert.equal(await turn.run("pay", {}, () => "again"), "again");
});

test("a plain call that is aborted while it opens still gets to end, and is not opened again", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session);
  const turn = await remote.turn("m");
  const stop = new AbortController();
  proxy.loseReplyTo("marker");
  const work = (_, claim) => claim.signal.throwIfAborted();
  const first = turn.run("pay", { marker: 1 }, work, { signal: stop.signal });
  await partIn(session, "running");
  stop.abort(new Error("enough"));
  const retry = turn.run("pay", { marker: 1 }, never, { graceMs: 60_000 });
  proxy.cut();
  const failed = { name: "ToolFailed", message: /part 2 .*enough/ };
  await Promise.all([assert.rejects(first, failed), assert.rejects(retry, failed)]);
});

test("a claim that is retried after its turn has ended does not run the call", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session);
  const pay = mock.fn();
  const running = (await remote.turn("m")).run("pay", { marker: 1 }, pay, { confirm: true });
  await partIn(session, "pending");
  proxy.loseReplyTo("marker");
  await respond(session);
  await partIn(session, "running");
  await (await session.turn("m")).end();
  proxy.cut();
  await assert.rejects(running, { name: "OutcomeUnknown" });
  assert.equal(pay.mock.callCount(), 0);
});
