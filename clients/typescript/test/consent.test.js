// An approval covers what the person saw, and no more.

import assert from "node:assert/strict";
import { test } from "node:test";
import { asItWasAnswered, AwaitingClaim, neverRan, offersStanding, StaleAnswer } from "interlog";
import { collect } from "./support/server.js";
import { ledger, newSession, warningsNamed } from "./support/shared.js";

const ACCEPT = { action: "accept" };
const REUSE = { reuseApproval: true };
const pay = (turn, options, amount = 40) =>
  turn.run("pay", { amount }, () => "paid", { confirm: true, wait: false, ...options });

test("an approval given once is not reused", async () => {
  const turn = await newSession().turn("m");
  const { part } = await pay(turn, REUSE);
  assert.ok(offersStanding(part));
  await ledger.answer(part, { ...ACCEPT, once: true });
  assert.equal((await pay(turn, REUSE)).waiting, true);
});

test("a standing approval is taken back through a call that reused it", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const { part } = await pay(turn);
  assert.ok(!offersStanding(part));
  await ledger.answer(part, ACCEPT);
  assert.equal((await session.part(part.part)).standing, true);
  assert.equal((await pay(turn, REUSE)).value, "paid");
  const reuser = (await session.view()).parts.at(-1).part;
  await session.revokeApproval(reuser);

  const revoked = await session.part(part.part);
  assert.deepEqual([revoked.standing, revoked.revokedBy, neverRan(revoked)], [false, "local", true]);
  const event = (await collect(session.events())).find(({ type }) => type === "approval_revoked");
  assert.deepEqual(
    [event.part, event.data, "approvalRevoked" in event],
    [part.part, { part: reuser }, false],
  );
  assert.equal((await pay(turn, REUSE)).waiting, true);
});

test("a changed part must be seen again, and then keeps what was seen", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const { part } = await pay(turn);
  await turn.render(part.part, { kind: "invoice" });
  await assert.rejects(ledger.answer(part, { ...ACCEPT, seenSeq: part.part }), StaleAnswer);
  await ledger.answer(part, { ...ACCEPT, seenSeq: (await session.view()).lastSeq });
  await turn.render(part.part, { kind: "dry_run" });
  const now = await session.part(part.part);
  const { render, renderKind } = asItWasAnswered(now);
  assert.deepEqual([now.renderKind, renderKind, render], ["dry_run", "invoice", { kind: "invoice" }]);
});

test("arguments that break their schema carry a warning", async () => {
  const session = newSession();
  const inputSchema = { properties: { amount: { maximum: 5 } } };
  const { part } = await pay(await session.turn("m"), { inputSchema });
  assert.match(part.warnings[0], /maximum of 5/);
  assert.deepEqual((await collect(session.events())).at(-1).ruling.warnings, part.warnings);
});

test("a new turn names the approved calls that it drops, or is refused", async (t) => {
  const warnings = warningsNamed(t, "DroppedCallWarning");
  const session = newSession();
  const turn = await session.turn("m1");
  for (const amount of [1, 2, 3]) await pay(turn, {}, amount);
  for (const part of [2, 3]) await session.answer(part, ACCEPT);
  await assert.rejects(session.turn("m2", { supersede: true, keepApproved: true }), AwaitingClaim);
  for (const attributes of [{}, {}, { traceparent: "another" }]) {
    assert.deepEqual((await session.turn("m2", { supersede: true, attributes })).dropped, [2, 3]);
  }
  for (const keepApproved of [true, false]) {
    assert.deepEqual((await session.turn("m3", { keepApproved })).dropped, []);
  }
  assert.equal(
    warnings()
      .map((message) => message.split(" ")[1])
      .join(),
    "2,3,2,3,2,3",
  );
});

for (const [what, end] of [
  ["turn", (turn) => turn.end()],
  ["session", (turn) => turn.session.close()],
]) {
  test(`the end of a ${what} warns of the approved call that it drops`, async (t) => {
    const warnings = warningsNamed(t, "DroppedCallWarning");
    const turn = await newSession().turn("m");
    await ledger.answer((await pay(turn)).part, ACCEPT);
    await end(turn);
    assert.match(warnings().join(), /^part 2 of \w+ was approved/);
  });
}
