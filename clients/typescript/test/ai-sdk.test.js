import assert from "node:assert/strict";
import { describe, mock, test } from "node:test";
import { Ledger } from "interlog";
import { chatHandler, hasAnswers, streamTurn, toUIMessages } from "interlog/ai-sdk";
import { PartStateSchema } from "../dist/gen/interlog/v1/events_pb.js";
import { essence, newChat, parse, SDKS, storedMessages } from "./support/chat.js";
import { partIn, Server } from "./support/server.js";
import { ledger, newSession } from "./support/shared.js";

const AMOUNT = { properties: { amount: { type: "number", maximum: 100 } }, required: ["amount"] };
const call = (data) => ({
  type: "tool_started",
  data: { callId: "same", tool: "pay", args: { n: 1 }, ...data },
});
const gated = (data) => call({ requireConfirmation: true, ...data });
const form = (payload = { message: "How much?", requestedSchema: AMOUNT }) => ({
  type: "elicitation",
  data: { callId: "same", kind: "form", payload },
});
const on = (type, data) => (part) => ({ type, data: { part, ...data } });
const answer = (action, content) => on("answer", { action, content, message: "my words" });
const [accept, claim] = [answer("accept"), on("tool_claimed")];
const event = (type, data) => () => ({ type, data });
const handlerWith = (options) =>
  chatHandler({ ledger, authorize: (_, id) => id, onError: assert.ifError, ...options });

/** The ledger's state, the stored part's state, and the events that lead there. */
const STATES = [
  ["pending", "input-available", form()],
  ["pending", "approval-requested", gated()],
  ["parked", "input-available", form({}), () => form({ message: "" })],
  ["approved", "approval-responded", gated(), answer("accept", { n: 2 })],
  ["running", "approval-responded", gated(), accept, claim],
  ["running", "input-available", call({ render: { kind: "chart" } })],
  ["submitted", "output-available", form(), answer("accept", { amount: 1 })],
  ["submitted", "output-available", call({ client: true }), answer("accept", null)],
  ["declined", "output-available", form(), answer("decline")],
  ["declined", "output-available", call({ client: true }), answer("decline")],
  ["declined", "output-denied", gated(), answer("decline")],
  ["cancelled", "output-denied", gated(), answer("cancel")],
  ["cancelled", "output-error", gated(), accept, claim, on("tool_ended", { cancelled: true })],
  ["succeeded", "output-available", gated(), accept, claim, on("tool_ended", { ok: true, output: null })],
  ["failed", "output-error", call(), on("tool_ended", { output: { code: 7 } })],
  ["skipped", "output-available", call(), on("tool_ended", { skipped: true })],
  ["expired", "output-error", gated({ expiresInMs: 1 })],
  ["superseded", "output-error", gated(), accept, event("turn_started")],
  ["withdrawn", "output-error", gated(), event("turn_ended")],
  ["unavailable", "output-available", { type: "session_configured", data: { headless: true } }, () => form()],
  ["unavailable", "output-error", { type: "session_configured", data: { headless: true } }, () => gated()],
  ["degraded", "output-error", form({})],
  ["not_handled", "output-error", call({ client: true }), on("part_closed", { state: "not_handled" })],
  ["unknown", "output-error", call(), event("turn_ended")],
];

test("the table has every state", () => {
  const all = PartStateSchema.values.slice(1).map(({ localName }) => localName.toLowerCase());
  assert.deepEqual(new Set(STATES.map(([state]) => state)), new Set(all));
});

