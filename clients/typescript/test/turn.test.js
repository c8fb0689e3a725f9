import assert from "node:assert/strict";
import { test } from "node:test";
import { BUILT_IN_TOOLS, forAnthropic, forOpenai, isBuiltIn, StaleTurn } from "interlog";
import { z } from "zod";
import { collect, eventually, partIn, respond } from "./support/server.js";
import { ledger, newSession, proxied } from "./support/shared.js";

const SCOPE = {
  header: "Scope",
  question: "Which files?",
  options: [
    { label: "src", description: "The code" },
    { label: "docs", description: "The manual" },
  ],
};
const texts = async (session) => (await session.view()).parts.map(({ text }) => text);

async function answered(session, asking, content) {
  const [reply] = await Promise.all([asking, respond(session, { action: "accept", content })]);
  return reply;
}

test("a message id names one turn", async () => {
  const session = newSession();
  assert.equal((await session.turn("m", { text: "Hi", attributes: { traceparent: "a" } })).number, 1);
  assert.equal((await session.turn("m", { attributes: { traceparent: "b" } })).number, 1);
  await assert.rejects(session.turn("m", { text: "Bye" }), { reason: "ID_CONFLICT" });
  for (const id of ["", undefined]) await assert.rejects(session.turn(id), { reason: "INVALID_REQUEST" });
  await (await session.turn("m")).ask("Sure?", undefined, { wait: false });
  await assert.rejects(session.turn("n"), { reason: "AWAITING_HUMAN" });
  assert.equal((await session.turn("n", { supersede: true })).number, 2);
});

test("a Zod form gives a parsed value, and a replay asks nothing twice", async () => {
  const session = newSession();
  const Refund = z.object({
    amount: z.number().max(100),
    tag: z
      .string()
      .default("x")
      .transform((s) => `#${s}`),
  });
  const ask = async () => (await session.turn("m")).ask("How much?", Refund);
  const reply = await answered(session, ask(), { amount: 12.5 });
  assert.deepEqual([reply.accepted, reply.value], [true, { amount: 12.5, tag: "#x" }]);
  assert.deepEqual(await ask(), reply);
});

test("a JSON Schema form keeps big integers, and a refused answer names its field", async () => {
  const session = newSession();
  const schema = { type: "object", properties: { id: { type: "integer", maximum: 9007199254740993n } } };
  const asking = (await session.turn("m")).ask("Which?", schema);
  const { part, fields } = await partIn(session, "pending");
  assert.equal(fields[0].maximum, 9007199254740993n);
  const tooBig = session.answer(part, { action: "accept", content: { id: 9007199254740994n } });
  await assert.rejects(tooBig, (error) => error.reason === "INVALID_ANSWER" && "id" in error.fields);
  assert.deepEqual((await answered(session, asking, { id: 9007199254740993n })).value, {
    id: 9007199254740993n,
  });
  const late = session.answer(part, { action: "decline" });
  await assert.rejects(
    late,
    (error) => error.reason === "ALREADY_SETTLED" && error.part.state === "submitted",
  );
});

test("a schema that cannot be used, or that refuses the answer, says so", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  await assert.rejects(turn.ask("?", { "~standard": {} }), { message: /Zod 4\.2/ });
  await assert.rejects(turn.ask("?", z.object({ at: z.date() })), { reason: "INVALID_REQUEST" });
  const Even = z.object({ n: z.number().refine((n) => n % 2 === 0, "is odd") });
  await assert.rejects(answered(session, turn.ask("?", Even), { n: 1 }), { fields: { n: "is odd" } });
  const { accepted, part } = await turn.ask("?", z.object({ password: z.string() }));
  assert.deepEqual([accepted, part.state], [false, "degraded"]);
  assert.equal((await ledger.checkForm("form", part.args)).error, part.error);
});

test("every kind of question gives its value", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const value = async (asking, content) => (await answered(session, asking, content)).value;
  assert.deepEqual(await value(turn.ask("Sure?")), {});
  assert.equal(await value(turn.prompt("Name?", { choices: ["Ada"] }), { answer: "Bo" }), "Bo");
  assert.deepEqual((await value(turn.questions([SCOPE]), { q1: "src" }))[0].selectedLabels, ["src"]);
  assert.deepEqual(await value(turn.askUrl("Sign in", "https://example.com/")), {});
  assert.deepEqual(await value(turn.askClient("locate", {}), [1, 2]), [1, 2]);
  const [declined] = await Promise.all([turn.ask("Sure?"), respond(session, { action: "decline" })]);
  assert.deepEqual([declined.accepted, declined.value, declined.part.state], [false, undefined, "declined"]);
  const open = await turn.prompt("Later?", { wait: false });
  assert.deepEqual([open.waiting, open.accepted, open.link], [true, false, session.link(open.part.part)]);
});

