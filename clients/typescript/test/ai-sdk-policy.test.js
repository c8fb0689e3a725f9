// A `useChat` page under a policy.

import assert from "node:assert/strict";
import { describe, mock, test } from "node:test";
import { chatHandler, submitAnswers } from "interlog/ai-sdk";
import { newChat, SDKS, storedMessages } from "./support/chat.js";
import { agent, fay, finn, lee, newSession } from "./support/policy.js";

for (const [version, ai] of SDKS) {
  describe(`a v${version} chat`, () => {
    const open = async (amount, options, init) => {
      const session = newSession();
      const work = async (turn) => {
        const paying = turn.run("refund", { amount }, (args) => `paid ${args.amount}`, {
          wait: false,
          ...options,
        });
        if (!(await paying).waiting) await turn.end();
      };
      const [onMessage, onAnswer] = [mock.fn(work), mock.fn(work)];
      let person;
      const handler = chatHandler({
        ledger: agent,
        responder: () => person,
        authorize: (_, id) => id,
        onError: assert.ifError,
        version,
        onMessage,
        onAnswer,
      });
      const chat = newChat(ai, handler, { id: session.name, ...init });
      await chat.sendMessage({ text: "Refund me" });
      await Promise.allSettled([onMessage.mock.calls[0].result]);
      const approveAs = (who) => {
        person = who;
        return chat.after(() => chat.addToolApprovalResponse({ id: "2", approved: true }));
      };
      const [tool, approval] = [
        () => chat.find("tool-refund"),
        () => chat.lastMessage.metadata.interlog.approvals[0],
      ];
      return { session, handler, chat, onAnswer, approveAs, tool, approval };
    };
    const edit = async (who, session, amount) => {
      const { lastSeq: seenSeq } = await session.view();
      await who.session(session.name).answer(2, { action: "accept", content: { amount }, seenSeq });
    };

    test("collects the votes for an ungated call", async () => {
      const { approveAs, tool, approval, onAnswer } = await open(500);
      const policy = { rule: "large", outcome: "ask", approvers: ["group:finance"], approvals: 2 };
      assert.deepEqual([tool().state, approval().policy], ["approval-requested", policy]);
      await approveAs(lee);
      assert.match(approval().errors.content, /may not decide/);
      await approveAs(fay);
      assert.deepEqual(
        [tool().state, approval().votes, approval().errors],
        ["approval-requested", ["fay"], undefined],
      );
      await approveAs(fay);
      assert.match(approval().errors.content, /already/);
      assert.equal(onAnswer.mock.callCount(), 0);
      await approveAs(finn);
      assert.deepEqual([tool().output, approval().votes], ["paid 500", ["fay", "finn"]]);
    });

    test("does not report a vote as settling its call", async () => {
      const { chat, session } = await open(500, {}, { sendAutomaticallyWhen: undefined });
      await chat.addToolApprovalResponse({ id: "2", approved: true });
      const submit = (who) => submitAnswers(who.session(session.name), chat.lastMessage);
      assert.deepEqual(await submit(fay), { settled: [], voted: [2], errors: new Map() });
      assert.deepEqual(await submit(finn), { settled: [2], errors: new Map() });
    });

    for (const [amount, confirm] of [
      [500, false],
      [70, true],
    ]) {
      test(`must see an edit of ${amount} before it votes for it`, async () => {
        const { session, approveAs, tool, approval } = await open(amount, { confirm });
        await edit(fay, session, 300);
        await approveAs(finn);
        assert.match(approval().errors.input, /edited/);
        assert.deepEqual([tool().state, tool().input], ["approval-requested", { amount: 300 }]);
        await approveAs(finn);
        assert.equal(tool().output, "paid 300");
      });
    }

    test("shows the first arguments again once an edit is undone", async () => {
      const { session, approveAs, tool, approval } = await open(500);
      await edit(fay, session, 300);
      await approveAs(finn);
      await edit(fay, session, 500);
      await approveAs(finn);
      assert.deepEqual([tool().input, approval().editedBy], [{ amount: 500 }, "fay"]);
      await approveAs(finn);
      assert.equal(tool().output, "paid 500");
    });

    for (const confirm of [false, true]) {
      for (const [amount, state, words] of [
        [5, "output-available", /paid 5/],
        [200000, "output-error", /Open a ticket/],
      ]) {
        test(`shows no person behind the policy's ${state}, with confirm: ${confirm}`, async () => {
          const { chat, handler } = await open(amount, { confirm });
          for (const { parts, metadata } of [chat.lastMessage, (await storedMessages(handler, chat.id))[1]]) {
            const tool = parts.find(({ type }) => type === "tool-refund");
            assert.deepEqual(
              [tool.state, tool.approval, metadata.interlog.approvals],
              [state, undefined, []],
            );
            assert.match(tool.output ?? tool.errorText, words);
          }
        });
      }
    }
  });
}