for (const [state, uiState, first, ...rest] of STATES) {
  test(`${state} is ${uiState}, and v6 and v7 accept it stored and streamed`, async () => {
    const session = newSession();
    await (await session.turn("m", { text: "Hi" })).say("Hmm", { channel: "reasoning" });
    const { seq } = await session.record(first);
    for (const step of rest) await session.record(step(seq));
    const toolCallId = String((await partIn(session, state)).part);
    // A question makes the stream end with the part as it stands.
    if (state === "approved" || state === "running") await session.record(form());
    else if (state !== "pending" && state !== "parked") await session.record(event("turn_ended")());
    const stored = JSON.parse(JSON.stringify(toUIMessages(await session.view())));
    const stateIn = ({ parts }) => parts.find((part) => part.toolCallId === toolCallId).state;
    assert.equal(stateIn(stored[1]), uiState);
    const without = { "approval-responded": "input-available", "output-denied": "output-error" };
    for (const [version, ai] of [...SDKS, [6, SDKS[1][1]]]) {
      const streamed = await parse(ai, await streamTurn(session, { turn: 1, version }));
      await ai.validateUIMessages({ messages: [...stored, streamed] });
      if (version === 7) assert.deepEqual(essence(streamed), essence(stored[1]));
      else assert.equal(stateIn(streamed), without[uiState] ?? uiState);
    }
  });
}

