// A subagent's session has its parent, and turns of its own.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually, OPTIONS, World } from "./harness.js";

const CALL = { toolCallId: "c", title: "Pay", rawInput: { amount: 5 } };
const RUNNING = { state: { state: "running" } };
const idle = (stopReason, more) => ({ state: { state: "idle", stopReason, ...more } });
const report = (agent, parent, sessionId, fields) =>
  agent.update("subagent_update", { sessionId, ...fields }, parent);

async function prompted(t) {
  const world = await World.start(t);
  const scene = await world.proxy({ clientCapabilities: { subagents: {} } });
  await scene.prompt();
  /** Resolves once the bridge has read all that the agent has said. */
  const heardOut = () =>
    Promise.all([scene.agent.request("_test/ping"), scene.editor.serve("_test/ping", {})]);
  const waiting = async () => JSON.parse(await world.http("/v1/pending?root=s")).parts ?? [];
  return { world, heardOut, waiting, ...scene };
}

describe("subagents", { concurrency: 4 }, () => {
  test("nest, keep their first parent, and ask below the conversation", async (t) => {
    const { world, agent, heardOut, waiting } = await prompted(t);
    const long = "g".repeat(1000);
    report(agent, "a", "child", { title: "Tester" });
    report(agent, "child", long, RUNNING);
    for (const stranger of ["a", "child", long]) report(agent, long, stranger, { title: "Stolen" });
    const reply = agent.permit(CALL, OPTIONS, long);
    await heardOut();
    const [{ session }] = await waiting();
    const settings = async (name) =>
      (({ parent, title }) => [parent, title])((await world.view(name)).settings ?? {});
    assert.deepEqual(await Promise.all(["s", "s/child", session].map(settings)), [
      [undefined, undefined],
      ["s", "Tester"],
      ["s/child", undefined],
    ]);
    await world.answer("accept", {}, session);
    assert.equal(await reply, "allow_once");
  });

  test("work from running to idle is a turn, which may outlast the parent's", async (t) => {
    const { world, agent, heardOut } = await prompted(t);
    report(agent, "a", "child", RUNNING);
    const reply = agent.permit(CALL, OPTIONS, "child");
    agent.finish();
    await heardOut();
    await world.answer("accept", {}, "s/child");
    await reply;
    await heardOut();
    assert.deepEqual(await world.states("s/child"), ["running"]);
    const failed = idle("error", { error: { code: -32000, message: "Out of credit" } });
    for (const state of [idle("end_turn"), RUNNING, failed]) report(agent, "a", "child", state);
    await heardOut();
    assert.deepEqual(
      (await world.view("s/child")).turns.map((turn) => turn.end_reason),
      ["end_turn", "error: Out of credit"],
    );
  });

  test("a request waits until the subagent's own work is cancelled", async (t) => {
    const { agent, editor, heardOut, waiting } = await prompted(t);
    report(agent, "a", "child", RUNNING);
    const reply = agent.permit(CALL, OPTIONS, "child");
    await heardOut();
    editor.send({ method: "session/cancel", params: { sessionId: "a" } });
    await agent.take("session/cancel");
    report(agent, "a", "child", idle("end_turn"));
    await heardOut();
    assert.equal((await waiting()).length, 1);
    report(agent, "a", "child", idle("cancelled"));
    assert.equal(await reply, "cancelled");
  });

  test("one that is not announced belongs to the conversation at work, and is cancelled with it", async (t) => {
    const { world, agent, editor, heardOut, waiting } = await prompted(t);
    const opened = editor.request("session/new", { cwd: "/", mcpServers: [] });
    await Promise.all([opened, agent.serve("session/new", { sessionId: "b" })]);
    agent.say("Welcome", "b");
    const reply = agent.permit(CALL, OPTIONS, "task");
    await heardOut();
    assert.equal((await waiting())[0].session, "s/task");
    await eventually(
      "the other conversation is recorded",
      async () => (await world.view("s/b")).parts?.length,
    );
    assert.equal((await world.view("s/b")).settings?.parent, undefined);
    editor.send({ method: "session/cancel", params: { sessionId: "a" } });
    assert.equal(await reply, "cancelled");
  });

  test("their replayed history is not recorded, but tells whose they are", async (t) => {
    const world = await World.start(t);
    const { agent, editor } = await world.proxy({ clientCapabilities: { subagents: {} } });
    editor.send({ id: "load", method: "session/load", params: { sessionId: "a" } });
    const { id } = await agent.take("session/load");
    report(agent, "a", "child", RUNNING);
    agent.say("long ago", "child");
    agent.send({ id, result: {} });
    agent.say("now", "child");
    const text = await eventually(
      "the text is recorded",
      async () => (await world.view("s/child")).parts?.[0],
    );
    assert.deepEqual([text.text, (await world.view("s/child")).settings.parent], ["now", "s"]);
  });
});
