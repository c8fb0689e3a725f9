import assert from "node:assert/strict";
import { test } from "node:test";
import { applyUpdate, ToolFailed } from "interlog";
import { collect, eventually, respond } from "./support/server.js";
import { ledger, newSession, warningsNamed } from "./support/shared.js";

test("reports are joined, and the last is stored before a failure", async () => {
  const session = newSession();
  const build = (_, { progress }) => {
    progress.message("Compiling");
    for (let done = 1; done <= 2000; done += 1) {
      progress.amount(done, 2000);
      progress.output(`${"é".repeat(499)}\ud83d`);
    }
    throw new Error("the linker failed");
  };
  const running = (await session.turn("m")).run("build", {}, build, { confirm: true });
  const [{ part }] = await Promise.all([running.catch((error) => error), respond(session)]);
  const { message, done, total, output } = (await session.part(part.part)).progress;
  assert.deepEqual([message, done, total], ["Compiling", 2000, 2000]);
  assert.ok([2 ** 20 - 1, 2 ** 20].includes(Buffer.byteLength(output)));
  assert.equal((await collect(session.events())).filter(({ type }) => type === "tool_progress").length, 1);
});

test("a call is seen while it runs, and a refused report does not fail it", async (t) => {
  const [session, warnings] = [newSession(), warningsNamed(t, "ProgressWarning")];
  const copy = async (_, { part, progress }) => {
    progress.amount(NaN, 3);
    await eventually(async () => (await session.part(part)).progress?.total === 3);
    await session.record({ type: "tool_progress", data: { part, output: "x".repeat(2 ** 20) } });
    progress.output("too much");
    return "copied";
  };
  assert.equal(await (await session.turn("m")).run("copy", {}, copy), "copied");
  await eventually(() => warnings().length === 1);
  assert.equal((await session.view()).parts[0].progress, undefined);
});

test("a view follows progress as the server's does", async () => {
  const session = newSession();
  await session.record({ type: "tool_started", data: { callId: "c", tool: "build" } });
  let view = await session.view();
  for (const report of [{ output: "a" }, { done: 0 }, { output: "b" }, { message: "", total: 2 }, {}]) {
    await session.record({ type: "tool_progress", data: { callId: "c", ...report } });
  }
  await session.close();
  for await (const update of session.updates({ afterSeq: 1 })) {
    view = applyUpdate(view, update);
    assert.deepEqual(view, await session.view({ atSeq: view.lastSeq }));
  }
  assert.equal(view.parts[0].progress.output, "ab");
});

test("display waits for nobody, and a replay does not repeat it", async () => {
  const session = newSession();
  await assert.rejects((await session.turn("m0")).display({ text: "Hello" }), ToolFailed);
  await session.configure({ metaTools: ["display"] });
  for (let pass = 0; pass < 2; pass += 1) {
    const turn = await session.turn("m1");
    await turn.display({ title: "Order", fields: { Total: 40 } });
    const { execute } = (await turn.tools()).find(({ name }) => name === "display");
    assert.deepEqual(await execute('{"rows": [[1]]}'), { displayed: true });
    assert.match((await turn.dispatch("display", "{broken")).error, /^Nothing was shown/);
  }
  const states = (await session.view()).parts.map(({ state }) => state);
  assert.deepEqual(states, ["failed", "succeeded", "succeeded", "failed"]);
});

test("waiting parts, decisions, subagents and trends are found", async () => {
  const session = newSession();
  const [{ name }, turn] = [session, await session.turn("m")];
  await session.configure({ labels: { team: name } });
  const { part: pay } = await turn.run("pay", { to: "Zoë" }, () => 1, { confirm: true, wait: false });
  const { part: soon } = await turn.prompt("Which?", { wait: false, expiresInMs: 600_000 });
  await ledger.session(`${name}/child`).configure({ parent: name });
  const labels = [`team: ${name}`];

  const waiting = async (query) => (await collect(ledger.pending(query))).map(({ part }) => part);
  assert.deepEqual(await waiting({ labels, order: "deadline" }), [soon.part, pay.part]);
  assert.deepEqual(await waiting({ root: name, search: "zoë", forMe: true }), [pay.part]);
  assert.equal(await ledger.countPending({ root: name, kind: "prompt" }), 1);
  await ledger.answer(pay, { action: "decline", message: "No" });
  await ledger.answer(soon, { action: "accept", content: { answer: "That" } });
  const decided = (await collect(ledger.decisions({ labels, pageSize: 1 }))).map((it) => it.part.part);
  assert.deepEqual(decided, [soon.part, pay.part]);
  assert.equal((await collect(ledger.sessions({ parent: name })))[0].session, `${name}/child`);
  const { trend } = await ledger.stats({ labels, stepMs: 86_400_000 });
  assert.equal(trend.filter(({ declined }) => declined === 1).length, 1);
});