for (const [version, ai] of SDKS) {
  describe(`a v${version} chat`, () => {
    const open = (options, init) => {
      const session = newSession();
      const handler = handlerWith({ version, ...options });
      return { session, handler, chat: newChat(ai, handler, { id: session.name, ...init }) };
    };
    const fill = (chat, content) => {
      const { toolCallId } = chat.find("tool-request_input");
      return chat.after(() =>
        chat.addToolOutput({ tool: "request_input", toolCallId, output: { action: "accept", content } }),
      );
    };
    const decide = (chat, approved, reason) =>
      chat.after(() =>
        chat.addToolApprovalResponse({ id: chat.find("tool-pay").approval.id, approved, reason }),
      );
    const refund = (pay, wait) => async (turn) => {
      await turn.say("Let me see.");
      const reply = await turn.ask("How much?", AMOUNT, { wait });
      if (!reply.accepted) return;
      if (
        (await turn.run("pay", reply.value, pay, { confirm: true, wait, render: { kind: "receipt" } }))
          .waiting
      )
        return;
      // With an id, since the replay after the first answer may still be running at the second.
      await turn.streamText(["Pa", "id."], { id: "paid" });
      await turn.end();
    };

    for (const wait of [true, false]) {
      test(`answers a question and an approval, with wait: ${wait}`, async () => {
        const [pay, onToolCall] = [mock.fn((args) => args), mock.fn()];
        const agent = refund(pay, wait);
        const { chat, handler } = open(
          { onMessage: agent, onAnswer: wait ? undefined : agent },
          { onToolCall },
        );
        await chat.sendMessage({ text: "Refund me" });
        assert.equal(chat.find("data-render").data.render.kind, "elicitation");
        assert.equal(chat.find("data-question").data.fields[0].name, "amount");
        await fill(chat, { amount: 500 });
        assert.match(chat.find("data-question").data.errors.amount, /100/);
        assert.equal(chat.find("tool-request_input").state, "input-available");
        await fill(chat, { amount: 5 });
        assert.equal(chat.find("data-render").data.render.kind, "receipt");
        assert.equal(pay.mock.callCount(), 0);
        await decide(chat, true);

        assert.deepEqual([pay.mock.callCount(), chat.find("tool-pay").output], [1, { amount: 5 }]);
        assert.ok(
          onToolCall.mock.calls.every((made) => made.arguments[0].toolCall.toolName === "request_input"),
        );
        const stored = await storedMessages(handler, chat.id);
        assert.deepEqual(chat.messages.slice(1).map(essence), stored.slice(1).map(essence));
        await ai.validateUIMessages({ messages: chat.messages });
        const roles = (await ai.convertToModelMessages(stored)).map(({ role }) => role);
        assert.deepEqual(roles, ["user", "assistant", "tool", "assistant", "tool", "assistant"]);
      });
    }

    test("reloads, resumes and declines with a reason", async () => {
      const { chat: first, handler, session } = open({ onMessage: refund(assert.fail, true) });
      assert.deepEqual(await storedMessages(handler, first.id), []);
      await first.sendMessage({ text: "Refund me" });
      await fill(first, { amount: 5 });
      const chat = newChat(ai, handler, { id: first.id, messages: await storedMessages(handler, first.id) });
      await chat.resumeStream();
      assert.deepEqual(chat.messages.slice(1).map(essence), first.messages.slice(1).map(essence));
      await decide(chat, false, "too much");
      assert.equal(chat.find("tool-pay").state, "output-denied");
      assert.equal((await partIn(session, "declined")).reason, "too much");
      await ai.validateUIMessages({ messages: chat.messages });
      // None of the rules may post a finished message again.
      for (const rule of [
        hasAnswers,
        ai.lastAssistantMessageIsCompleteWithToolCalls,
        ai.lastAssistantMessageIsCompleteWithApprovalResponses,
      ]) {
        assert.equal(rule(chat), false);
      }
    });

    test("shows the answer that won, and what was really approved", async () => {
      const onMessage = (turn) =>
        turn.run("pay", { n: 1 }, (args) => args, { confirm: true }).then(() => turn.end());
      const { chat, session } = open({ onMessage });
      await chat.sendMessage({ text: "Pay" });
      await session.answer(2, { action: "accept", content: { n: 2 } });
      await decide(chat, false);
      const { state, input, output } = chat.find("tool-pay");
      assert.deepEqual([state, input, output], ["output-available", { n: 2 }, { n: 2 }]);
      if (version === 7) await ai.validateUIMessages({ messages: chat.messages });
    });

    test("never shows a withdrawn approval as denied, and continues a text that grew", async () => {
      const text = (delta) => ({ type: "text", data: { messageId: "t", delta } });
      const { chat, session } = open({
        onMessage: (turn) => turn.session.append([text("One"), gated(), form()]),
      });
      await chat.sendMessage({ text: "Pay" });
      await chat.resumeStream();
      await session.append([text(" two"), { type: "turn_ended", data: {} }]);
      await fill(chat, { amount: 1 });
      assert.deepEqual(
        [chat.find("tool-pay").state, chat.find("tool-request_input").state],
        ["output-error", "output-error"],
      );
      assert.equal(chat.lastMessage.parts.map((part) => part.text).join(""), "One two");
      if (version === 7) await ai.validateUIMessages({ messages: chat.messages });
    });

    test("fulfils a client tool, or says that it cannot", async () => {
      const replies = [];
      const onMessage = async (turn) => {
        replies.push(await turn.askClient("locate", {}), await turn.askClient("locate", {}));
        await turn.end();
      };
      const { chat } = open({ onMessage });
      const finish = (result) =>
        chat.after(() =>
          chat.addToolOutput({ tool: "locate", toolCallId: chat.find("tool-locate").toolCallId, ...result }),
        );
      await chat.sendMessage({ text: "Where?" });
      await finish({ output: [1, 2] });
      await finish({ state: "output-error", errorText: "no map" });
      assert.deepEqual(
        [replies[0].value, replies[1].part.state, replies[1].part.reason],
        [[1, 2], "not_handled", "no map"],
      );
    });

    test("gets values that its parser would round or refuse as text, and cannot approve with an output", async () => {
      const odd = JSON.parse('{"__proto__": 1}');
      const events = [call({ tool: "odd", args: odd }), gated({ args: { id: 9007199254740993n } })];
      const { chat, session } = open({ onMessage: (turn) => turn.session.append(events) });
      await chat.sendMessage({ text: "Pay" });
      assert.deepEqual(
        [chat.find("tool-odd").input, chat.find("tool-pay").input],
        ['{"__proto__":1}', { id: "9007199254740993" }],
      );
      await chat.after(() =>
        chat.addToolOutput({ tool: "pay", toolCallId: "3", output: { action: "accept" } }),
      );
      assert.deepEqual(
        [(await session.part(3)).state, chat.find("tool-pay").state],
        ["pending", "approval-requested"],
      );
    });

    test("opens a turn for each new, regenerated or edited message, and hears of an agent that fails", async () => {
      const onError = mock.fn();
      const onMessage = async (turn, { text }) => {
        if (text === "fail") throw new Error("a secret");
        await turn.ask("Sure?", undefined, { wait: false });
      };
      const { chat, session } = open({ onMessage, onError });
      await chat.sendMessage({ text: "one" });
      await chat.regenerate();
      await chat.sendMessage({ text: "fail", messageId: chat.messages[0].id });
      assert.equal(chat.error.message, "The agent failed.");
      assert.equal(onError.mock.calls[0].arguments[0].message, "a secret");
      assert.deepEqual(
        (await session.view()).turns.map(({ text }) => text),
        ["one", "one", "fail"],
      );
    });
  });
}

