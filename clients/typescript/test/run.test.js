import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { Decimal, Declined, NotRun, OutcomeUnknown, ResultNotRecorded, ToolFailed } from "interlog";
import { z } from "zod";
import { collect, eventually, partIn, respond } from "./support/server.js";
import { ledger, newSession, proxied } from "./support/shared.js";

const CONFIRM = { confirm: true };
const never = () => assert.fail("the function must not be called");
const states = async (session) => (await session.view()).parts.map(({ state }) => state);

/** A function that runs until the test lets it finish. */
function slow() {
  const handle = {};
  handle.work = mock.fn(() => new Promise((resolve) => (handle.finish = resolve)));
  handle.started = () => eventually(() => handle.finish);
  return handle;
}

test("a call waits for approval, runs once, and a replay gets the stored result", async () => {
  const session = newSession();
  const pay = mock.fn(({ amount }, { idempotencyKey }) => ({ amount, idempotencyKey, at: new Date(0) }));
  const running = (await session.turn("m1")).run("pay", { amount: 5, to: "ada" }, pay, CONFIRM);
  const { part } = await partIn(session, "pending");
  assert.equal(pay.mock.callCount(), 0);
  await session.answer(part, { action: "accept" });
  const stored = { amount: 5, idempotencyKey: `${session.name}:${part}`, at: "1970-01-01T00:00:00.000Z" };
  assert.deepEqual(await running, stored);
  assert.deepEqual(
    await (await session.turn("m1")).run("pay", { to: "ada", amount: 5 }, never, CONFIRM),
    stored,
  );

  const events = await collect(session.events());
  assert.deepEqual(
    events.map(({ type }) => type),
    ["turn_started", "tool_started", "answer", "tool_claimed", "tool_ended"],
  );
  assert.equal(events[0].id, "turn:m1");
  assert.equal(events[1].data.occurrence, 0);
  assert.deepEqual(events[3].data.args, { amount: 5, to: "ada" });
  assert.ok(events[3].data.worker);
  assert.equal(events[4].data.worker, events[3].data.worker);
});

test("the function and the claim get exactly the edited arguments", async () => {
  const session = newSession();
  const content = { order: 9007199254740993n, rate: new Decimal("0.10000000000000000001") };
  const echo = mock.fn((args) => args);
  const running = (await session.turn("m")).run("pay", { order: 9007199254740995n }, echo, CONFIRM);
  const asked = await respond(session, { action: "accept", content });
  assert.deepEqual(asked.args, { order: 9007199254740995n });
  assert.deepEqual(await running, content);
  assert.deepEqual(echo.mock.calls[0].arguments[0], content);
  assert.deepEqual(
    (await collect(session.events())).find(({ type }) => type === "tool_claimed").data.args,
    content,
  );
});

test("changing the arguments after the call does not change what runs", async () => {
  const session = newSession();
  const args = { amount: 1 };
  const running = (await session.turn("m")).run("pay", args, ({ amount }) => amount, CONFIRM);
  args.amount = 1000;
  await respond(session);
  assert.equal(await running, 1);
});

test("an edit must satisfy the schema, refinements included", async () => {
  const session = newSession();
  const inputSchema = z.object({
    amount: z
      .number()
      .max(10)
      .refine((n) => n !== 7, "is unlucky"),
  });
  const running = (await session.turn("m")).run("pay", { amount: 1 }, never, { confirm: true, inputSchema });
  const failed = assert.rejects(running, { name: "ToolFailed", message: /not run.*amount: is unlucky/ });
  await assert.rejects(respond(session, { action: "accept", content: { amount: 11 } }), {
    reason: "INVALID_ANSWER",
  });
  await respond(session, { action: "accept", content: { amount: 7 } });
  await failed;
});

