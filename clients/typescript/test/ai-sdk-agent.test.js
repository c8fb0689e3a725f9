// `withInterlog`, on the real `ai` packages with a scripted model.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Ledger, OutcomeUnknown, StaleTurn, Unavailable } from "interlog";
import { chatHandler, resumeMessages, withInterlog } from "interlog/ai-sdk";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { newChat, SDKS } from "./support/chat.js";
import { partIn, respond, Server } from "./support/server.js";
import { ledger, newSession, proxied, warningsNamed } from "./support/shared.js";

globalThis.AI_SDK_LOG_WARNINGS = false;

const REFUND = ["refund", { amount: 40 }];
const QUESTION = [
  "request_input",
  { message: "How much?", requestedSchema: { properties: { n: { type: "integer" } } } },
];
const USAGE = {
  inputTokens: { total: 100, cacheRead: 60, cacheWrite: 0 },
  outputTokens: { total: 20, reasoning: 5 },
};

const story = async (session) =>
  (await session.view()).parts.map(({ text, tool, state }) => text ?? `${tool} ${state}`);
const hasEnded = async (session) => "endedAt" in (await session.view()).turns.at(-1);

/** A script is a list of responses, each a list of texts and of `[tool, input, id?]`. Ids are new each time. */
class Agent {
  paid = [];
  heard = [];
  settings = {};
  usage = USAGE;
  tools = {
    refund: {
      inputSchema: z.object({ amount: z.number() }),
      execute: ({ amount }, { idempotencyKey }) => (
        this.paid.push(amount),
        `paid ${amount} as ${idempotencyKey.split(":")[1]}`
      ),
    },
  };

  constructor(ai, streams, script, options, session = newSession()) {
    Object.assign(this, { ai, streams, script, options, session });
  }

  #respond({ prompt, tools = [] }) {
    this.offered = tools.map(({ name }) => name);
    this.heard = prompt
      .flatMap(({ role, content }) => (role === "tool" ? content : []))
      .map(({ output }) => output.value);
    const items = this.script[prompt.filter(({ role }) => role === "assistant").length];
    const content = items.map((item) =>
      typeof item === "string"
        ? { type: "text", text: item }
        : Array.isArray(item)
          ? {
              type: "tool-call",
              toolCallId: item[2] ?? crypto.randomUUID(),
              toolName: item[0],
              input: JSON.stringify(item[1]),
            }
          : item,
    );
    const unified = this.finishReason ?? (items.some(Array.isArray) ? "tool-calls" : "stop");
    return { content, finishReason: { unified }, usage: this.usage, warnings: [] };
  }

  model = {
    specificationVersion: "v3",
    provider: "test",
    modelId: "scripted",
    supportedUrls: {},
    doGenerate: async (call) => this.#respond(call),
    doStream: async (call) => {
      const { content, ...end } = this.#respond(call);
      const parts = content.flatMap(({ type, text, ...call }, index) => {
        const id = String(index);
        if (text === undefined) return { type, ...call };
        const deltas = [...text].map((delta) => ({ type: `${type}-delta`, id, delta }));
        return [{ type: `${type}-start`, id }, ...deltas, { type: `${type}-end`, id }];
      });
      return {
        stream: this.ai.simulateReadableStream({
          chunks: [...parts, { type: "finish", ...end }],
          initialDelayInMs: null,
          chunkDelayInMs: null,
        }),
      };
    },
  };

  prepare(turn, messages = [{ role: "user", content: "Refund me" }]) {
    const { model, tools, settings, options } = this;
    return withInterlog(
      turn,
      { model, tools, messages, stopWhen: this.ai.stepCountIs(9), ...settings },
      options,
    );
  }

  /** The last words, or the messages to save. */
  async go(settings) {
    const result = this.streams
      ? this.ai.streamText({ ...settings, onError: () => undefined })
      : await this.ai.generateText(settings);
    for await (const part of result.fullStream ?? []) if (part.type === "error") throw part.error;
    if ((await result.finishReason) !== "tool-calls") return result.text;
    const added = await (result.responseMessages ?? (await result.response).messages);
    return JSON.parse(JSON.stringify([...settings.messages, ...added]));
  }

  async start(id = "m1") {
    return this.go(await this.prepare(await this.session.turn(id, { supersede: true })));
  }

  async resume(saved) {
    const turn = this.session.replay(1);
    const messages = await resumeMessages(turn, saved);
    return messages && this.go(await this.prepare(turn, messages));
  }

  /** Runs to the end, whether it waits in place or pauses, with a person who answers once. */
  async finish(answer) {
    const [reply] = await Promise.all([this.start(), answer()]);
    return Array.isArray(reply) ? this.resume(reply) : reply;
  }
}

