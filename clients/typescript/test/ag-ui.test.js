import assert from "node:assert/strict";
import { test } from "node:test";
import { agUiHandler, toAgUiMessages } from "interlog/ag-ui";
import { z } from "zod";
import { Client } from "./support/ag-ui.js";
import { eventually, partIn, respond } from "./support/server.js";
import { ledger, newSession, proxied } from "./support/shared.js";

const Refund = z.object({ amount: z.number() });
const SUCCESS = { type: "success" };

/** A session, a handler with this agent, and a client. */
function thread(onMessage, options) {
  const session = newSession();
  const errors = [];
  const onError = (error) => errors.push(error);
  const handler = agUiHandler({ ledger, authorize: (_, id) => id, onMessage, onError, ...options });
  const open = () => new Client(handler, session.name);
  return { session, errors, handler, open, client: open() };
}

/** An agent that pays on approval. Without `wait`, it is replayed after each answer. */
function refunds({ wait = true, args = { amount: 40 }, ...options } = {}) {
  const paid = [];
  async function agent(turn) {
    await turn.say("Looking.");
    const pay = ({ amount }) => (paid.push(amount), "paid");
    const result = await turn.run("refund", args, pay, {
      confirm: true,
      inputSchema: Refund,
      wait,
      ...options,
    });
    if (result.waiting) return;
    await turn.say("Done.");
    await turn.end();
  }
  return { paid, ...thread(agent, wait ? {} : { onAnswer: agent }) };
}

async function assertInStep(client, session) {
  assert.deepEqual(client.messages, toAgUiMessages(await session.view()));
}

test("a turn streams as it happens, and the stream agrees with the stored messages", async () => {
  const { client, session, open } = thread(async (turn, { text }) => {
    await turn.say("Hm.", { channel: "reasoning" });
    const writer = turn.writer();
    writer.write("You said ");
    await eventually(() => client.story.at(-1) === "You said ");
    await turn.run("count", { id: 9007199254740993n }, () => ({ n: 1 }), { render: { kind: "table" } });
    await turn.run("fail", {}, () => assert.fail("no luck")).catch(() => undefined);
    writer.write(text);
    await writer.close();
    await turn.end();
  });
  assert.deepEqual((await client.say("one")).outcome, SUCCESS);
  const calls = ['count {"id":9007199254740993}', '{"n":1}', "fail {}", "no luck"];
  assert.deepEqual(client.story, ["one", "Hm.", "You said one", ...calls]);
  const results = client.messages
    .filter(({ role }) => role === "tool")
    .map(({ metadata }) => metadata.interlog);
  assert.deepEqual(results, [
    { state: "succeeded", ok: true, render: { kind: "table" } },
    { state: "failed", ok: false },
  ]);
  await client.say([{ type: "text", text: "two" }]);
  await assertInStep(client, session);
  const reloaded = open();
  await reloaded.go();
  assert.deepEqual([reloaded.messages, client.story.at(-5)], [client.messages, "You said two"]);
});

test("a message is one turn however often it is sent, and an edited one is another", async () => {
  const { client, session, open } = thread((turn) => turn.end());
  assert.deepEqual((await client.go()).outcome, SUCCESS);
  await client.say("Hi", "m1");
  await client.go();
  await open().say("Hi", "m1");
  assert.equal((await session.view()).turns.length, 1);
  client.messages[0] = { ...client.messages[0], content: "Hello" };
  await client.go();
  assert.deepEqual(client.story, ["Hi", "Hello"]);
});