test("streamed text never cuts a surrogate pair", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const writer = turn.writer();
  writer.write("a\ud83d");
  await eventually(async () => (await texts(session))[0] === "a");
  writer.write("\ude00b");
  await writer.close();
  assert.throws(() => writer.write("c"), /after close/);
  const huge = `x${"😀".repeat(1_100_000)}`;
  assert.equal(await turn.streamText([huge]), huge);
  await turn.say(huge);
  await turn.streamText("é😀😀".split(""), { channel: "reasoning" });
  assert.ok((await texts(session)).join() === ["a😀b", huge, huge, "é😀😀"].join());
});

test("text stays whole and in order when a reply is lost", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session);
  const writer = (await remote.turn("m")).writer();
  proxy.loseReplyTo("first");
  writer.write("first");
  await eventually(async () => (await texts(session)).length > 0);
  for (const word of [" second", " third"]) writer.write(word);
  proxy.cut();
  await writer.close();
  assert.deepEqual(await texts(session), ["first second third"]);
});

test("a text's failure is reported, and a broken source keeps what came", async () => {
  const session = newSession();
  const turn = await session.turn("m1");
  function* broken() {
    yield* ["so ", "far"];
    throw new Error("the model hung up");
  }
  await assert.rejects(turn.streamText(broken()), /hung up/);
  await session.turn("m2");
  await assert.rejects(turn.streamText(["late"]), { reason: "STALE_TURN" });
  assert.deepEqual(await texts(session), ["so far"]);
});

test("a replay repeats no text, hint, feedback or end", async () => {
  const session = newSession();
  const replay = async () => {
    const turn = await session.turn("m");
    await turn.say("Hello");
    await turn.say("Hello");
    await turn.render("c1", { kind: "chart" });
    await turn.run("plot", {}, () => 1, { callId: "c1" });
    await turn.feedback({ rating: "worked", tool: "plot" });
    await turn.end({ reason: "done" });
    return session.view();
  };
  const view = await replay();
  assert.deepEqual(
    view.parts.map(({ text, renderKind }) => text ?? renderKind),
    ["Hello", "Hello", "chart"],
  );
  assert.deepEqual([view.metaEvents.length, view.turns[0].endReason], [1, "done"]);
  assert.deepEqual(await replay(), view);
});

test("the built-in tools answer a model's calls", async () => {
  const session = newSession();
  await session.configure({ metaTools: ["request_tool", "agent_feedback"] });
  const turn = await session.turn("m");
  const tools = Object.fromEntries((await turn.tools()).map((tool) => [tool.name, tool]));
  assert.equal(Object.keys(tools).filter(isBuiltIn).length, 4);
  assert.equal(tools.request_input.inputSchema.type, "object");
  const form = '{"message": "Sure?", "requestedSchema": {"properties": {}}}';
  assert.deepEqual(await answered(session, turn.dispatch("request_input", form)), {
    action: "accept",
    content: {},
  });
  const picking = tools.AskUserQuestion.execute({ questions: [SCOPE] }, { toolCallId: "the framework's" });
  assert.match((await answered(session, picking, { q1: "src" })).message, /-> src/);
  const wish = { name: "find", description: "Finds", example_call: "find()" };
  assert.deepEqual(await tools.request_tool.execute(wish), { recorded: true });
  assert.deepEqual(await tools.agent_feedback.execute({ rating: "partly" }), { recorded: true });
  const noted = (await session.view()).metaEvents.map(({ data }) => data.exampleCall ?? data.rating);
  assert.deepEqual(noted, ["find()", "partly"]);
  assert.equal((await turn.dispatch("request_input", form, { wait: false })).waiting, true);
});

test("a model's mistakes go back to the model", async () => {
  const session = newSession();
  await session.configure({ mode: "act" });
  const turn = await session.turn("m");
  assert.match((await turn.dispatch("request_input", "{oops")).error, /^elicitation: unsupported payload/);
  assert.match((await turn.dispatch("AskUserQuestion", { questions: [SCOPE] })).error, /mode/);
  assert.match((await turn.dispatch("agent_feedback", { rating: "great" })).error, /worked, partly, failed/);
  assert.match((await turn.dispatch("request_tool", "[]")).error, /must be an object/);
  await assert.rejects(turn.dispatch("constructor", {}), { reason: "INVALID_REQUEST" });
});

