// An approval from a `useChat` page covers what that page showed, and no more.

import assert from "node:assert/strict";
import { describe, mock, test } from "node:test";
import { chatHandler } from "interlog/ai-sdk";
import { newChat, SDKS, storedMessages } from "./support/chat.js";
import { partIn } from "./support/server.js";
import { ledger, newSession, warningsNamed } from "./support/shared.js";

const paying = (options) => (turn) =>
  turn.run("pay", { amount: 40, odd: 1e20 }, () => "paid", { confirm: true, wait: false, ...options });

for (const [version, ai] of SDKS) {
  describe(`a v${version} chat`, () => {
    const open = async (options, init) => {
      const session = newSession();
      const onMessage = mock.fn(options.onMessage);
      const handler = chatHandler({
        ledger,
        authorize: (_, id) => id,
        onError: assert.ifError,
        version,
        ...options,
        onMessage,
      });
      const chat = newChat(ai, handler, { id: session.name, ...init });
      await chat.sendMessage({ text: "Pay" });
      // The response ends when a part waits, which may be before the agent has heard so.
      await onMessage.mock.calls[0].result;
      return { session, handler, chat };
    };
    const respond = (chat, body) =>
      chat.addToolApprovalResponse({ id: "2", approved: true, options: { body } });
    const approve = (chat, body) => chat.after(() => respond(chat, body));
    const approvalIn = (message) => message.metadata.interlog.approvals[0];
    const unsent = { sendAutomaticallyWhen: undefined };
    /** Ends the response, which would otherwise follow the turn. */
    const thenEnd = (agent) => (turn) => agent(turn).then(() => turn.end());

    for (const [reuseApproval, standing, stands] of [
      [true, undefined, false],
      [false, ["2"], false],
      [true, ["2"], true],
    ]) {
      test(`reuseApproval: ${reuseApproval} and standing: ${standing} give standing: ${stands}`, async () => {
        const agent = paying({ reuseApproval });
        const { chat, session } = await open({ onMessage: agent, onAnswer: thenEnd(agent) });
        assert.equal(approvalIn(chat.lastMessage).offersStanding, reuseApproval);
        await approve(chat, { standing });
        const part = await session.part(2);
        assert.deepEqual([part.state, part.standing], ["succeeded", stands]);
      });
    }

    test("is told who asks and what is wrong with the arguments", async () => {
      const inputSchema = { properties: { amount: { maximum: 5 } } };
      const { chat } = await open({ onMessage: paying({ agent: "the bank", inputSchema }) });
      const { askedBy, agent, warnings } = approvalIn(chat.lastMessage);
      assert.deepEqual([askedBy, agent], ["local", "the bank"]);
      assert.match(warnings[0], /maximum of 5/);
    });

    test("must see a changed call again, and keeps what it approved", async () => {
      const { chat, session, handler } = await open({ onMessage: paying(), onAnswer: thenEnd(paying()) });
      await session.replay(1).render(2, { kind: "invoice" });
      await approve(chat);
      assert.deepEqual(
        [chat.find("tool-pay").state, chat.find("data-render").data.render.kind],
        ["approval-requested", "invoice"],
      );
      assert.match(approvalIn(chat.lastMessage).errors.content, /changed the render/);
      await approve(chat);
      assert.deepEqual(
        [chat.find("tool-pay").output, approvalIn(chat.lastMessage).errors],
        ["paid", undefined],
      );
      await session.replay(1).render(2, { kind: "dry_run" });
      const [, { parts }] = await storedMessages(handler, chat.id);
      assert.equal(parts.find(({ type }) => type === "data-render").data.render.kind, "invoice");
    });

    test("must see a changed question again", async () => {
      const onMessage = (turn) => turn.ask("Sure?", undefined, { wait: false });
      const { chat, session } = await open({ onMessage, onAnswer: (turn) => turn.end() });
      await session.configure({ title: "A test" });
      const output = { action: "accept" };
      await chat.after(() => chat.addToolOutput({ tool: "request_input", toolCallId: "2", output }));
      const { errors, askedBy } = chat.find("data-question").data;
      assert.match(errors.content, /title/);
      assert.deepEqual([askedBy, (await session.part(2)).state], ["local", "pending"]);
    });

    test("approves nothing with arguments that it has changed", async () => {
      const { chat, session } = await open({ onMessage: paying(), onAnswer: (turn) => turn.end() });
      for (const input of [null, { amount: 5 }]) {
        chat.find("tool-pay").input = input;
        await approve(chat);
        assert.match(approvalIn(chat.lastMessage).errors.input, /cannot change/);
        assert.deepEqual(
          [(await session.part(2)).state, chat.find("tool-pay").input.amount],
          ["pending", 40],
        );
      }
    });

    test("drops an approved call with a warning, and shows that it never ran", async (t) => {
      const warnings = warningsNamed(t, "DroppedCallWarning");
      const onMessage = mock.fn((turn) => (turn.number === 1 ? paying()(turn) : turn.end()));
      const { chat, handler } = await open({ onMessage }, unsent);
      await respond(chat);
      await chat.sendMessage({ text: "Next" });
      assert.deepEqual([warnings().length, onMessage.mock.calls[1].arguments[0].dropped], [1, [2]]);
      const [, message] = await storedMessages(handler, chat.id);
      assert.equal(approvalIn(message).neverRan, true);
      assert.match(message.parts.find(({ type }) => type === "tool-pay").errorText, /^Approved, never ran/);
    });

    test("with keepApproved, runs the call and refuses the message", async () => {
      const onAnswer = mock.fn(paying());
      const { chat, session } = await open({ onMessage: paying(), onAnswer, keepApproved: true }, unsent);
      await respond(chat);
      await chat.sendMessage({ text: "Next" });
      assert.match(chat.error.message, /^AWAITING_CLAIM/);
      await partIn(session, "succeeded");
      assert.deepEqual([onAnswer.mock.calls[0].arguments[1].text, (await session.view()).turn], ["Pay", 1]);
    });

    test("takes a message id of 4 KiB, also to regenerate or edit, and shows no arguments as {}", async () => {
      const id = "i".repeat(4096);
      const onMessage = (turn) => turn.run("now", "", () => 1, { callId: id }).then(() => turn.end());
      const { chat, session } = await open({ onMessage }, { generateId: () => id });
      await chat.regenerate();
      await chat.sendMessage({ text: "Edited", messageId: id });
      assert.ifError(chat.error);
      assert.deepEqual([(await session.view()).turn, chat.find("tool-now").input], [3, {}]);
    });
  });
}