for (const [version, ai] of SDKS) {
  for (const streams of [false, true]) {
    describe(`v${version} ${streams ? "streamText" : "generateText"}`, () => {
      const newAgent = (...args) => new Agent(ai, streams, ...args);
      // For what does not depend on streaming. Each version and each function still gets it once.
      const testOnce = streams === (version === 7) ? test : () => undefined;

      test("each response counts once, across a pause and a replay, and an odd count fails nothing", async (t) => {
        const warnings = warningsNamed(t, "UsageWarning");
        const agent = newAgent([[REFUND], ["Done."]], { wait: false, confirm: true });
        agent.tools.refund.execute = (_, { progress }) => (progress.addUsage({ fee: "0.30" }), "paid");
        const [first, second] = [await agent.session.turn("m1"), agent.session.replay(1)];
        const saved = await agent.go(await agent.prepare(first));
        await respond(agent.session);
        second.addUsage(JSON.parse(JSON.stringify(first.usage)));
        agent.usage = { ...USAGE, outputTokens: { total: NaN } };
        assert.equal(
          await agent.go(await agent.prepare(second, await resumeMessages(second, saved))),
          "Done.",
        );
        assert.equal(warnings().length, 1);
        assert.equal(await agent.start(), "Done.");
        const { usage } = await ledger.stats({ sessionPrefix: agent.session.name });
        const tokens = { input_tokens: 200, output_tokens: 20, cache_read_tokens: 120, reasoning_tokens: 5 };
        assert.deepEqual(usage, { ...tokens, fee: 0.3 });
      });

      for (const wait of [true, false]) {
        const how = wait ? "waiting" : "pausing";

        test(`a run is a turn with its texts and calls, ${how}`, async () => {
          const agent = newAgent([[{ type: "reasoning", text: "Hm." }, "Looking.", REFUND], ["Done."]], {
            wait,
          });
          assert.equal(await agent.start(), "Done.");
          assert.deepEqual(await story(agent.session), ["Hm.", "Looking.", "refund succeeded", "Done."]);
          const [thought, , call] = (await agent.session.view()).parts;
          assert.deepEqual(
            [thought.channel, agent.heard, await hasEnded(agent.session)],
            ["reasoning", [call.output], true],
          );
          assert.deepEqual(agent.offered.toSorted(), ["AskUserQuestion", "refund", "request_input"]);
        });

        testOnce(`only the edit runs, and the model is told, ${how}`, async () => {
          const agent = newAgent([[REFUND], ["Done."]], { wait, confirm: ["refund"] });
          const edit = (amount) => respond(agent.session, { action: "accept", content: { amount } });
          await agent.finish(() =>
            assert.rejects(edit("all"), { reason: "INVALID_ANSWER" }).then(() => edit(7)),
          );
          assert.deepEqual(agent.heard, [
            'A person changed the arguments of this call to: {"amount":7}\npaid 7 as 2',
          ]);
        });

        testOnce(
          `a tool's own needsApproval is asked in the ledger, and a decline reaches the model, ${how}`,
          async () => {
            const agent = newAgent([[["refund", { amount: 1 }]], [REFUND], ["Sorry."]], { wait });
            agent.tools.refund.needsApproval = async ({ amount }) => amount > 10;
            const reply = await agent.finish(() =>
              respond(agent.session, { action: "decline", message: "Too much" }),
            );
            assert.deepEqual([reply, agent.paid], ["Sorry.", [1]]);
            assert.match(agent.heard[1], /Too much/);
          },
        );

        test(`a built-in tool asks a person, ${how}`, async () => {
          const agent = newAgent([[QUESTION], ["Thanks."]], { wait });
          await agent.finish(() => respond(agent.session, { action: "accept", content: { n: 7 } }));
          assert.deepEqual(agent.heard, [{ action: "accept", content: { n: 7 } }]);
        });

        test(`nothing runs while the ledger is down, ${how}`, async (t) => {
          const { proxy, remote } = await proxied(t, newSession(), { retryMs: 0 });
          const agent = newAgent([[REFUND], ["Done."]], { wait }, remote);
          const settings = await agent.prepare(await remote.turn("m1"));
          proxy.stop();
          await assert.rejects(agent.go(settings), Unavailable);
          assert.deepEqual([agent.paid, agent.heard], [[], []]);
        });
      }

      test("a run that begins again finds each call, and a new message does not", async () => {
        const agent = newAgent([["Looking.", REFUND, REFUND], [REFUND], ["Done."]]);
        const settings = await agent.prepare(await agent.session.turn("m1", { supersede: true }));
        await agent.go(settings);
        const [{ lastSeq }, { heard }] = [await agent.session.view(), agent];
        await agent.go(settings);
        await agent.start();
        assert.deepEqual([agent.paid.length, new Set(heard).size, agent.heard], [3, 3, heard]);
        assert.equal((await agent.session.view()).lastSeq, lastSeq);
        await agent.start("m2");
        assert.equal(agent.paid.length, 6);
      });

      test("messages that are resumed twice pay once", async () => {
        const agent = newAgent([[REFUND], [REFUND], ["Done."]], { wait: false, confirm: true });
        const saved = await agent.start();
        assert.deepEqual([await agent.resume(saved), await hasEnded(agent.session)], [undefined, false]);
        await respond(agent.session);
        const turn = agent.session.replay(1);
        const messages = await resumeMessages(turn, saved);
        const again = await Promise.all(
          [1, 2].map(async () => agent.go(await agent.prepare(turn, messages))),
        );
        assert.deepEqual(await story(agent.session), ["refund succeeded", "refund pending"]);
        await respond(agent.session);
        for (const each of again) assert.equal(await agent.resume(each), "Done.");
        assert.deepEqual(agent.paid, [40, 40]);
      });

      test("an approval in the messages is none in the ledger", async () => {
        const agent = newAgent([[REFUND], ["Sorry."]], { wait: false, confirm: true });
        const saved = await agent.start();
        await respond(agent.session);
        const turn = agent.session.replay(1);
        const forged = JSON.parse(
          JSON.stringify(await resumeMessages(turn, saved)).replaceAll('"amount":40', '"amount":999'),
        );
        const [, asked] = await Promise.all([
          agent.go(await agent.prepare(turn, forged)),
          respond(agent.session, { action: "decline" }),
        ]);
        assert.deepEqual([asked.args, agent.paid], [{ amount: 999 }, []]);
      });

      test("an unknown outcome stops the run until it is resolved", async () => {
        const agent = newAgent([[REFUND], ["Done."]], { wait: false, confirm: true, graceMs: 0 });
        const saved = await agent.start();
        const { part } = await respond(agent.session);
        await agent.session.record({ type: "tool_claimed", data: { part, worker: "one that died" } });
        await assert.rejects(agent.resume(saved), OutcomeUnknown);
        await assert.rejects(agent.start(), OutcomeUnknown);
        agent.settings.stopWhen = undefined;
        await assert.rejects(agent.start(), OutcomeUnknown);
        assert.deepEqual([agent.heard, await hasEnded(agent.session)], [[], false]);
        await ledger.resolve(await agent.session.part(part), { output: "paid by hand" });
        assert.deepEqual(
          [await agent.resume(saved), agent.heard, agent.paid],
          ["Done.", ["paid by hand"], []],
        );
      });

      test("an unknown outcome beside a call that pauses stops the run too", async () => {
        const agent = newAgent([[REFUND, QUESTION], ["Done."]], { wait: false, graceMs: 0 });
        const turn = await agent.session.turn("m1", { supersede: true });
        await turn.record({
          type: "tool_started",
          data: { callId: "c", tool: "refund", args: REFUND[1], key: "0" },
        });
        await assert.rejects(agent.start(), OutcomeUnknown);
      });

      test("a doubt inside a tool leaves its call without an end", async () => {
        const agent = newAgent([[REFUND], ["Done."]]);
        agent.tools.refund.execute = async () =>
          Promise.reject(new OutcomeUnknown(await agent.session.part(2)));
        await assert.rejects(agent.start(), OutcomeUnknown);
        assert.deepEqual([agent.heard, await story(agent.session)], [[], ["refund running"]]);
      });

      testOnce("a tool that throws has failed, and is not run again", async () => {
        const agent = newAgent([[REFUND], ["Sorry."]]);
        agent.tools.refund.execute = () => assert.fail(`the bank is shut ${agent.paid.push(0)}`);
        for (const attempt of [1, 2]) {
          assert.equal(await agent.start(), "Sorry.", `attempt ${attempt}`);
          assert.match(agent.heard[0], /the bank is shut 1/);
        }
        assert.deepEqual(await story(agent.session), ["refund failed", "Sorry."]);
      });

      testOnce("an effect key knows a reworded call", async () => {
        const agent = newAgent([[REFUND], ["Done."]], { effectKeys: { refund: () => "order-1" } });
        await agent.start();
        agent.script = [[["refund", { amount: 41 }]], ["Done."]];
        await agent.start("m2");
        assert.deepEqual(agent.heard, [
          'This call had been made already, with the arguments: {"amount":40}\npaid 40 as 2',
        ]);
      });

      testOnce("an edit runs only if the tool's schema, of any kind, keeps its values", async () => {
        const shape = { type: "object", properties: { amount: { type: "number" } } };
        const parse = ({ amount }) => ({ amount: Math.round(amount), currency: "EUR" });
        const own = ai.jsonSchema(shape, { validate: (value) => ({ success: true, value: parse(value) }) });
        for (const inputSchema of [own, () => own, z3.object({ amount: z3.number() }).transform(parse)]) {
          const agent = newAgent([[REFUND], [REFUND], ["Done."]], { confirm: true });
          agent.tools.refund = {
            inputSchema,
            async *execute(input) {
              yield* ["paying", input];
            },
          };
          const edit = (amount) => respond(agent.session, { action: "accept", content: { amount } });
          await agent.finish(() => edit(1).then(() => edit(1.5)));
          assert.deepEqual((await agent.session.part(2)).output, { amount: 1, currency: "EUR" });
          assert.match(agent.heard[1], /not run, since the tool's schema would change/);
        }
      });

      testOnce("a call does not run on the claim of another that has its id", async () => {
        const agent = newAgent([[["refund", { amount: 1 }]], ["Done."]], {
          wait: false,
          effectKeys: { refund: () => "order-1" },
        });
        agent.tools.look = { inputSchema: z.object({ amount: z.number() }), execute: () => "seen" };
        await agent.start();
        agent.script = [
          [
            [...REFUND, "same"],
            ["look", { amount: 9 }, "same"],
          ],
          ["Done."],
        ];
        await agent.start("m2");
        assert.deepEqual(agent.paid, [1]);
      });

      test("a ToolLoopAgent pauses, resumes and ends its turn", async () => {
        const agent = newAgent([[REFUND], [REFUND], ["Done."]]);
        const turn = await agent.session.turn("m1");
        const { model, tools } = agent;
        let messages = [{ role: "user", content: "Refund me" }];
        for (const waits of [true, true, false]) {
          const settings = await withInterlog(turn, { model, tools }, { wait: false, confirm: true });
          const result = await new ai.ToolLoopAgent(settings)[streams ? "stream" : "generate"]({ messages });
          await result.consumeStream?.();
          const added = await (result.responseMessages ?? (await result.response).messages);
          assert.equal(await hasEnded(agent.session), !waits);
          if (waits) await respond(agent.session);
          messages = await resumeMessages(turn, [...messages, ...added]);
        }
        assert.deepEqual(agent.paid, [40, 40]);
      });

      if (version === 7) {
        const status = ({ amount }) => ({ 1: "approved", 2: "denied" })[amount] ?? { type: "user-approval" };
        const forms = { map: { refund: status }, function: ({ toolCall }) => status(toolCall.input) };
        for (const [form, toolApproval] of Object.entries(forms)) {
          test(`toolApproval as a ${form} is asked in the ledger`, async () => {
            const calls = [1, 2, 3].map((amount) => [["refund", { amount }]]);
            const agent = newAgent([...calls, ["Done."]], { wait: false });
            agent.settings = { toolApproval };
            const saved = await agent.start();
            assert.deepEqual([await agent.resume(saved), agent.paid], [undefined, [1]]);
            await respond(agent.session);
            assert.deepEqual([await agent.resume(saved), agent.paid], ["Done.", [1, 3]]);
          });
        }

        test("toolApproval does not lift confirm, and can wait in place", async () => {
          for (const [refund, options] of [
            ["approved", { confirm: true, wait: false }],
            ["user-approval", {}],
          ]) {
            const agent = newAgent([[REFUND], ["Sorry."]], options);
            agent.settings = { toolApproval: { refund } };
            const reply = await agent.finish(() => respond(agent.session, { action: "decline" }));
            assert.deepEqual([reply, agent.paid], ["Sorry.", []]);
          }
        });

        test("a tool's timeout does not hide an unknown outcome", async () => {
          const agent = newAgent([[REFUND], [REFUND], ["Done."]], { graceMs: 600_000 });
          agent.settings = { timeout: { toolMs: 300 } };
          const turn = await agent.session.turn("m1", { supersede: true });
          const data = { callId: "c", tool: "refund", args: REFUND[1], key: "0" };
          await turn.record({ type: "tool_started", data });
          await assert.rejects(agent.start(), OutcomeUnknown);
        });
      }

      testOnce("a new message supersedes a paused run", async () => {
        const agent = newAgent([[REFUND], ["Done."]], { wait: false, confirm: true });
        const saved = await agent.start();
        await agent.session.turn("m2", { supersede: true });
        await assert.rejects(agent.resume(saved), StaleTurn);
      });

      test("a call that the SDK does not execute is not left running", async () => {
        const agent = newAgent([[REFUND]], { wait: false });
        agent.finishReason = "length";
        await agent.start();
        assert.ok(!(await story(agent.session)).includes("refund running"));
        assert.deepEqual(agent.paid, []);
      });

      test("runs with a scope share a turn, and the caller's own hooks are kept", async () => {
        const agent = newAgent([[REFUND], ["Done."]]);
        const seen = [];
        agent.settings = {
          prepareStep: ({ stepNumber }) => void seen.push(stepNumber),
          onFinish: () => seen.push("end"),
        };
        for (const scope of ["a", "b", "a"]) {
          agent.options = { scope, builtInTools: false };
          await agent.start();
        }
        assert.deepEqual(
          [agent.paid, agent.offered, await hasEnded(agent.session)],
          [[40, 40], ["refund"], false],
        );
        assert.deepEqual(seen.slice(0, 3), [0, 1, "end"]);
      });
    });
  }

  test(`v${version}: the policy decides, whatever confirm says`, async (t) => {
    const server = await new Server().start();
    t.after(() => server.close());
    const own = new Ledger({ server: server.url });
    const rule = (then, index) =>
      `[[rule]]\nname = "${then}"\ntool = "refund"\nwhen = "args.amount == ${index}"\nthen = "${then}"\n`;
    await own.putPolicy(["deny", "allow", "ask"].map(rule).join(""));
    const script = [...[0, 1, 2].map((amount) => [["refund", { amount }]]), ["Done."]];
    const agent = new Agent(ai, false, script, { wait: false }, own.session("s"));
    agent.tools.refund.needsApproval = ({ amount }) => amount === 1;
    assert.equal(await agent.finish(() => respond(agent.session)), "Done.");
    assert.deepEqual(agent.paid, [1, 2]);
    assert.match(agent.heard[0], /policy/);
  });

  test(`v${version}: a useChat page shows the run, and approves its call`, async () => {
    const agent = new Agent(ai, true, [["Looking.", REFUND], ["Done."]], { confirm: true });
    const onMessage = async (turn) => agent.go(await agent.prepare(turn));
    const chat = newChat(
      ai,
      chatHandler({ ledger, authorize: () => agent.session.name, onMessage, version }),
      {},
    );
    await chat.sendMessage({ text: "Refund me" });
    await chat.after(() =>
      chat.addToolApprovalResponse({ id: chat.find("tool-refund").approval.id, approved: true }),
    );
    assert.deepEqual(
      [chat.find("text").text, (await partIn(agent.session, "succeeded")).args],
      ["Done.", REFUND[1]],
    );
  });
}

test("a mistake in the options is refused before anything runs", async () => {
  const turn = await newSession().turn("m1");
  const settings = { model: "any", tools: { refund: { execute: assert.fail }, pick: {} } };
  const mistakes = [
    { confirm: "refund" },
    { confirm: ["refnud"] },
    { confirm: ["pick"] },
    { confrim: true },
    { effectKeys: { pay: String } },
  ];
  for (const options of mistakes)
    await assert.rejects(withInterlog(turn, settings, options), { reason: "INVALID_REQUEST" });
  await assert.rejects(withInterlog(turn, { ...settings, prepareCall: assert.fail }), /prepareCall/);
});

test("resumeMessages approves no call that the provider runs", async () => {
  const content = [
    { type: "tool-call", toolCallId: "c", toolName: "mcp.refund", input: {}, providerExecuted: true },
    { type: "tool-approval-request", toolCallId: "c", approvalId: "a" },
  ];
  const saved = [{ role: "assistant", content }];
  assert.deepEqual(await resumeMessages(await newSession().turn("m1"), saved), saved);
});
