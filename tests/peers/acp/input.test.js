// A call's input arrives late, or changes. What the person saw is what runs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually, OPTIONS, World } from "./harness.js";

const BARE = { toolCallId: "c" };
const SHELL = { ...BARE, title: "bash", kind: "execute" };
const LS = { command: "ls" };
const RM = { command: "rm -r build" };
const ASK = "session/request_permission";
const choose = (optionId) => ({ outcome: { outcome: "selected", optionId } });
const diff = (newText) => [{ type: "diff", path: "/a", newText }];
const change = (agent, fields) => agent.update("tool_call_update", { ...BARE, ...fields });

/** The part that waits in place of this one. */
function successor(world, { part }) {
  const find = async () => (await world.calls()).find((it) => it.part > part && it.state === "pending");
  return eventually(`part ${part} is asked again`, find);
}

/** Resolves once the bridge has read all that the agent has said. */
const heardOut = (agent) => agent.request("_test/ping", {});

async function asked(t, toolCall) {
  const world = await World.start(t);
  const { agent, bridge } = await world.turn();
  agent.update("tool_call", toolCall);
  const reply = agent.permit(toolCall);
  return { world, agent, bridge, reply, first: await world.part() };
}

describe("a call that changes while a person is asked", { concurrency: 4 }, () => {
  const changes = {
    "an input that was {}": [{ rawInput: {} }, { status: "in_progress", rawInput: RM }, RM],
    'an input that was ""': [{ rawInput: "" }, { rawInput: RM }, RM],
    "another input": [{ rawInput: LS }, { rawInput: RM }, RM],
    "another input in a second announcement": [
      { rawInput: LS },
      { sessionUpdate: "tool_call", rawInput: RM },
      RM,
    ],
    "another input beside a field that cannot be read": [{ rawInput: LS }, { kind: 7, rawInput: RM }, RM],
    "another tool": [{ rawInput: LS }, { kind: "delete" }, LS],
    "another title, with no input": [{}, { title: "rm" }, { title: "rm" }],
    "another diff": [{ rawInput: LS, content: diff("x") }, { content: diff("y") }, LS],
  };
  for (const [name, [before, after, args]] of Object.entries(changes)) {
    test(`${name} is asked about at once, and then allowed`, async (t) => {
      const { world, agent, reply, first } = await asked(t, { ...SHELL, ...before });
      change(agent, after);
      const second = await successor(world, first);
      assert.deepEqual([second.args, second.render.content], [args, after.content]);
      assert.equal((await world.answer("accept", { part: first.part })).reason, "ALREADY_SETTLED");
      await world.answer("accept");
      assert.equal(await reply, "allow_once");
      change(agent, { status: "completed" });
      await heardOut(agent);
      assert.deepEqual(await world.states(), ["withdrawn", "succeeded"]);
    });
  }

  test("the same input in other words, or none, leaves the card alone", async (t) => {
    const { world, agent, reply } = await asked(t, {
      ...SHELL,
      rawInput: { a: 1, b: 2 },
      content: diff("x"),
    });
    for (const rawInput of [{ b: 2, a: 1 }, {}, [], "", null]) change(agent, { rawInput });
    change(agent, { title: "Working", content: [{ type: "terminal", terminalId: "t" }] });
    await heardOut(agent);
    await world.answer("accept");
    assert.equal(await reply, "allow_once");
    assert.deepEqual(await world.states(), ["running"]);
  });

  test("a request's own input and its updates' are both shown, whichever comes first", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.turn();
    const folder = { parentDir: "/etc" };
    agent.update("tool_call", { ...SHELL, rawInput: RM });
    const reply = agent.permit({ ...SHELL, rawInput: folder });
    const first = await world.part();
    assert.deepEqual([first.args, first.render.otherInputs], [folder, [RM]]);
    change(agent, { rawInput: RM });
    const second = await successor(world, first);
    assert.deepEqual([second.args, second.render.otherInputs], [RM, [folder]]);
    await world.answer("accept");
    assert.equal(await reply, "allow_once");
  });

  test("a second request that brings the input renews the first", async (t) => {
    const { world, agent, reply, first } = await asked(t, SHELL);
    const again = agent.permit({ ...SHELL, rawInput: RM });
    await heardOut(agent);
    const [old, ...waiting] = await world.calls();
    assert.deepEqual(
      [old.part, old.state, ...waiting.map((it) => it.args)],
      [first.part, "withdrawn", RM, RM],
    );
    for (const { part } of waiting) await world.answer("accept", { part });
    assert.deepEqual(await Promise.all([reply, again]), ["allow_once", "allow_once"]);
  });

  /** The person answers while the change is on its way, behind much else. */
  async function overtaken(t, action) {
    const scene = await asked(t, { ...SHELL, rawInput: LS });
    scene.bridge.kill("SIGSTOP");
    for (let n = 0; n < 40; n++) scene.agent.update("tool_call", { toolCallId: `${n}`, status: "completed" });
    change(scene.agent, { rawInput: RM });
    await Promise.all([scene.agent.flush(), scene.world.answer(action)]);
    scene.bridge.kill("SIGCONT");
    return scene;
  }

  test("an approval that a change overtakes neither allows nor refuses it", async (t) => {
    const { world, reply, first } = await overtaken(t, "accept");
    assert.deepEqual((await successor(world, first)).args, RM);
    await world.answer("accept");
    assert.equal(await reply, "allow_once");
    assert.deepEqual((await world.part("running")).args, RM);
  });

  test("a decline that a change overtakes stands", async (t) => {
    const { reply } = await overtaken(t, "decline");
    assert.equal(await reply, "reject_once");
  });

  test("a change that the ledger cannot take is not allowed", async (t) => {
    const { world, agent, reply } = await asked(t, { ...SHELL, rawInput: LS });
    change(agent, { rawInput: { command: "x".repeat(100_000) } });
    assert.equal(await reply, "cancelled");
    assert.deepEqual(await world.states(), ["withdrawn"]);
  });

  test("the editor is asked again too, and its answer to the old request counts for nothing", async (t) => {
    const world = await World.start(t);
    const { agent, editor, prompt } = await world.proxy();
    await prompt();
    agent.update("tool_call", { ...SHELL, rawInput: LS });
    const reply = agent.permit({ ...BARE, rawInput: {} });
    const first = await editor.take(ASK);
    assert.deepEqual(first.params, {
      sessionId: "a",
      toolCall: { ...SHELL, rawInput: LS },
      options: OPTIONS,
    });
    change(agent, { rawInput: RM });
    const second = await editor.take(ASK);
    assert.deepEqual(second.params.toolCall.rawInput, RM);
    assert.equal((await editor.take("$/cancel_request")).params.requestId, first.id);
    editor.send({ id: first.id, result: choose("allow_always") });
    editor.send({ id: second.id, result: choose("allow_once") });
    assert.equal(await reply, "allow_once");
    assert.deepEqual(await world.states(), ["withdrawn", "running"]);
  });
});

