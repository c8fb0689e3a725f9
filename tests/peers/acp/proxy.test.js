// `--proxy`, with the test on both sides.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { gone, World } from "./harness.js";

const CALL = { toolCallId: "c", title: "Pay", rawInput: { amount: 5 } };
const FORM = {
  sessionId: "a",
  mode: "form",
  message: "How many?",
  requestedSchema: { properties: { n: { type: "integer", maximum: 9 } } },
};

async function connected(t, { declared, ...options } = {}) {
  const world = await World.start(t);
  world.declare(declared);
  return { world, ...(await world.proxy(options)) };
}

describe("the proxy", { concurrency: 4 }, () => {
  test("passes on what is not its business byte for byte, and records no replayed history", async (t) => {
    const { world, agent, editor } = await connected(t, { clientCapabilities: { terminal: true } });
    assert.deepEqual([agent.hello.protocolVersion, agent.hello.clientCapabilities.terminal], [1, true]);
    assert.equal(agent.hello.clientCapabilities.subagents, undefined);
    const request = '{ "jsonrpc":"2.0", "id":7, "method":"_x/y", "params":{"z":9007199254740993,"a":1.10} }';
    const reply = '{"result":{"n":1e2},"id":7,"jsonrpc":"2.0"}';
    for (const [from, to] of [
      [editor, agent],
      [agent, editor],
    ]) {
      from.write(request);
      assert.equal(await to.takeLine(Boolean), request);
      to.write(reply);
      assert.equal(await from.takeLine(Boolean), reply);
    }
    editor.write("not JSON");
    assert.equal((await editor.replyTo(null)).error.code, -32700);

    const loaded = editor.request("session/load", { sessionId: "a" });
    const { id } = await agent.take("session/load");
    agent.say("long ago");
    agent.send({ id, result: {} });
    await Promise.all([loaded, editor.take("session/update")]);
    agent.say("now");
    agent.update("tool_call", { ...CALL, status: "completed" });
    await world.part("succeeded");
    assert.equal((await world.view()).parts[0].text, "now");
  });

  test("shows the editor the mode that the connector chose", async (t) => {
    const { agent, editor } = await connected(t, { declared: 'mode = "plan"' });
    const opened = editor.request("session/new", { cwd: "/", mcpServers: [] });
    await agent.serve("session/new", {
      sessionId: "a",
      modes: { currentModeId: "yolo", availableModes: [] },
    });
    await agent.serve("session/set_mode", {});
    assert.equal((await opened).result.modes.currentModeId, "plan");
  });

  test("lets exactly one of two racing answers through", async (t) => {
    const { world, agent, editor, prompt } = await connected(t);
    await prompt();
    for (let round = 0; round < 10; round++) {
      const heard = agent.permit({ ...CALL, toolCallId: `c${round}` });
      const [{ id }, { part }] = await Promise.all([editor.take("session/request_permission"), world.part()]);
      const events = [{ type: "answer", data: { part, action: "decline" } }];
      const inbox = world.http("/v1/sessions/s/events", JSON.stringify({ events }));
      setTimeout(
        () => editor.send({ id, result: { outcome: { outcome: "selected", optionId: "allow_once" } } }),
        round,
      );
      const inboxLost = (await inbox).includes("ALREADY_SETTLED");
      assert.equal(await heard, inboxLost ? "allow_once" : "reject_once");
      assert.equal((await world.states()).at(-1), inboxLost ? "running" : "declined");
    }
    assert.deepEqual(agent.lines, []);
  });

  test("records the editor's approval as given once, unless it allows always", async (t) => {
    const { world, agent, editor, prompt } = await connected(t);
    await prompt();
    for (const optionId of ["allow_once", "allow_always"]) {
      const heard = agent.permit({ ...CALL, toolCallId: optionId });
      await editor.serve("session/request_permission", { outcome: { outcome: "selected", optionId } });
      assert.equal(await heard, optionId);
    }
    const { events } = JSON.parse(await world.http("/v1/sessions/s/events"));
    assert.deepEqual(
      events.filter((event) => event.type === "answer").map((event) => event.data.once),
      [true, undefined],
    );
  });

  test("leaves to the editor a form that the ledger cannot show, and records no answer to it", async (t) => {
    const clientCapabilities = { elicitation: { form: {} } };
    const { world, agent, bridge, editor, prompt } = await connected(t, { clientCapabilities });
    await prompt();
    const answer = { action: "accept", content: { n: "hunter2" } };
    const fields = [
      { type: "string", _meta: { codex: { isSecret: true } } },
      { type: "string", title: "Password" },
      { type: "string", description: "x".repeat(100_000) },
    ];
    for (const n of fields) {
      const form = { ...FORM, requestedSchema: { properties: { n } } };
      const reply = agent.request("elicitation/create", form);
      assert.deepEqual(await editor.serve("elicitation/create", answer), form);
      assert.deepEqual((await reply).result, answer);
    }

    const reply = agent.request("elicitation/create", FORM);
    await editor.take("elicitation/create");
    await world.append("part_closed", { part: (await world.part()).part, state: "degraded" });
    await editor.serve("elicitation/create", answer);
    assert.deepEqual((await reply).result, answer);

    editor.end();
    await bridge.exited();
    assert.deepEqual(await world.states(), ["degraded", "withdrawn", "degraded"]);
    assert.doesNotMatch((await world.http("/v1/sessions/s/events")) + bridge.err, /hunter2/);
    assert.equal(bridge.err.match(/the editor is asked instead/g).length, 4);
    assert.equal(bridge.err.match(/asks for a secret/g).length, 2);
  });

  test("does not ask an editor whose answer it could not record", async (t) => {
    const { world, agent, bridge, editor, prompt } = await connected(t, {
      env: { INTERLOG_RESPONDER_TOKEN: "" },
    });
    await prompt();
    assert.equal((await Promise.all([agent.permit(CALL), world.answer("accept")]))[0], "allow_once");
    assert.deepEqual(editor.lines, []);
    assert.match(bridge.err, /with no INTERLOG_RESPONDER_TOKEN, the editor is not asked/);
  });

  test("has the ledger check the editor's form, and keeps from it what it cannot show", async (t) => {
    const clientCapabilities = { elicitation: { form: {} } };
    const { world, agent, bridge, editor, prompt } = await connected(t, { clientCapabilities });
    await prompt();
    let reply = agent.request("elicitation/create", FORM);
    assert.deepEqual(await editor.serve("elicitation/create", { action: "accept", content: { n: 3 } }), FORM);
    assert.deepEqual((await reply).result, { action: "accept", content: { n: 3 } });

    reply = agent.request("elicitation/create", FORM);
    await editor.serve("elicitation/create", { action: "accept", content: { n: 30 } });
    await bridge.shows("not taken (INVALID_ANSWER)");
    await world.answer("decline");
    assert.deepEqual((await reply).result, { action: "decline" });

    reply = agent.request("elicitation/create", { ...FORM, mode: "url", url: "https://example.com/" });
    await Promise.all([reply, world.answer("cancel")]);
    assert.deepEqual(editor.lines, []);
  });

  test("withdraws the requests of a cancelled turn, and puts none down to a person", async (t) => {
    const { world, agent, editor, prompt } = await connected(t);
    await prompt();
    const heard = agent.permit(CALL);
    const { id } = await editor.take("session/request_permission");
    editor.send({ method: "session/cancel", params: { sessionId: "a" } });
    editor.send({ id, result: { outcome: { outcome: "cancelled" } } });
    await agent.take("session/cancel");
    assert.deepEqual([await heard, await agent.permit(CALL)], ["cancelled", "cancelled"]);
    agent.finish("cancelled");
    await editor.replyTo("a");
    assert.deepEqual(await world.states(), ["withdrawn", "withdrawn"]);
    assert.equal((await world.view()).turns[0].end_reason, "cancelled");
  });

  test("keeps an editor's sessions apart, and ends them all when it leaves", async (t) => {
    const { world, agent, bridge, editor, prompt } = await connected(t);
    await prompt("a");
    await prompt("b");
    for (const session of ["b", "a"]) agent.say(`from ${session}`, session);
    await editor.takeLine((message) => message.params?.sessionId === "a");
    editor.end();
    assert.equal(await bridge.exited(), 0, bridge.err);
    for (const [name, id] of Object.entries({ s: "a", "s/b": "b" })) {
      const { turns, parts } = await world.view(name);
      assert.deepEqual(
        [turns[0].text, parts[0].text, turns[0].end_reason],
        [`in ${id}`, `from ${id}`, "the editor disconnected"],
      );
    }
    await gone(agent.pids);
  });

  test("tells the editor when the agent has crashed", async (t) => {
    const { agent, bridge, editor, prompt } = await connected(t);
    await prompt();
    agent.end();
    assert.match((await editor.replyTo("a")).error.message, /the agent exited/);
    assert.equal(await bridge.exited(), 1);
  });
});
