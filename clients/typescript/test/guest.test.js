// What is meant for the requester, and a client with a guest's token.

import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { stringifyJson } from "interlog";
import { collect, eventually } from "./support/server.js";
import {
  admin,
  as,
  assertNoSecret,
  delegate,
  newName,
  newTurn,
  plantSecrets,
  staff,
} from "./support/team.js";

const FORM = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
const OPTIONS = ["a", "b"].map((label) => ({ label, description: label }));

async function guestOf({ session }, person = "ada") {
  return as((await delegate.createGuest(session.name, person)).token);
}

/** One for each way to open a call or a question. */
const OPENINGS = {
  run: (turn, options) => turn.run("pay", {}, assert.fail, { ...options, confirm: true }),
  recorded: (turn, { audience }) => turn.recorded("look", () => 1, { audience })(),
  askClient: (turn, options) => turn.askClient("locate", {}, options),
  ask: (turn, options) => turn.ask("Sure?", undefined, options),
  prompt: (turn, options) => turn.prompt("Why?", options),
  questions: (turn, options) => turn.questions([{ header: "h", question: "q", options: OPTIONS }], options),
  askUrl: (turn, options) => turn.askUrl("Sign in", "https://example.com/", options),
  elicit: (turn, options) => turn.elicit("form", FORM, options),
  dispatch: (turn, options) => turn.dispatch("request_input", FORM, options),
};

for (const [name, open] of Object.entries(OPENINGS)) {
  test(`${name} shows a guest only what is marked for the requester`, async () => {
    const shownAfter = async (options, which = {}) => {
      const turn = await newTurn();
      turn.showToRequester(which);
      await open(turn, { wait: false, ...options });
      const { parts } = await (await delegate.asGuest(turn.session.name, "ada")).view();
      return parts.map(({ audience }) => audience);
    };
    assert.deepEqual(await shownAfter({}, { tools: ["other"] }), []);
    assert.deepEqual(await shownAfter({ audience: "requester" }), ["requester"]);
    assert.deepEqual(await shownAfter({}, { tools: ["pay", "look", "locate"], questions: true }), [
      "requester",
    ]);
  });
}

test("the built-in tools ask the requester, and a mistaken list of tools is refused", async () => {
  const turn = await newTurn();
  const tools = await turn.tools({ audience: "requester" });
  const asking = tools.find(({ name }) => name === "request_input").execute(FORM);
  const guest = await guestOf(turn);
  await guest.answer(await eventually(async () => (await collect(guest.pending()))[0]), {
    action: "decline",
  });
  assert.equal((await asking).action, "decline");
  for (const which of [{ tools: "pay" }, { tool: ["pay"] }, { questions: "no" }]) {
    assert.throws(() => turn.showToRequester(which), { reason: "INVALID_REQUEST" });
  }
});

test("a guest reads every seq and nothing hidden, and answers only their own, with no edit", async () => {
  const turn = await newTurn();
  await plantSecrets(turn);
  const refund = await turn.run("refund", { why: "SECRET" }, assert.fail, { wait: false });
  const { part } = await turn.run("change_address", { city: "Oslo" }, assert.fail, { wait: false });
  const [guest, stranger] = [await guestOf(turn), await guestOf(turn, "bo")];
  const session = guest.session(turn.session.name);
  const { role, person, session: only } = await guest.whoami();
  assert.deepEqual([role, person, only], ["guest", "ada", session.name]);

  const [view, events] = [await session.view(), await collect(session.events())];
  assertNoSecret(stringifyJson([view, events]));
  assert.equal(events.length, view.lastSeq);
  const { type, data } = events[refund.part.part - 1];
  assert.deepEqual([type, data], ["hidden", {}]);
  assert.deepEqual(await collect(guest.pending()), view.parts);

  for (const refused of [
    () => guest.answer(refund.part, { action: "accept" }),
    () => guest.answer(part, { action: "accept", content: { city: "Rome" } }),
    () => stranger.answer(part, { action: "accept" }),
    () => guest.session("other").view(),
  ]) {
    await assert.rejects(refused, { reason: "PERMISSION_DENIED" });
  }
  await guest.answer(part, { action: "accept" });
  assert.equal((await guest.wait(part)).approvedBy, "ada");
});