for (const wait of [true, false]) {
  const how = wait ? "an agent that waits" : "an agent that is replayed";

  test(`an approval is an interrupt, and a resume that is sent twice pays once, with ${how}`, async () => {
    const { client, session, paid } = refunds({ wait, expiresInMs: 3_600_000 });
    await client.say("Refund me");
    const [{ id, reason, toolCallId, responseSchema, expiresAt }] = client.pendingInterrupts;
    const part = await partIn(session, "pending");
    assert.deepEqual([reason, toolCallId, expiresAt], ["tool_call", String(part.part), part.expiresAt]);
    assert.ok(responseSchema.properties.editedArgs);
    const resume = [
      { interruptId: id, status: "resolved", payload: { approved: true, editedArgs: { amount: 7 } } },
    ];
    assert.deepEqual((await client.go({ resume })).outcome, SUCCESS);
    assert.deepEqual(
      client.events.filter(({ type }) => type.startsWith("TOOL")).map(({ type }) => type),
      ["TOOL_CALL_RESULT"],
    );
    assert.deepEqual((await client.go({ resume })).outcome, SUCCESS);
    assert.deepEqual(
      [client.story, paid],
      [["Refund me", "Looking.", 'refund {"amount":7}', "paid", "Done."], [7]],
    );
    assert.equal((await session.part(part.part)).standing, false);
    await assertInStep(client, session);
  });

  test(`a reload finds the interrupt, and then an answer given elsewhere, with ${how}`, async () => {
    const { client, session, open, paid } = refunds({ wait });
    await client.say("Refund me");
    const reloaded = open();
    await reloaded.go();
    assert.deepEqual(
      [reloaded.messages, reloaded.pendingInterrupts],
      [client.messages, client.pendingInterrupts],
    );
    await respond(session, { action: "accept", content: { amount: 5 } });
    reloaded.pendingInterrupts = [];
    await reloaded.go();
    assert.deepEqual((await client.answer({ approved: false })).outcome, SUCCESS);
    assert.deepEqual([client.story.at(-1), paid], ["Done.", [5]]);
    for (const each of [client, reloaded]) await assertInStep(each, session);
  });
}

test("a refusal and a cancellation run nothing", async () => {
  for (const [payload, state] of [
    [{ approved: false, reason: "Too much" }, "declined"],
    [undefined, "cancelled"],
  ]) {
    const { client, session, paid } = refunds();
    await client.say("Refund me");
    assert.deepEqual((await client.answer(payload)).outcome, SUCCESS);
    assert.deepEqual([client.messages.at(-1).metadata.interlog, paid], [{ state, ok: false }, []]);
    assert.equal((await partIn(session, state)).reason, payload?.reason);
  }
});

test("an answer that is not a plain yes approves nothing, and the interrupt can be answered again", async () => {
  const { client, paid } = refunds();
  await client.say("Refund me");
  const edits = [null, "all", { amount: "all" }].map((editedArgs) => ({ approved: true, editedArgs }));
  for (const payload of [true, "yes", {}, { approved: "true" }, ...edits]) {
    const { type, code, message } = await client.answer(payload);
    assert.deepEqual([type, code], ["RUN_ERROR", "INVALID_ANSWER"]);
    assert.match(message, /approved|editedArgs|amount/);
  }
  const { pendingInterrupts } = client;
  client.pendingInterrupts = [];
  for (const interruptId of ["x", "3", "99@3", "0@0"]) {
    const resume = [{ interruptId, status: "resolved", payload: { approved: true } }];
    assert.equal((await client.go({ resume })).code, "PART_NOT_FOUND");
  }
  assert.deepEqual(paid, []);
  await Object.assign(client, { pendingInterrupts }).answer({ approved: true });
  assert.deepEqual(paid, [40]);
});

test("an approval covers what the person saw", async () => {
  const { client, session, paid } = refunds();
  await client.say("Refund me");
  await session.replay(1).render(Number(client.pendingInterrupts[0].toolCallId), { kind: "receipt" });
  await client.answer({ approved: true });
  const { errors, render } = client.pendingInterrupts[0].metadata.interlog;
  assert.deepEqual([Object.keys(errors).length, render, paid], [1, { kind: "receipt" }, []]);
  await client.answer({ approved: true });
  assert.deepEqual(paid, [40]);
});

test("an approval stands only where the call offers that and the answer says so", async () => {
  for (const reuseApproval of [true, false]) {
    const { client, session } = refunds({ reuseApproval });
    await client.say("Refund me");
    assert.equal(client.pendingInterrupts[0].metadata.interlog.offersStanding, reuseApproval);
    await client.answer({ approved: true, standing: true });
    assert.equal((await partIn(session, "succeeded")).standing, reuseApproval);
  }
});