test("the recording wrapper changes nothing about a tool", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const [map, boom] = [new Map(), new Error("boom")];
  assert.equal(await turn.recorded("add", ({ n }, more) => n + more, { via: "mcp" })({ n: 1 }, 2), 3);
  assert.equal(await turn.recorded("odd", (value) => value)(map), map);
  await assert.rejects(turn.recorded("fail", () => Promise.reject(boom))(), (error) => error === boom);
  await session.configure({ capture: "keys_only" });
  assert.equal(await turn.recorded("hidden", ({ pin }) => pin)({ pin: 7 }), 7);
  const [add, odd, fail, hidden] = (await session.view()).parts;
  assert.deepEqual([add.args, add.output, add.via], [{ n: 1 }, 3, "mcp"]);
  assert.deepEqual([odd.state, fail.state, fail.error], ["succeeded", "failed", "boom"]);
  assert.deepEqual([hidden.args, hidden.output, hidden.argKeys], [undefined, { ok: true }, ["pin"]]);
  assert.equal((await collect(session.events())).length, 10);
});

test("a turn takes its text alone or with options, and a number for an id", async () => {
  const session = newSession();
  await (await session.turn("m", "Hi")).ask("Sure?", undefined, { wait: false });
  assert.equal((await session.turn("m", { text: "Hi" })).number, 1);
  await assert.rejects(session.turn("m", "Bye"), { reason: "ID_CONFLICT" });
  assert.equal((await session.turn(7, "Next", { supersede: true })).number, 2);
  assert.equal((await session.turn("7", undefined, { attributes: { traceparent: "a" } })).number, 2);
  await assert.rejects(session.turn(NaN), { reason: "INVALID_REQUEST" });
  assert.deepEqual(
    (await session.view()).turns.map(({ text }) => text),
    ["Hi", "Next"],
  );
  await assert.rejects((await session.turn("m")).say("Late"), StaleTurn);
});

test("a text with an id is completed by a replay, wherever its pieces are cut", async () => {
  const session = newSession();
  const stream = async (pieces) => {
    const writer = (await session.turn("m")).writer({ id: "t" });
    for (const piece of pieces) {
      writer.write(piece);
      await writer.flush();
    }
    await writer.close();
    return texts(session);
  };
  assert.deepEqual(await stream(["é\udc00", "😀"]), ["é\ufffd😀"]);
  assert.deepEqual(await stream("é\udc00😀!?".split("")), ["é\ufffd😀!?"]);
  assert.deepEqual(await stream(["é"]), ["é\ufffd😀!?"]);
  assert.deepEqual(await stream(["é", "xxxxx", " and more"]), ["é\ufffd😀!?"]);
  const ids = (await collect(session.events({ afterSeq: 1 }))).map(({ id }) => id);
  assert.deepEqual(ids, ["text:1:t", "0:text:1:t", "5:text:1:t", "9:text:1:t", "10:text:1:t"]);
});

test("of two writers of one text, the one that falls behind records no more", async () => {
  const session = newSession();
  const writer = async (options) => (await session.turn("m")).writer({ id: "t", ...options });
  const [first, second, third] = [await writer(), await writer(), await writer({ channel: "reasoning" })];
  for (const [each, piece] of [
    [first, "a"],
    [second, "a"],
    [first, "b"],
    [second, "x"],
    [second, "y"],
    [third, "z"],
  ]) {
    each.write(piece);
    await each.flush();
  }
  assert.deepEqual(await texts(session), ["ab"]);
  await assert.rejects(writer({ id: "" }), { reason: "INVALID_REQUEST" });
});

test("a reply says whether a person refused, in what words, and what they gave", async () => {
  const session = newSession();
  const turn = await session.turn("m");
  const [no] = await Promise.all([
    turn.ask("Sure?"),
    respond(session, { action: "cancel", message: "Later" }),
  ]);
  assert.deepEqual([no.declined, no.message, no.content], [true, "Later", undefined]);
  const yes = await answered(session, turn.ask("?", z.object({ n: z.number().transform(String) })), { n: 1 });
  assert.deepEqual([yes.declined, yes.value, yes.content], [false, { n: "1" }, { n: 1 }]);
  assert.equal((await turn.ask("Quick?", undefined, { expiresInMs: 1 })).declined, false);
});

test("a built-in tool has the form that each provider takes", async () => {
  const [tool] = await (await newSession().turn("m")).tools();
  const { name, description, inputSchema } = tool;
  assert.ok(BUILT_IN_TOOLS.has(name));
  assert.deepEqual(forAnthropic(tool), { name, description, input_schema: inputSchema });
  assert.deepEqual(forOpenai(tool), {
    type: "function",
    function: { name, description, parameters: inputSchema },
  });
});