for (const action of ["decline", "cancel"]) {
  test(`${action} raises Declined with the reason, in a replay too`, async () => {
    const session = newSession();
    const attempt = async () => (await session.turn("m")).run("pay", {}, never, CONFIRM);
    const isDeclined = (error) => error instanceof Declined && error.reason === "too much";
    await Promise.all([
      assert.rejects(attempt, isDeclined),
      respond(session, { action, message: "too much" }),
    ]);
    await assert.rejects(attempt, isDeclined);
  });
}

test("an ending with no person is NotRun, never Declined", async () => {
  const notRun = (state) => (error) =>
    error instanceof NotRun && !(error instanceof Declined) && error.part.state === state;
  const turn = await newSession().turn("m");
  await assert.rejects(turn.run("pay", {}, never, { confirm: true, expiresInMs: 1 }), notRun("expired"));
  await turn.session.configure({ headless: true });
  await assert.rejects(turn.run("pay", {}, never, CONFIRM), notRun("unavailable"));
});

test("workers that race for one approval run it once, and all get its result", async () => {
  const session = newSession();
  const pay = mock.fn(() => "paid");
  const worker = async () =>
    (await session.turn("m")).run("pay", {}, pay, { confirm: true, graceMs: 60_000 });
  const [results] = await Promise.all([Promise.all(Array.from({ length: 8 }, worker)), respond(session)]);
  assert.deepEqual(results, Array(8).fill("paid"));
  assert.equal(pay.mock.callCount(), 1);
});

for (const confirm of [true, false]) {
  const kind = confirm ? "gated" : "plain";

  test(`a ${kind} call that another attempt began is unknown until that one ends`, async () => {
    const session = newSession();
    const winner = slow();
    const options = { confirm, graceMs: 0, callId: "call_1" };
    const first = (await session.turn("m")).run("pay", {}, winner.work, options);
    if (confirm) await respond(session);
    await winner.started();
    const { idempotencyKey } = winner.work.mock.calls[0].arguments[1];
    const loser = await session.turn("m");
    // A retry on the same `Turn` must find that call again, and not open a second one.
    for (let tries = 0; tries < 2; tries += 1) {
      await assert.rejects(loser.run("pay", {}, never, options), { name: "OutcomeUnknown", idempotencyKey });
    }
    const patient = loser.run("pay", {}, never, { ...options, graceMs: 60_000 });
    winner.finish("paid");
    assert.deepEqual(await Promise.all([first, patient]), ["paid", "paid"]);
  });

  test(`a lost reply to a ${kind} call's start or claim still lets it run, once`, async (t) => {
    const session = newSession();
    const { proxy, remote } = await proxied(t, session);
    const pay = mock.fn(() => "paid");
    const turn = await remote.turn("m");
    if (!confirm) proxy.loseReplyTo("marker");
    const running = turn.run("pay", { marker: 1 }, pay, { confirm });
    if (confirm) {
      await partIn(session, "pending");
      proxy.loseReplyTo("marker");
      await respond(session);
    }
    await partIn(session, "running");
    assert.equal(pay.mock.callCount(), 0);
    proxy.cut();
    assert.equal(await running, "paid");
    assert.equal(pay.mock.callCount(), 1);
  });
}

test("a call that was resolved while its claim's reply was lost does not run", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session);
  const running = (await remote.turn("m")).run("pay", { marker: 1 }, never, CONFIRM);
  await partIn(session, "pending");
  proxy.loseReplyTo("marker");
  await respond(session);
  await ledger.resolve(await partIn(session, "running"), { output: "paid by hand" });
  proxy.cut();
  assert.equal(await running, "paid by hand");
});

test("resolve settles an unknown call for later replays", async () => {
  const session = newSession();
  const dead = slow();
  const turn = await session.turn("m");
  void turn.run("pay", {}, dead.work, CONFIRM);
  await respond(session);
  await dead.started();
  await turn.end();
  const replay = async () => (await session.turn("m")).run("pay", {}, never, CONFIRM);
  const error = await replay().catch((thrown) => thrown);
  assert.ok(error instanceof OutcomeUnknown && error.part.state === "unknown");
  await ledger.resolve(error.part, { output: "found" });
  assert.equal(await replay(), "found");
});

