// What models and their providers really send: long ids, split characters and no arguments.

import assert from "node:assert/strict";
import { test } from "node:test";
import { respond } from "./support/server.js";
import { newSession } from "./support/shared.js";

const LONG = "i".repeat(4096);
const PIECES = ["\ude00a\ud83d", "", "\ude00\ud83d", "\ude00", "b\ud83dc😀"];
const WHOLE = "\ufffda😀😀b\ufffdc😀";

test("an id of 4 KiB works everywhere", async () => {
  const session = newSession();
  const named = { callId: LONG, key: LONG };
  const responding = respond(session);
  for (const pay of [() => "paid", assert.fail]) {
    const turn = await session.turn(LONG);
    await turn.render(LONG, { kind: "receipt" });
    assert.equal(await turn.run("pay", {}, pay, { ...named, confirm: true }), "paid");
    await turn.ask("Sure?", undefined, { ...named, wait: false });
    await turn.say("Paid.", { messageId: LONG, channel: "reasoning" });
    await turn.streamText(["Done."], { id: LONG });
  }
  await session.replay(1).recorded("search", () => 1, { callId: LONG })();
  assert.equal((await responding).renderKind, "receipt");
  assert.deepEqual(
    (await session.view()).parts.map((part) => part.callId ?? part.messageId),
    Array(5).fill(LONG),
  );
});

const messageId = "m";
const WRITERS = {
  streamText: (turn) => turn.streamText(PIECES),
  "streamText with an id": (turn) => turn.streamText(PIECES, { id: "answer" }),
  "one stream after another": async (turn) => {
    for (const piece of PIECES) await turn.streamText([piece], { messageId });
  },
  say: async (turn) => {
    for (const piece of PIECES) await turn.say(piece, { messageId });
  },
  append: async ({ session }) => {
    for (const delta of PIECES) await session.append([{ type: "text", data: { messageId, delta } }]);
  },
};

for (const [name, write] of Object.entries(WRITERS)) {
  test(`a split character arrives whole through ${name}`, async () => {
    const session = newSession();
    await write(await session.turn("m"));
    assert.deepEqual(
      (await session.view()).parts.map(({ text }) => text),
      [WHOLE],
    );
  });
}

test("half a character breaks no recorded tool", async () => {
  const session = newSession();
  const echo = (await session.turn("m")).recorded("echo", ({ text }) => text);
  assert.equal(await echo({ text: PIECES.join(""), path: "\\ud83d" }), PIECES.join(""));
  const { args, output } = await session.part(2);
  assert.deepEqual([args, output], [{ text: WHOLE, path: "\\ud83d" }, WHOLE]);
});

test("every spelling of no arguments is one call", async () => {
  const session = newSession();
  const spellings = ["", null, undefined, [], {}];
  let calls = 0;
  const runAll = async (order) => {
    const turn = await session.turn("m");
    return Promise.all(order.map((args) => turn.run("now", args, () => ++calls)));
  };
  // The calls open in order, but their functions may start in any.
  const first = await runAll(spellings);
  assert.deepEqual(first.toSorted(), [1, 2, 3, 4, 5]);
  assert.deepEqual(await runAll(spellings.toReversed()), first);
  for (const args of spellings) {
    assert.equal((await session.lookup("now", args, { occurrence: 4 })).part.output, first[4]);
  }
});

test("a function gets no arguments as its own caller spelt them", async () => {
  for (const [stored, given] of [
    ["", {}],
    [{}, []],
    [[], ""],
  ]) {
    const session = newSession();
    const run = async (args) =>
      (await session.turn("m")).run("now", args, (got) => got, { confirm: true, wait: false });
    await session.answer((await run(stored)).part.part, { action: "accept" });
    assert.deepEqual(await run(given), { waiting: false, value: given });
  }
});

test("a model is told what is wrong with its arguments", async () => {
  const turn = await newSession().turn("m");
  assert.match((await turn.dispatch("agent_feedback", "")).error, /rating/);
  assert.match((await turn.dispatch("agent_feedback", '{"rating": "worked",}')).error, /trailing comma/);
  assert.match((await turn.dispatch("request_input", '{"message": "Sure?",}')).error, /trailing comma/);
});
