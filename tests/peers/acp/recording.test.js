// What the agent does, in every order that real agents do it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { OPTIONS, World } from "./harness.js";

const CALL = { toolCallId: "c", title: "rm -r build", kind: "execute", rawInput: { command: "rm -r build" } };
const BARE = { toolCallId: "c" };
const done = (agent, fields) => agent.update("tool_call_update", { ...BARE, status: "completed", ...fields });

async function finished({ agent, bridge }) {
  agent.finish();
  assert.equal(await bridge.exited(), 0, bridge.err);
}

describe("recording", { concurrency: 4 }, () => {
  test("a call in progress shows as running while it works", async (t) => {
    const world = await World.start(t);
    const turn = await world.turn();
    turn.agent.update("tool_call", { ...CALL, status: "in_progress" });
    await world.part("running");
    done(turn.agent, {
      status: "failed",
      content: [{ type: "content", content: { type: "text", text: "No" } }],
    });
    await finished(turn);
    assert.deepEqual(
      (await world.calls()).map((part) => [part.state, part.error]),
      [["failed", "No"]],
    );
  });

  test("a turn has its tokens, and what it added to the session's cost", async (t) => {
    const world = await World.start(t);
    const { agent, editor } = await world.proxy();
    await Promise.all([editor.request("session/new", {}), agent.serve("session/new", { sessionId: "a" })]);
    const turn = async (sessionId, costs, usage) => {
      const reply = editor.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "go" }] });
      await agent.prompted();
      for (const cost of costs) agent.update("usage_update", { used: 1, size: 9, cost }, sessionId);
      agent.send({ id: agent.prompt.id, result: { stopReason: "end_turn", usage } });
      await reply;
    };
    const usd = (amount) => ({ amount, currency: "USD" });
    const tokens = { inputTokens: 40, outputTokens: 20, cachedReadTokens: 60 };
    await turn("a", [usd(0.05), usd(0.1)], { ...tokens, totalTokens: 120 });
    await turn("a", [usd(0.3), usd(-1), null], { ...tokens, inputTokens: 100, totalTokens: 120 });
    await turn("a", [{ amount: 1, currency: "x".repeat(999) }], { inputTokens: "many" });
    await turn("resumed", [usd(50), usd(50.5)], 7);
    const same = { input_tokens: 100, output_tokens: 20, cache_read_tokens: 60 };
    assert.deepEqual(
      (await world.view()).turns.map((it) => [it.end_reason, it.usage]),
      [
        ["end_turn", { ...same, cost_usd: 0.1 }],
        ["end_turn", { ...same, cost_usd: 0.2 }],
        ["end_turn", undefined],
      ],
    );
    assert.deepEqual((await world.view("s/resumed")).turns[0].usage, { cost_usd: 0.5 });
  });

  const orders = {
    before(agent) {
      const reply = agent.permit(CALL);
      agent.update("tool_call", CALL);
      return reply;
    },
    after(agent) {
      agent.update("tool_call", CALL);
      return agent.permit(BARE);
    },
    "amid the updates of"(agent) {
      agent.update("tool_call", { ...CALL, rawInput: {} });
      agent.update("tool_call_update", { ...BARE, status: "in_progress", rawInput: CALL.rawInput });
      agent.say("One moment");
      const reply = agent.permit({ ...BARE, rawInput: {} });
      agent.update("tool_call_update", { ...BARE, title: "Removing" });
      return reply;
    },
  };
  for (const [order, ask] of Object.entries(orders)) {
    test(`a permission request ${order} its call is one part, whatever the answer`, async (t) => {
      const world = await World.start(t);
      const turn = await world.turn();
      assert.equal((await Promise.all([ask(turn.agent), world.answer("accept")]))[0], "allow_once");
      assert.deepEqual(await world.states(), ["running"], "claimed before the agent hears");
      done(turn.agent, { rawOutput: "gone" });
      assert.equal((await Promise.all([ask(turn.agent), world.answer("decline")]))[0], "reject_once");
      done(turn.agent, { status: "failed" });
      await finished(turn);
      assert.deepEqual(
        (await world.calls()).map((part) => [part.tool, part.args, part.state, part.output]),
        [
          ["execute", CALL.rawInput, "succeeded", "gone"],
          ["execute", CALL.rawInput, "declined", undefined],
        ],
      );
    });
  }

  test("only a person's own choice picks an option that the agent remembers", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const always = OPTIONS.filter((option) => option.kind.endsWith("always"));
    const cases = [
      ["accept", { option: "allow_always" }, "allow_always"],
      ["decline", { option: "reject_always" }, "reject_always"],
      ["accept", {}, "cancelled"],
      ["decline", {}, "cancelled"],
    ];
    for (const [index, [action, fields, heard]] of cases.entries()) {
      const reply = agent.permit({ ...CALL, toolCallId: `c${index}` }, always);
      await world.answer(action, fields);
      assert.equal(await reply, heard);
    }
    assert.deepEqual(await world.states(), ["running", "declined", "withdrawn", "declined"]);

    const reply = agent.permit(CALL);
    await world.answer("accept", { option: "allow_always", once: true });
    assert.equal(await reply, "allow_once");
  });

  test("the arguments are exact, and no edit lets the original run", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const args = '{"to":9007199254740993,"a":1}';
    const params = `{"sessionId":"a","toolCall":{"toolCallId":"c","rawInput":${args}},"options":${JSON.stringify(OPTIONS)}}`;
    agent.write(`{"jsonrpc":"2.0","id":"x","method":"session/request_permission","params":${params}}`);
    assert.equal((await world.answer("accept", { content: { to: 1, a: 1 } })).reason, "INVALID_ANSWER");
    assert.ok((await world.http("/v1/sessions/s")).includes(`"args":${args}`));
    // The nearest double, as any JavaScript inbox would send it back.
    if (await world.answer("accept", { content: JSON.parse(args) })) await world.answer("cancel");
    assert.equal((await agent.replyTo("x")).result.outcome.outcome, "cancelled");
  });

  test("an id that is reused before its call has ended names a new call", async (t) => {
    const world = await World.start(t);
    const turn = await world.turn(["--permissions", "allow"]);
    turn.agent.update("tool_call", CALL);
    await turn.agent.permit(BARE);
    turn.agent.update("tool_call", CALL);
    turn.agent.update("tool_call", { ...CALL, rawInput: { command: "ls" }, status: "completed" });
    await finished(turn);
    assert.deepEqual(await world.states(), ["unknown", "succeeded"]);
  });

  test("a call with no raw input is approved on its title and diff", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const shown = { title: "Write a", content: [{ type: "diff", path: "/a", newText: "x" }] };
    const reply = agent.permit({ ...BARE, ...shown });
    assert.deepEqual((await world.part()).args, shown);
    await world.answer("accept");
    assert.equal(await reply, "allow_once");
  });

  test("a provider's long ids arrive whole", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const [toolCallId, optionId] = ["c", "o"].map((letter) => letter.repeat(4096));
    const reply = agent.permit({ ...CALL, toolCallId }, [{ optionId, name: "Yes", kind: "allow_once" }]);
    assert.equal((await world.part()).call_id, toolCallId);
    await world.answer("accept", { option: optionId });
    assert.equal(await reply, optionId);
  });

  test("a new request under a running call's id is not shown with the old input", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const first = agent.permit({ ...BARE, title: "ls", rawInput: { command: "ls" } });
    await world.answer("accept");
    assert.equal(await first, "allow_once");
    const second = agent.permit({ ...BARE, title: CALL.title });
    assert.deepEqual((await world.part()).args, { title: CALL.title });
    await world.answer("decline");
    assert.equal(await second, "reject_once");
  });

  test("a call that the agent completes without waiting is marked", async (t) => {
    const world = await World.start(t);
    const turn = await world.turn();
    const reply = turn.agent.permit(CALL);
    done(turn.agent);
    assert.equal(await reply, "cancelled");
    await finished(turn);
    const [asked, ran] = await world.calls();
    assert.deepEqual([asked.state, ran.attributes], ["withdrawn", { "interlog.unapproved": "true" }]);
  });

  test("what the ledger cannot take is never allowed, and never leaves a gap", async (t) => {
    const world = await World.start(t);
    const turn = await world.turn();
    const huge = "x".repeat(100_000);
    assert.equal(await turn.agent.permit({ toolCallId: "gated", rawInput: { huge } }), "cancelled");
    turn.agent.update("tool_call", { ...BARE, status: "completed", rawInput: { huge }, rawOutput: huge });
    turn.agent.update("tool_call", { toolCallId: "never ended", title: "Think" });
    assert.equal((await turn.agent.request("session/request_permission", {})).error.code, -32602);
    assert.equal((await turn.agent.request("fs/read_text_file", { sessionId: "a" })).error.code, -32601);
    await finished(turn);
    const [large, open] = await world.calls();
    assert.deepEqual(
      [large.state, large.attributes],
      ["succeeded", { "interlog.args_omitted": "TOO_LARGE" }],
    );
    assert.equal(open.state, "unknown");
  });

  test("text and reasoning stream in, with whole characters, and cannot steer the terminal", async (t) => {
    const world = await World.start(t);
    const turn = await world.turn();
    turn.agent.update("agent_thought_chunk", { content: { type: "text", text: "Hm" } });
    for (const text of ["Hel", "lo \x1b[2J", "\ud83d", "\ude00 and \ud83c", "\udf89"]) turn.agent.say(text);
    turn.agent.update("plan", { entries: [] });
    await turn.bridge.shows("Hello \\u{1b}[2J😀 and 🎉");
    turn.agent.update("agent_message_chunk", { messageId: "2", content: { type: "image", data: "" } });
    await finished(turn);
    assert.deepEqual(
      (await world.view()).parts.map((part) => [part.channel, part.text]),
      [
        ["reasoning", "Hm"],
        ["text", "Hello \x1b[2J😀 and 🎉"],
        ["text", "[image]"],
      ],
    );
  });

  test("elicitations wait in the ledger, even before the first prompt", async (t) => {
    const world = await World.start(t);
    const { agent, bridge } = await world.puppet(["--prompt", "go", "--permissions", "allow"]);
    const elicit = async (params) =>
      (await agent.request("elicitation/create", { message: "?", ...params })).result;
    const link = elicit({ requestId: 0, mode: "url", url: "https://example.com/", elicitationId: "e" });
    await world.answer("accept");
    assert.deepEqual(await link, { action: "accept" });
    await agent.greet();
    assert.deepEqual(agent.hello.clientCapabilities.elicitation, { form: {}, url: {} });
    await agent.prompted();

    const form = (properties) => elicit({ sessionId: "a", mode: "form", requestedSchema: { properties } });
    const fields = { zone: { type: "string" }, count: { type: "integer", default: 2 } };
    let reply = form(fields);
    assert.deepEqual(
      (await world.part()).fields.map((field) => field.name),
      ["zone", "count"],
    );
    await world.answer("accept", { content: { zone: "eu" }, message: "ok" });
    assert.deepEqual(await reply, { action: "accept", content: { zone: "eu", count: 2 } });
    reply = form(fields);
    await world.answer("decline");
    assert.deepEqual(await reply, { action: "decline" });
    assert.deepEqual(await form({ password: { type: "string" } }), { action: "cancel" });
    await bridge.shows("nobody is asked");
    reply = elicit({ sessionId: "a", mode: "form", requestedSchema: {} });
    await world.answer("accept");
    assert.equal((await reply).action, "accept");
    assert.deepEqual(await world.states(), ["submitted", "submitted", "declined", "degraded", "submitted"]);
  });

  test("the agent gets its env, model and mode, and no token", async (t) => {
    const world = await World.start(t);
    world.declare(`model = "large"\nmode = "plan"\nenv.INTERLOG_TOKEN = "declared"`);
    const { agent } = await world.puppet(["--prompt", "go"]);
    assert.deepEqual(
      Object.keys(agent.env).filter((name) => name.startsWith("INTERLOG_")),
      ["INTERLOG_SERVER"],
    );
    const select = {
      id: "m",
      name: "M",
      category: "model",
      type: "select",
      currentValue: "small",
      options: [],
    };
    await agent.greet({ configOptions: [select] });
    const chosen = await agent.serve("session/set_config_option", { configOptions: [select] });
    assert.deepEqual(chosen, { sessionId: "a", configId: "m", value: "large" });
    assert.deepEqual(await agent.serve("session/set_mode", {}), { sessionId: "a", modeId: "plan" });
    await agent.prompted();
  });

  test("an agent may lack a choice of model, but no prompt goes out in the wrong mode", async (t) => {
    const world = await World.start(t);
    world.declare(`model = "large"\nmode = "plna"`);
    const { agent, bridge } = await world.puppet(["--prompt", "go"]);
    await agent.greet({ modes: { currentModeId: "plan", availableModes: [{ id: "plan", name: "Plan" }] } });
    agent.send({ id: (await agent.take("session/set_model")).id, error: { code: -32601, message: "?" } });
    agent.send({ id: (await agent.take("session/set_mode")).id, error: { code: -32602, message: "Bad" } });
    assert.equal(await bridge.exited(), 1);
    assert.match(bridge.err, /no choice of model.*refused the mode "plna": Bad. It offers plan/s);
    assert.deepEqual(agent.lines, []);
  });
});