test("identical calls are counted, in any spelling and at once", async () => {
  const session = newSession();
  let runs = 0;
  const spellings = [
    { a: 1, b: { c: 2 } },
    { b: { c: 2 }, a: 1 },
    { a: 1n, b: '{"c": 2.0}' },
    { a: 1, b: { c: 2 } },
  ];
  const replay = async (work) => {
    const turn = await session.turn("m");
    return (await Promise.all(spellings.map((args) => turn.run("roll", args, work)))).sort();
  };
  assert.deepEqual(await replay(() => ++runs), [1, 2, 3, 4]);
  assert.deepEqual(await replay(never), [1, 2, 3, 4]);
});

test("occurrence and key name a call in place of the count", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  await turn.run("roll", {}, () => "first");
  await turn.run("roll", {}, () => "keyed", { key: "k" });
  await turn.run("roll", {}, () => "third");
  const replay = await session.turn("m");
  assert.equal(await replay.run("roll", {}, never, { occurrence: 2 }), "third");
  assert.equal(await replay.run("roll", {}, never, { key: "k" }), "keyed");
  assert.equal(await replay.run("roll", {}, never, { key: "k" }), "keyed");
  assert.deepEqual(
    [await replay.run("roll", {}, never), await replay.run("roll", {}, never)],
    ["first", "third"],
  );
  await assert.rejects(replay.run("roll", {}, never, { occurrence: 9 }), { reason: "INVALID_EVENT" });
});

test("an ended turn replays, and an earlier one is stale even if the new one has the same call", async () => {
  const session = newSession();
  const first = await session.turn("m1");
  await first.run("roll", {}, () => 1);
  await first.end({ reason: "done" });
  const again = await session.turn("m1");
  assert.equal(await again.run("roll", {}, never), 1);
  await again.end();
  assert.equal(await (await session.turn("m2")).run("roll", {}, () => 2), 2);
  const stale = await session.turn("m1");
  assert.equal(stale.number, 1);
  await assert.rejects(stale.run("roll", {}, never), { reason: "STALE_TURN" });
  await assert.rejects(stale.ask("Sure?"), { reason: "STALE_TURN" });
});

test("a result is recorded although a new turn began meanwhile", async () => {
  const session = newSession();
  const late = () => session.turn("m2").then(() => "late");
  assert.equal(await (await session.turn("m1")).run("job", {}, late), "late");
  assert.deepEqual(await states(session), ["succeeded"]);
});

test("undefined is stored as null", async () => {
  const session = newSession();
  assert.equal(await (await session.turn("m")).run("noop", undefined, () => undefined), null);
  assert.equal(await (await session.turn("m")).run("noop", {}, never), null);
});

test("a function that throws has failed for good, whatever it throws", async () => {
  for (const [cause, said] of [
    [new RangeError("no funds"), /no funds/],
    [undefined, /failed: /],
    ["x".repeat(5e6), /xxx/],
  ]) {
    const session = newSession();
    await session.configure({ metaTools: ["agent_feedback"] });
    const error = await (
      await session.turn("m")
    )
      .run("pay", {}, () => Promise.reject(cause))
      .catch((thrown) => thrown);
    assert.ok(error instanceof ToolFailed && error.cause === cause);
    assert.match(error.message, said);
    assert.equal(error.part.guidance[0].tool, "agent_feedback");
    await assert.rejects((await session.turn("m")).run("pay", {}, never), {
      name: "ToolFailed",
      message: error.message,
    });
  }
});

test("a result that cannot be kept is a success that is never run again", async () => {
  for (const result of [new Map(), "x".repeat(5e6), JSON.parse("[".repeat(70) + "]".repeat(70))]) {
    const session = newSession();
    const lacks = (expected) => (error) => error instanceof ResultNotRecorded && error.result === expected;
    await assert.rejects(
      (await session.turn("m")).run("pay", {}, () => result),
      lacks(result),
    );
    await assert.rejects((await session.turn("m")).run("pay", {}, never), lacks(undefined));
    assert.deepEqual(await states(session), ["succeeded"]);
  }
});

