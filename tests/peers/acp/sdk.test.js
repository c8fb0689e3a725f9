// The ACP SDK on both sides: in the example agent, and as the editor.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { describe, test } from "node:test";

import * as acp from "@agentclientprotocol/sdk";

import { World } from "./harness.js";

const summary = (part) => [part.turn, part.call_id, part.state, part.approved_by ?? part.settled_by];

describe("the example agent", { concurrency: true }, () => {
  test("two turns, approved and then rejected, give separate parts for its reused ids", async (t) => {
    const world = await World.start(t);
    const bridge = world.acp("example");
    bridge.stdin.end("first\n\nsecond\n");
    const asked = await world.part();
    assert.equal(asked.args.path, "/b");
    assert.equal(asked.render.title, "Edit the settings");
    await world.answer("accept");
    await world.answer("decline", { message: "Not now" });
    assert.equal(await bridge.exited(), 0, bridge.err);

    const calls = await world.calls();
    assert.deepEqual(
      calls.map((part) => summary(part).slice(0, 3)),
      [
        [1, "call_1", "succeeded"],
        [1, "call_2", "succeeded"],
        [2, "call_1", "succeeded"],
        [2, "call_2", "declined"],
      ],
    );
    assert.deepEqual([calls[1].approved_by, calls[3].settled_by], ["ada", "ada"]);
    assert.ok(calls[1].claimed_at && calls[1].output.success);
    const { turns, parts } = await world.view();
    assert.deepEqual(
      turns.map((turn) => `${turn.text} ${turn.end_reason}`),
      ["first end_turn", "second end_turn"],
    );
    assert.equal(parts.filter((part) => part.kind === "text").length, 6);
    assert.match(bridge.out, /^Connected · example\n.*Edited.*Skipped/s);
  });

  for (const [policy, state, said] of [
    ["allow", "succeeded", /Edited/],
    ["reject", "skipped", /Skipped/],
  ]) {
    test(`--permissions ${policy} is recorded as the policy's decision`, async (t) => {
      const world = await World.start(t);
      const bridge = world.acp("example", ["--prompt", "go", "--permissions", policy]);
      assert.equal(await bridge.exited(), 0, bridge.err);
      const [read, edit, ...more] = await world.calls();
      assert.deepEqual([read.attributes ?? {}, more], [{}, []]);
      assert.deepEqual([edit.state, edit.attributes["interlog.permission_policy"]], [state, policy]);
      assert.ok(!edit.approved_by && !edit.require_confirmation);
      assert.equal(/No person was asked/.test(edit.error), policy === "reject");
      assert.doesNotMatch(await world.http("/v1/sessions/s/events"), /"type":"answer"/);
      assert.match(bridge.out, said);
    });
  }

  test("a subagent works in a session of its own, and its request is pointed to", async (t) => {
    const world = await World.start(t);
    const bridge = world.acp("example", ["--prompt", "delegate"]);
    await bridge.shows("Edit the settings");
    await world.answer("accept", {}, "s/helper");
    assert.equal(await bridge.exited(), 0, bridge.err);
    const { settings, turns } = await world.view("s/helper");
    assert.deepEqual([settings.parent, settings.title, turns[0].end_reason], ["s", "Editor", "end_turn"]);
    assert.deepEqual(
      [await world.states(), await world.states("s/helper")],
      [[], ["succeeded", "succeeded"]],
    );
    assert.match(bridge.out, /s%2Fhelper/);
  });

  test("through the proxy, the editor answers one turn and the inbox beats it to the next", async (t) => {
    const world = await World.start(t);
    const bridge = world.acp("example", ["--proxy"]);
    const allow = { outcome: { outcome: "selected", optionId: "allow" } };
    const replies = [
      async () => allow,
      async ({ signal }) => {
        await Promise.all([once(signal, "abort"), world.answer("decline")]);
        return allow;
      },
    ];
    const said = [];
    const stream = acp.ndJsonStream(Writable.toWeb(bridge.stdin), Readable.toWeb(bridge.stdout));
    await acp
      .client({ name: "editor" })
      .onRequest("session/request_permission", (context) => replies.shift()(context))
      .onNotification("session/update", ({ params }) => void said.push(params.update.content?.text))
      .connectWith(stream, async (agent) => {
        await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
        const { sessionId } = await agent.request("session/new", { cwd: world.folder, mcpServers: [] });
        for (const text of ["first", "second"]) {
          const reply = await agent.request("session/prompt", {
            sessionId,
            prompt: [{ type: "text", text }],
          });
          assert.equal(reply.stopReason, "end_turn");
        }
      });
    bridge.stdin.end();
    assert.equal(await bridge.exited(), 0, bridge.err);
    assert.match(said.join(""), /Edited.*Skipped/s);
    assert.deepEqual((await world.calls()).filter((part) => part.require_confirmation).map(summary), [
      [1, "call_2", "succeeded", "desk"],
      [2, "call_2", "declined", "ada"],
    ]);
    assert.match(bridge.err, /Connected · example/);
  });
});
