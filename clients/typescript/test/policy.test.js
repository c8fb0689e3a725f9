// The ledger's policy binds code that knows nothing of it.

import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { AlreadyVoted, ApprovalRequired, isDenied, Ledger, NotAnApprover } from "interlog";
import { PolicyDenied, StaleAnswer } from "interlog";
import { admin, agent, fay, finn, lee, newSession, POLICY } from "./support/policy.js";
import { collect, partIn, Server } from "./support/server.js";

const STOP = '[[rule]]\nname = "stop"\nthen = "deny"\n';
const accept = { action: "accept" };

/** Each `refund` is a new attempt at one turn. */
function shop() {
  const [session, pay] = [newSession(), mock.fn(({ amount }) => `paid ${amount}`)];
  const refund = async (amount, options) => (await session.turn("m")).run("refund", { amount }, pay, options);
  return { session, pay, refund, paid: () => pay.mock.callCount() };
}

async function approve(part) {
  for (const person of [fay, finn]) await person.answer(part, accept);
}

test("an ungated call waits for its votes", async () => {
  const { session, refund, paid } = shop();
  const result = refund(500);
  const part = await partIn(session, "pending");
  assert.deepEqual([part.policy.rule, part.policy.outcome, part.policy.approvals], ["large", "ask", 2]);
  for (const outsider of [lee, admin]) await assert.rejects(outsider.answer(part, accept), NotAnApprover);
  assert.equal((await fay.answer(part, { ...accept, message: "Fine" })).state, "pending");
  await assert.rejects(fay.answer(part, accept), AlreadyVoted);
  const { votes } = await session.part(part.part);
  assert.deepEqual([votes.map(({ actor, message }) => [actor, message]), paid()], [[["fay", "Fine"]], 0]);
  assert.equal((await finn.answer(part, accept)).state, "approved");
  assert.deepEqual([await result, await refund(500), paid()], ["paid 500", "paid 500", 1]);
});

test("an abort ends the wait for a held call, which a retry finds", async () => {
  const { session, pay, paid } = shop();
  const [turn, stop] = [await session.turn("m"), new AbortController()];
  const first = turn.run("refund", { amount: 500 }, pay, { signal: stop.signal });
  const part = await partIn(session, "pending");
  stop.abort();
  await assert.rejects(first, { name: "AbortError" });
  await approve(part);
  assert.deepEqual([await turn.run("refund", { amount: 500 }, pay), paid()], ["paid 500", 1]);
});

test("a held call runs with the edit that was voted for", async () => {
  const { session, refund } = shop();
  const { part } = await refund(500, { wait: false });
  await assert.rejects(fay.answer(part, { ...accept, content: { amount: 200000 } }), PolicyDenied);
  const { seq } = await fay.answer(part, { ...accept, content: { amount: 300 } });
  const { state, editedArgs, editedBy } = await session.part(part.part);
  assert.deepEqual([state, editedArgs, editedBy], ["pending", { amount: 300 }, "fay"]);
  await assert.rejects(finn.answer(part, accept), StaleAnswer);
  await finn.answer(part, { ...accept, seenSeq: seq });
  assert.equal(await refund(500), "paid 300");
});

for (const confirm of [false, true]) {
  for (const [amount, words] of [
    [200000, /Open a ticket/],
    ["5", /could not be checked/],
  ]) {
    test(`a denied call of ${amount} with confirm: ${confirm} never runs, and blames no person`, async () => {
      const { refund, paid } = shop();
      for (let attempt = 0; attempt < 2; attempt++) {
        const { name, message, part } = await refund(amount, { confirm }).catch((error) => error);
        assert.deepEqual(
          [name, message, part.part, isDenied(part), paid()],
          ["Declined", part.error, 2, true, 0],
        );
        assert.match(message, words);
        assert.doesNotMatch(message, /person/);
      }
    });
  }

  test(`an allowed call with confirm: ${confirm} runs once`, async () => {
    const { session, refund, paid } = shop();
    assert.deepEqual(
      [await refund(5, { confirm }), await refund(5, { confirm }), paid()],
      ["paid 5", "paid 5", 1],
    );
    const { policy, approvedBy } = await session.part(2);
    assert.deepEqual([policy.outcome, approvedBy], ["allow", confirm ? "ledger" : undefined]);
  });
}

test("an approver's decline is no denial", async () => {
  const { refund } = shop();
  await fay.answer((await refund(500, { wait: false })).part, { action: "decline", message: "No" });
  const { name, reason, part } = await refund(500).catch((error) => error);
  assert.deepEqual([name, reason, isDenied(part)], ["Declined", "No", false]);
});