test("each kind of question is an interrupt with a schema that its answer fits", async () => {
  const replies = [];
  const { client, session } = thread(async (turn) => {
    const form = z.object({
      size: z.enum(["S", "M"]),
      count: z.int().min(1).max(9),
      note: z.string().optional(),
    });
    const options = [
      { label: "Red", description: "Warm" },
      { label: "Blue", description: "Cold" },
    ];
    replies.push(await turn.ask("Which?", form));
    replies.push(await turn.ask("Sure?"));
    replies.push(await turn.askUrl("Sign in", "https://example.com/in"));
    replies.push(await turn.prompt("Your name?"));
    replies.push(
      await turn.questions([{ header: "Colour", question: "Which colour?", options, multiSelect: true }]),
    );
    replies.push(await turn.askClient("pick_place", { near: "Oslo" }));
    await turn.end();
  });
  await client.say("Hi");
  const only = () => Object.keys(client.pendingInterrupts[0].responseSchema.properties)[0];
  const answers = [
    ["input_required", () => ({ size: "M", count: 2 })],
    ["confirmation", () => ({ approved: false })],
    ["confirmation", () => ({ approved: true })],
    ["input_required", () => ({ [only()]: "Ada" })],
    ["input_required", () => ({ [only()]: ["Red"] })],
    ["interlog:client_tool", () => [59, 10]],
  ];
  assert.equal(
    z.fromJSONSchema(client.pendingInterrupts[0].responseSchema).safeParse({ size: "L", count: 0 }).error
      .issues.length,
    2,
  );
  assert.match((await client.answer({ size: "L", count: 2 })).message, /size/);
  for (const [reason, payload] of answers) {
    const [interrupt] = client.pendingInterrupts;
    assert.equal(interrupt.reason, reason);
    z.fromJSONSchema(interrupt.responseSchema ?? {}).parse(payload());
    assert.equal((await client.answer(payload())).type, "RUN_FINISHED");
  }
  const [form, sure, link, name, colours, place] = replies;
  assert.deepEqual(
    [form.value, sure.declined, link.accepted, name.value, colours.value[0].selectedLabels, place.value],
    [{ size: "M", count: 2 }, true, true, "Ada", ["Red"], [59, 10]],
  );
  await assertInStep(client, session);
});

test("several parts that wait are answered in one resume, and a new message supersedes them", async () => {
  const { client, session, open } = thread((turn, { text }) => text === "Never mind" && turn.end());
  const turn = await session.turn("m", "Two things");
  for (const id of [1, 2, 3]) await turn.run("pay", { id }, assert.fail, { confirm: true, wait: false });
  await client.go();
  const resume = client.pendingInterrupts.map(({ id }, index) => ({
    interruptId: id,
    status: "resolved",
    payload: { approved: index > 0 ? "no" : false },
  }));
  assert.equal((await client.go({ resume })).code, "INVALID_ANSWER");
  const partly = open();
  await partly.go({ resume: [{ ...resume[1], status: "cancelled", payload: undefined }] });
  assert.equal(partly.pendingInterrupts.length, 1);
  await open().say("Never mind");
  assert.deepEqual(
    (await session.view()).parts.map(({ state }) => state),
    ["declined", "cancelled", "superseded"],
  );
});

test("an agent's failure and a broken stream end the run with an error that tells nothing more", async (t) => {
  const { client, errors } = thread(async (turn) => {
    await turn.say("Looking.");
    throw new Error("secret");
  });
  assert.deepEqual(await client.say("Hi"), {
    type: "RUN_ERROR",
    code: "AGENT_FAILED",
    message: "The agent failed.",
  });
  assert.deepEqual([client.story, errors[0].message], [["Hi", "Looking."], "secret"]);

  const { proxy, remote } = await proxied(t, newSession(), { retryMs: 0 });
  const onMessage = (turn) => turn.say("Looking.");
  const cut = thread(onMessage, { ledger: { session: () => remote } });
  const ending = cut.client.say("Hi");
  await eventually(() => cut.client.story.includes("Looking."));
  proxy.stop();
  assert.equal((await ending).code, "UNAVAILABLE");
});

test("a request that is not a run, or is not allowed, is refused and starts nothing", async () => {
  const { handler, session } = thread(assert.fail, {
    authorize: (_, id) => (id === "other" ? undefined : id),
  });
  const post = async (body, type = "application/json") => {
    const init = { method: "POST", headers: { "content-type": type }, body: JSON.stringify(body) };
    return (await handler(new Request("http://page.test/", init))).status;
  };
  const run = { threadId: session.name, runId: "r", messages: [{ id: "m", role: "user", content: "Hi" }] };
  const faults = [
    { threadId: 1 },
    { runId: undefined },
    { messages: [null] },
    { resume: {} },
    { resume: [{ interruptId: "2@2", status: "yes" }] },
  ];
  for (const fault of faults) assert.equal(await post({ ...run, ...fault }), 400);
  assert.deepEqual([await post(run, "text/plain"), await post({ ...run, threadId: "other" })], [415, 403]);
  assert.equal((await handler(new Request("http://page.test/"))).status, 405);
  await assert.rejects(session.view(), { reason: "SESSION_NOT_FOUND" });
});