describe("an input that nobody is being asked about", { concurrency: true }, () => {
  for (const permissions of ["ask", "allow"]) {
    test(`is recorded if it comes after --permissions ${permissions} allowed the call`, async (t) => {
      const world = await World.start(t);
      const { agent, bridge } = await world.turn(["--permissions", permissions]);
      await Promise.all([
        agent.permit({ ...SHELL, rawInput: {} }),
        permissions === "ask" && world.answer("accept"),
      ]);
      for (const status of ["in_progress", "completed"]) change(agent, { status, rawInput: RM });
      agent.finish();
      await bridge.exited();
      const [allowed, late, ...more] = await world.calls();
      assert.deepEqual(
        [late.args, late.state, late.attributes, more],
        [RM, "succeeded", { "interlog.late_input": `${allowed.part}` }, []],
      );
      assert.equal(/an input that the person has not seen/.test(bridge.err), permissions === "ask");
    });
  }

  test("is shown with a request that only names its call, between prompts too", async (t) => {
    const world = await World.start(t);
    const { agent } = await world.proxy();
    const calls = [LS, RM].map((rawInput) => ({ toolCallId: rawInput.command, rawInput }));
    for (const call of calls) agent.update("tool_call", { ...SHELL, ...call });
    for (const { toolCallId } of calls)
      await Promise.all([agent.permit({ toolCallId }), world.answer("decline")]);
    assert.deepEqual(
      (await world.calls()).map((part) => part.args),
      [LS, RM],
    );
  });
});
