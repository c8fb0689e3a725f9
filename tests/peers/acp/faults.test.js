// The agent, the bridge and the ledger each fail in the middle of a turn.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { gone, World } from "./harness.js";

const CALL = { toolCallId: "c", title: "Pay", rawInput: { amount: 5 } };

/** A turn in which a call waits for a person. */
async function waiting(t, flags) {
  const world = await World.start(t);
  const { agent, bridge } = await world.turn(flags);
  const params = {
    sessionId: "a",
    toolCall: CALL,
    options: [{ optionId: "y", name: "y", kind: "allow_once" }],
  };
  agent.send({ id: "ask", method: "session/request_permission", params });
  await world.part();
  return { world, agent, bridge };
}

describe("faults", { concurrency: 4 }, () => {
  const endings = {
    "a crash": [({ agent }) => agent.end(), 1, /the agent exited \(exit status: 3\)/],
    SIGINT: [({ bridge }) => bridge.kill("SIGINT"), 130, /stopped/],
    SIGTERM: [({ bridge }) => bridge.kill("SIGTERM"), 143, /stopped/],
  };
  for (const [name, [cause, code, reason]] of Object.entries(endings)) {
    test(`${name} ends the turn, withdraws its questions and leaves no process`, async (t) => {
      const { world, agent, bridge } = await waiting(t);
      cause({ agent, bridge });
      assert.equal(await bridge.exited(), code, bridge.err);
      assert.deepEqual(await world.states(), ["withdrawn"]);
      assert.match((await world.view()).turns[0].end_reason, reason);
      if (code === 1) assert.match(bridge.err, reason);
      await gone(agent.pids);
    });
  }

  test("a line that is not JSON-RPC is logged, safely and cut, and dropped", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    const log = JSON.stringify({ id: agent.prompt.id, result: "started" });
    for (const line of ["Loading \x1b[2J", log, "x".repeat(5000), Buffer.from([0xff])]) agent.write(line);
    await bridge.shows("is not UTF-8");
    await world.answer("accept");
    assert.equal((await agent.replyTo("ask")).result.outcome.optionId, "y");
    agent.finish();
    assert.equal(await bridge.exited(), 0, bridge.err);
    assert.match(bridge.err, /dropped .*: Loading \\u\{1b\}\[2J\n.*"started"\}\n.*: x{200}…\n/);
  });

  const lapses = {
    dismissed: (world) => world.answer("cancel"),
    withdrawn: (world, part) => world.append("part_closed", { part, state: "withdrawn" }, "s", "bridge"),
    "not handled": (world, part) => world.append("part_closed", { part, state: "not_handled" }),
    headless: (world) => world.append("session_configured", { headless: true }, "s", "bridge"),
    closed: (world) => world.append("session_closed", {}, "s", "bridge"),
  };
  for (const [name, cause] of Object.entries(lapses)) {
    test(`a request that nobody rejected is cancelled: ${name}`, async (t) => {
      const world = await World.start(t);
      const { agent } = await world.turn();
      const reply = agent.permit(CALL);
      assert.equal(await cause(world, (await world.part()).part), undefined);
      assert.equal(await reply, "cancelled");
    });
  }

  test("a prompt that drops an approved call says so", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    const { part } = await world.part();
    bridge.kill("SIGKILL");
    await gone(agent.pids);
    await world.answer("accept");
    await (await world.turn()).bridge.shows(`part ${part} of session "s" was approved, but never ran`);
  });

  test("a killed bridge leaves no process, and the next prompt supersedes its question", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    bridge.kill("SIGKILL");
    await gone(agent.pids);
    await world.turn();
    assert.deepEqual(await world.states(), ["superseded"]);
  });

  test("a bridge that another has overtaken can neither run a call nor end the newer turn", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    await world.turn();
    assert.equal((await agent.replyTo("ask")).result.outcome.outcome, "cancelled");
    assert.equal(await agent.permit(CALL), "cancelled");
    agent.finish();
    await bridge.exited();
    assert.equal((await world.view()).turns[1].ended_at, undefined);
  });

  test("the agent can take a request back", async (t) => {
    const { world, agent } = await waiting(t);
    agent.send({ method: "$/cancel_request", params: { requestId: "ask" } });
    assert.equal((await agent.replyTo("ask")).result.outcome.outcome, "cancelled");
    await world.part("withdrawn");
  });

  test("an agent's error fails the command and ends the turn", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    agent.send({ id: agent.prompt.id, error: { code: -32000, message: "Authentication required" } });
    assert.equal(await bridge.exited(), 1);
    assert.match(bridge.err, /Authentication required. Sign in/);
    assert.deepEqual(await world.states(), ["withdrawn"]);
  });

  test("restarts of the ledger lose nothing and repeat nothing", async (t) => {
    const { world, agent, bridge } = await waiting(t);
    const words = Array.from({ length: 600 }, (_, number) => `${number} `);
    for (const word of words.slice(0, 300)) agent.say(word);
    await world.killLedger();
    for (const word of words.slice(300)) agent.say(word);
    await world.serve();
    await world.answer("accept");
    assert.equal((await agent.replyTo("ask")).result.outcome.optionId, "y");
    await world.killLedger();
    agent.update("tool_call_update", { toolCallId: "c", status: "completed" });
    agent.finish();
    await world.serve();
    assert.equal(await bridge.exited(), 0, bridge.err);
    assert.deepEqual(
      (await world.view()).parts.map((part) => part.state ?? part.text),
      ["succeeded", words.join("")],
    );
  });

  for (const permissions of ["ask", "allow"]) {
    test(`with the ledger unreachable, --permissions ${permissions} lets no call run`, async (t) => {
      const world = await World.start(t);
      const { agent, bridge } = await world.turn(["--permissions", permissions, "--retry-for", "1s"]);
      await world.killLedger();
      const options = [{ optionId: "y", name: "y", kind: "allow_once" }];
      agent.send({
        id: 1,
        method: "session/request_permission",
        params: { sessionId: "a", toolCall: CALL, options },
      });
      assert.equal(await bridge.exited(), 1);
      assert.match(bridge.err, /cannot reach the ledger/);
      await gone(agent.pids);
      assert.doesNotMatch(agent.lines.join(), /selected/);
    });
  }

  test("a token of the wrong role is refused before the agent starts", async (t) => {
    const world = await World.start(t);
    for (const [env, said] of [
      [{ INTERLOG_TOKEN: world.tokens.ada }, /PERMISSION_DENIED/],
      [{ INTERLOG_RESPONDER_TOKEN: world.tokens.bridge }, /--role responder/],
    ]) {
      const bridge = world.acp("example", ["--proxy"], { env });
      assert.equal(await bridge.exited(), 1);
      assert.match(bridge.err, said);
    }
  });
});