test("a new rule stops an approved call", async () => {
  const { refund, paid } = shop();
  await approve((await refund(500, { wait: false })).part);
  await admin.putPolicy(STOP);
  for (let attempt = 0; attempt < 2; attempt++) {
    await assert.rejects(refund(500), {
      name: "NotRun",
      message: /withdrawn: the policy has changed.*"stop"/,
    });
  }
  assert.equal(paid(), 0);
});

for (const naming of [{}, { key: "k" }, { effectKey: "e" }]) {
  test(`a replay finds a held call under keys_only, given ${JSON.stringify(naming)}`, async () => {
    const { session, refund, paid } = shop();
    await session.configure({ capture: "keys_only" });
    const { part } = await refund(500, { ...naming, wait: false });
    assert.equal((await refund(500, { ...naming, wait: false })).part.part, part.part);
    await approve(part);
    assert.deepEqual(
      [await refund(500, naming), await refund(500, naming), paid()],
      ["paid 500", "paid 500", 1],
    );
  });
}

test("keys_only still refuses a call that stays plain", async () => {
  const { session, refund, paid } = shop();
  await session.configure({ capture: "keys_only" });
  await assert.rejects(refund(5), { reason: "INVALID_EVENT", message: /keys_only/ });
  assert.deepEqual([await refund(5, { confirm: true }), paid()], ["paid 5", 1]);
});

test("what asks nobody fails closed", async () => {
  const { session, pay, paid } = shop();
  const turn = await session.turn("m");
  const refund = turn.recorded("refund", pay);
  const start = (amount, more) =>
    turn.record({ type: "tool_started", data: { callId: "c", tool: "refund", args: { amount }, ...more } });
  for (const [amount, error] of [
    [500, ApprovalRequired],
    [200000, PolicyDenied],
  ]) {
    await assert.rejects(refund({ amount }), error);
    await assert.rejects(start(amount), error);
  }
  assert.deepEqual([paid(), (await session.view()).parts], [0, []]);
  assert.equal(await refund({ amount: 5 }), "paid 5");
  assert.equal((await session.part((await start(500, { observed: true })).part)).policy.breach, true);
});

test("the requester is set once, and may be the approver", async () => {
  const { session, pay } = shop();
  await session.configure({ requester: "lee" });
  await assert.rejects(session.configure({ requester: "fay" }), /requester/);
  assert.equal((await session.view()).settings.requester, "lee");
  const { part } = await (await session.turn("m")).run("leave", {}, pay, { wait: false });
  assert.equal((await lee.answer(part, accept)).state, "approved");
});

test("versions are put, read and listed", async (t) => {
  const server = await new Server("--max-page-items", "3").start();
  t.after(() => server.close());
  const ledger = new Ledger({ server: server.url });
  assert.deepEqual([(await ledger.policy()).version, await collect(ledger.policies())], [0, []]);
  const first = await ledger.putPolicy(POLICY, { expectedVersion: 0 });
  assert.deepEqual(
    [first.version, first.groups, first.rules[2].then],
    [1, { finance: ["fay", "finn"] }, "ask"],
  );
  await assert.rejects(ledger.putPolicy(STOP, { expectedVersion: 0 }), { reason: "SEQ_CONFLICT" });
  await assert.rejects(ledger.putPolicy("rules = 1"), { reason: "INVALID_REQUEST", message: /line 1/ });
  await assert.rejects(ledger.putPolicy(undefined), /TOML/);
  for (let number = 2; number < 8; number++) await ledger.putPolicy(`# ${number}`);
  assert.deepEqual([(await ledger.policy()).text, await ledger.policy({ version: 1 })], ["# 7", first]);
  for (const pageSize of [undefined, 2]) {
    const versions = (await collect(ledger.policies({ pageSize }))).map(({ version }) => version);
    assert.deepEqual(versions, [7, 6, 5, 4, 3, 2, 1]);
  }
});

test("only an admin tries or changes it", async () => {
  const { session, refund } = shop();
  await refund(5);
  const { calls, rules } = await admin.tryPolicy(STOP, { sessionPrefix: session.name });
  assert.deepEqual([calls, rules[0].rule, rules[0].deny, rules[0].examples[0].was], [1, "stop", 1, "allow"]);
  assert.equal((await admin.tryPolicy(STOP, { since: new Date(Date.now() + 86_400_000) })).calls, 0);
  await assert.rejects(agent.putPolicy(STOP), { reason: "PERMISSION_DENIED" });
  await assert.rejects(agent.tryPolicy(STOP), { reason: "PERMISSION_DENIED" });
  const { text, appliedBy } = await admin.policy();
  assert.deepEqual([text, appliedBy], [POLICY, "admin"]);
});
