// The bridges on a real pseudo-terminal.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { describe, test } from "node:test";

import { gone, Peer, World } from "./harness.js";

const terminal = true;
const DOWN = "\x1b[B";

describe("on a terminal", { concurrency: true }, () => {
  test("a workspace's connector runs only once agreed to, and any change asks again", async (t) => {
    const world = await World.start(t);
    writeFileSync(world.path("pyproject.toml"), "");
    const attempt = async (word, reply) => {
      world.declare(`[connectors.x]\ncommand = "touch ran"\nenv.A = "${word}"`, ".interlog/connectors.toml");
      const bridge = world.acp("x", [], { terminal });
      if (reply) await bridge.shows("[y/N]").then(() => bridge.stdin.write(reply));
      await bridge.exited();
      return [bridge.out.includes("command  touch ran"), bridge.out.includes("the agent exited")];
    };
    assert.deepEqual(await attempt("one", "\n"), [true, false]);
    assert.deepEqual(await attempt("one", "y\n"), [true, true]);
    assert.deepEqual(await attempt("one"), [false, true]);
    assert.deepEqual(await attempt("two", "n\n"), [true, false]);
  });

  test("prompts are typed, an approval is a form, and Ctrl-C there stops everything", async (t) => {
    const world = await World.start(t);
    const { agent, bridge } = await world.puppet([], { terminal });
    await agent.greet();
    await bridge.shows("> ");
    bridge.stdin.write("pay it\n");
    await agent.prompted();
    const options = [{ optionId: "y", name: "Go on", kind: "allow_once" }];
    const heard = agent.permit({ toolCallId: "1", rawInput: { amount: 5 } }, options);
    await bridge.shows("[allow once] Go on");
    bridge.stdin.write(`${DOWN}\r`);
    assert.equal(await heard, "y");
    assert.equal((await world.part("running")).approved_by, "desk");

    const second = agent.permit({ toolCallId: "2" }, [{ ...options[0], name: "Again" }]);
    await bridge.shows("[allow once] Again");
    bridge.stdin.write("\x03");
    assert.deepEqual([await second, await bridge.exited()], ["cancelled", 130]);
    assert.deepEqual(await world.states(), ["unknown", "withdrawn"]);
    await gone(agent.pids);
  });

  test("a subagent's approval is a form too", async (t) => {
    const world = await World.start(t);
    const bridge = world.acp("example", ["--prompt", "delegate"], { terminal });
    await bridge.shows("[allow once] Allow");
    bridge.stdin.write(`${DOWN}\r`);
    assert.equal(await bridge.exited(), 0, bridge.out);
    assert.equal((await world.calls("s/helper"))[1].approved_by, "desk");
  });

  test("the port prompts, and gives way to an inbox", async (t) => {
    const world = await World.start(t);
    const port = world.interlog(["port", "--socket", world.path("port"), "--session", "s"], { terminal });
    await port.shows("listening");
    const socket = connect(world.path("port")).unref();
    const run = new Peer(socket, socket);
    run.write('{"id":1,"question":"Which zone?"}');
    await port.shows("Which zone?");
    port.stdin.write("eu\r");
    await port.shows("Submit");
    port.stdin.write("\r");
    assert.deepEqual(await run.replyTo(1), { id: 1, answer: "eu" });
    assert.equal((await world.part("submitted")).settled_by, "desk");

    run.write('{"id":2,"question":"Sure?"}');
    await port.shows("Sure?");
    await world.answer("accept", { content: { answer: "yes" } });
    assert.deepEqual(await run.replyTo(2), { id: 2, answer: "yes" });
    await port.shows("Settled elsewhere");
  });

  test("a port in the background leaves the terminal alone", async (t) => {
    const world = await World.start(t);
    const shell = ["bash", "-mc", 'trap "kill %1" HUP; "$@" & read; kill %1; wait', "bash"];
    const args = ["port", "--socket", world.path("port"), "--session", "s"];
    const port = world.interlog(args, { terminal, shell });
    await port.shows("listening");
    const socket = connect(world.path("port")).unref();
    const run = new Peer(socket, socket);
    run.write('{"id":1,"question":"Sure?"}');
    await port.shows("A question waits");
    await world.answer("cancel");
    assert.equal((await run.replyTo(1)).reason, "dismissed");
    port.stdin.write("\n");
    await port.exited();
    assert.doesNotMatch(port.out, /Sure|Stopped/);
  });
});