test("a part that a guest comes to see late takes its place in order", async () => {
  const turn = await newTurn();
  const { part } = await turn.run("change_address", { city: "Atlantis" }, assert.fail, { wait: false });
  await turn.say("One moment.");
  const session = await delegate.asGuest(turn.session.name, "ada");
  const kinds = [];
  for await (const { parts } of session.watch()) {
    kinds.push(parts.map(({ kind }) => kind).join());
    if (parts.length === 2) break;
    // The edit brings the call under the rule that names the requester.
    await staff.answer(part, { action: "accept", content: { city: "Oslo" } });
  }
  assert.deepEqual(kinds, ["text", "tool,text"]);
});

/** A token function whose tokens can be ended at once, as time would end them. */
async function endable(role, issue = (token) => token) {
  const name = newName();
  let { token } = await admin.createToken(name, { role });
  const fetchToken = mock.fn(() => issue(token));
  const end = async () => ({ token } = await admin.rotateToken(name, { overlapMs: 0 }));
  return { ledger: as(fetchToken), fetches: () => fetchToken.mock.callCount(), end };
}

test("a guest's watch, reads and answers go on with a fresh token", async () => {
  const turn = await newTurn();
  const invite = async (token) => (await as(token).createGuest(turn.session.name, "ada")).token;
  const { ledger, fetches, end } = await endable("delegate", invite);
  const session = ledger.session(turn.session.name);
  const views = session.watch();
  await Promise.all([views.next(), session.view(), ledger.whoami()]);
  assert.equal(fetches(), 1);

  // An open stream checks its token only now and then, so text is added until it has.
  await end();
  let seq = (await session.view()).lastSeq;
  assert.equal(fetches(), 2);
  await end();
  await eventually(async () => {
    await turn.say(".");
    assert.equal((await views.next()).value.lastSeq, ++seq);
    return fetches() === 3;
  });
  await views.return();

  const { part } = await turn.prompt("Why?", { audience: "requester", wait: false });
  await end();
  assert.equal((await ledger.answer(part, { action: "decline" })).state, "declined");
  assert.equal(fetches(), 4);
});

test("appends keep their order across a change of token", async () => {
  const { ledger, fetches, end } = await endable("agent");
  const turn = await ledger.session(newName()).turn("m");
  const writer = turn.writer();
  let text = "";
  await end();
  await eventually(() => {
    for (let n = 0; n < 5; n += 1) {
      const delta = `${text.length} `;
      text += delta;
      writer.write(delta);
    }
    return fetches() === 2;
  });
  await writer.close();
  assert.equal((await turn.session.view()).parts[0].text, text);
});

test("a backend's guest outlives its token", async () => {
  const turn = await newTurn();
  const session = await delegate.asGuest(turn.session.name, "ada", { expiresInMs: 2_000 });
  const { token } = await delegate.createGuest(session.name, "ada", { expiresInMs: 2_000 });
  await eventually(() =>
    as(token)
      .whoami()
      .then(
        () => false,
        ({ message }) => /expired/.test(message),
      ),
  );
  assert.equal((await session.view()).settings.requester, "ada");
});

test("a token function that fails is not tried without end, and is asked again by the next request", async () => {
  const uses = [
    (ledger) => ledger.whoami(),
    (ledger) => ledger.session("s").watch().next(),
    (ledger) => ledger.session("s").answer(1, { action: "accept" }),
  ];
  for (const use of uses) {
    const wrong = mock.fn(() => "wrong");
    await assert.rejects(use(as(wrong)), { reason: "UNAUTHENTICATED" });
    assert.equal(wrong.mock.callCount(), 2);
    const signedOut = new Error("signed out");
    const failing = mock.fn(() => Promise.reject(signedOut));
    const ledger = as(failing);
    for (let n = 0; n < 2; n += 1) await assert.rejects(use(ledger), signedOut);
    assert.equal(failing.mock.callCount(), 2);
    await assert.rejects(use(as(() => ({ token: "x" }))), { reason: "INVALID_REQUEST" });
    await assert.rejects(use(as(() => new Promise(() => undefined), { timeoutMs: 1 })), /gave no token/);
  }
});