test("when the ledger goes away, nothing runs unapproved and a result is handed back", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session, { retryMs: 100 });
  const turn = await remote.turn("m");
  const waiting = assert.rejects(turn.run("pay", {}, never, CONFIRM), { name: "LedgerError" });
  await partIn(session, "pending");
  const work = () => (proxy.stop(), "done");
  await assert.rejects(turn.run("job", {}, work), { name: "ResultNotRecorded", result: "done" });
  await waiting;
});

test("wait: false returns a link, and a replay runs the call", async () => {
  const session = newSession();
  const attempt = async (work) =>
    (await session.turn("m")).run("pay", {}, work, { confirm: true, wait: false });
  const { waiting, link, part } = await attempt(never);
  assert.deepEqual([waiting, link], [true, `${ledger.server}/sessions/${session.name}/parts/${part.part}`]);
  await ledger.answer(part, { action: "accept" });
  assert.deepEqual(await attempt(() => 1), { waiting: false, value: 1 });
  assert.deepEqual(await attempt(never), { waiting: false, value: 1 });
});

test("an abort leaves the approval open, and the next try takes it up", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  await assert.rejects(turn.run("job", {}, never, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const stop = new AbortController();
  const running = turn.run("pay", {}, never, { confirm: true, signal: stop.signal });
  await partIn(session, "pending");
  stop.abort(new Error("enough"));
  await assert.rejects(running, { message: "enough" });
  await respond(session);
  const { signal } = new AbortController();
  assert.equal(
    await turn.run("pay", {}, (_, claim) => claim.signal === signal, { confirm: true, signal }),
    true,
  );
  assert.deepEqual(await states(session), ["succeeded"]);
});

test("an approval is reused only when asked", async () => {
  const session = newSession();
  await Promise.all([(await session.turn("m1")).run("read", {}, () => 1, CONFIRM), respond(session)]);
  const turn = await session.turn("m2");
  assert.equal((await session.lookup("read", {})).approval.approved, true);
  assert.equal(await turn.run("read", {}, () => 2, { confirm: true, reuseApproval: true }), 2);
  assert.equal((await turn.run("read", {}, never, { confirm: true, wait: false })).waiting, true);
});

test("a misspelt or mistyped gate is refused, not ignored", async () => {
  const turn = await newSession().turn("m");
  for (const options of [
    { confirmed: true },
    { requireConfirmation: true },
    { confirm: "yes" },
    { confirm: null },
    true,
  ]) {
    await assert.rejects(turn.run("pay", {}, never, options), { reason: /^INVALID_/ });
  }
  await assert.rejects(turn.recorded("pay", never, CONFIRM)(), { reason: "INVALID_REQUEST" });
  await assert.rejects(turn.run("pay", { amount: NaN }, never), { message: /args: NaN at .amount/ });
  const misspelt = { type: "tool_started", data: { callId: "c", tool: "pay", require_confirmation: true } };
  await assert.rejects(turn.record(misspelt), { fields: { require_confirmation: "is not a known field" } });
  assert.deepEqual(await states(turn.session), []);
});

test("a call that may run at once is read back only if it fails", async (t) => {
  const session = newSession();
  const turn = await session.turn("m1");
  let owner = session;
  while (!Object.hasOwn(owner, "part")) owner = Object.getPrototypeOf(owner);
  const reads = t.mock.method(owner, "part");
  assert.equal(await turn.run("double", { amount: 2 }, ({ amount }) => 2 * amount), 4);
  assert.equal(reads.mock.callCount(), 0);
  const failure = await turn.run("pay", {}, () => Promise.reject(new Error("no"))).catch((error) => error);
  assert.equal(reads.mock.callCount(), 1);
  assert.deepEqual(failure.part, await session.part(failure.part.part));
});