test("a stream is live, and there is none for a session that is new or done", async () => {
  const session = newSession();
  assert.equal((await streamTurn(session)).status, 204);
  const turn = await session.turn("m");
  const response = await streamTurn(session);
  assert.equal(response.headers.get("x-vercel-ai-ui-message-stream"), "v1");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const readUntil = async (text) => {
    while (!(await reader.read()).value.includes(text));
  };
  await turn.say("early");
  await readUntil("early");
  await (await streamTurn(session)).body.cancel();
  await turn.end();
  await readUntil("data: [DONE]\n\n");
  assert.equal((await streamTurn(session)).status, 204);
});

test("requests that are not allowed or not understood change nothing", async () => {
  const handler = handlerWith({ authorize: (_, id) => (id === "mine" ? "guarded" : undefined) });
  const user = { id: "u", role: "user", parts: [] };
  const status = async (path, init) =>
    (await handler(new Request(`http://page.test/api/chat${path}`, init))).status;
  const post = (body, type = "application/json") =>
    status("", { method: "POST", headers: { "content-type": type }, body: JSON.stringify(body) });
  assert.equal(await post({ id: "theirs", messages: [user] }), 403);
  assert.equal(await post({ id: "mine", messages: [user] }, "text/plain"), 415);
  for (const messages of [
    [],
    [null],
    [{ ...user, role: "assistant" }],
    [{ ...user, id: "turn-9", role: "assistant" }],
  ]) {
    assert.equal(await post({ id: "mine", messages }), 400);
  }
  assert.deepEqual(
    [await status("/theirs/stream"), await status("/theirs/messages"), await status("/%/stream")],
    [403, 403, 403],
  );
  assert.deepEqual([await status("/mine/other"), await status("", { method: "PUT" })], [404, 405]);
  await assert.rejects(ledger.session("guarded").view(), { reason: "SESSION_NOT_FOUND" });
});

test("with tokens, the responder answers and the agent cannot", async (t) => {
  const guarded = new Server();
  const tokens = [guarded.token("bot", "agent"), guarded.token("ada", "responder")];
  t.after(() => guarded.close());
  const { url } = await guarded.start();
  const [agent, responder] = tokens.map((token) => new Ledger({ server: url, token }));
  const onMessage = (turn) => turn.run("pay", {}, () => 1, { confirm: true }).then(() => turn.end());
  const onError = mock.fn();
  let answering = agent;
  const chat = newChat(
    SDKS[0][1],
    handlerWith({ ledger: agent, responder: () => answering, onMessage, onError }),
    { id: "c" },
  );
  await chat.sendMessage({ text: "Pay" });
  await assert.rejects(
    chat.after(() => chat.addToolApprovalResponse({ id: "2", approved: true })),
    /PERMISSION_DENIED/,
  );
  answering = responder;
  await chat.sendMessage();
  assert.deepEqual([chat.find("tool-pay").output, (await agent.session("c").part(2)).approvedBy], [1, "ada"]);
});
