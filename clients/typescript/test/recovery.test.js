// A ledger that was restored, or whose stored events are damaged.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Code, ConnectError } from "@connectrpc/connect";
import { Ledger, OutcomeUnknown } from "interlog";
import { streamTurn, toUIMessages } from "interlog/ai-sdk";
import { fakeLedger } from "./support/fake.js";
import { collect, eventually, Proxy, respond, Server } from "./support/server.js";
import { warningsNamed } from "./support/shared.js";

const ASK_FIRST = { confirm: true, wait: false };
const never = () => assert.fail("the function must not be called");
const next = async (items) => (await items.next()).value;
const texts = (view) => view.parts.map(({ text }) => text);
const say = (session, ...words) =>
  session.append(words.map((word) => ({ type: "text", data: { messageId: word, delta: word } })));

/** A server of the test's own, and a client that finds it again after a restart. */
async function ownLedger(t) {
  const server = await new Server("--max-page-items", "3").start();
  const proxy = await new Proxy(server).start();
  const ledger = new Ledger({ server: proxy.url });
  t.after(() => {
    ledger.close();
    proxy.stop();
    return server.close();
  });
  return { server, ledger, session: ledger.session("s") };
}

/** Writes another history out of the proxy's sight, so that no reader is back before it is there. */
async function restoreAnd(server, write) {
  await server.restore();
  const aside = await Object.create(server).start(); // The same folder, with a process and a port of its own.
  await write(new Ledger({ server: aside.url }).session("s")).finally(() => aside.stop());
  await server.start();
}

for (const added of [[], [..."vwxyz"]]) {
  test(`after a restore and ${added.length} events, a watch starts afresh and updates end`, async (t) => {
    const { server, session } = await ownLedger(t);
    await say(session, "kept");
    server.backup();
    await say(session, "lost");
    const [views, updates] = [session.watch(), session.updates({ afterSeq: 1 })];
    assert.deepEqual([texts(await next(views)), (await next(updates)).event.seq], [["kept", "lost"], 2]);
    await restoreAnd(server, async (restored) => added.length > 0 && say(restored, ...added));
    assert.deepEqual(texts(await next(views)), ["kept", ...added]);
    await assert.rejects(updates.next(), { reason: "INVALID_CURSOR", message: /restored/ });
    await server.stop();
    await server.start();
    await say(session, "more");
    assert.deepEqual(texts(await next(views)), ["kept", ...added, "more"]);
  });
}

test("a new epoch is taken only with the whole of its snapshot", async (t) => {
  const page = (epoch, value) => ({ epoch, frame: { case: "snapshot", value } });
  const replies = [
    [page("old", { lastSeq: 2n })],
    [page("new", { lastSeq: 5n, nextPageToken: "more" })],
    [page("new", { lastSeq: 5n, nextPageToken: "more" }), page(undefined, { lastSeq: 5n })],
  ];
  const asked = [];
  async function* watch({ afterSeq, epoch }) {
    asked.push([afterSeq, epoch]);
    if (replies.length === 0) throw new ConnectError("enough", Code.PermissionDenied);
    yield* replies.shift();
  }
  const ledger = await fakeLedger(t, { watch }, { retryMs: 60_000 });
  await assert.rejects(collect(ledger.watch("s")), { reason: "PERMISSION_DENIED" });
  assert.deepEqual(asked.slice(1).map(String), ["2,old", "2,old", "5,new"]);
});

test("a planned move breaks no stream", async (t) => {
  const { server, session } = await ownLedger(t);
  await say(session, "a");
  const [views, updates] = [session.watch(), session.updates()];
  await Promise.all([next(views), next(updates)]);
  server.backup();
  await server.restore("--nothing-lost");
  await server.start();
  await say(session, "b", "c");
  assert.deepEqual([texts(await next(views)), (await next(updates)).event.seq], [["a", "b"], 2]);
});

test("a restore ends a page's stream with an error, and nothing of the other history", async (t) => {
  const { server, session } = await ownLedger(t);
  await session.turn("m");
  server.backup();
  await say(session, "lost");
  const body = (await streamTurn(session)).text();
  await restoreAnd(server, (restored) => say(restored, "other", "other2").then(() => restored.close()));
  assert.match(await body, /"lost".*"type":"error","errorText":"[^"]*INVALID_CURSOR/s);
  assert.doesNotMatch(await body, /other/);
});

test("after a restore an approved call does not run again, and what waits says so", async (t) => {
  const { server, ledger, session } = await ownLedger(t);
  const turn = await session.turn("m");
  await ledger.answer((await turn.run("pay", {}, never, ASK_FIRST)).part, { action: "accept" });
  assert.equal((await turn.run("mail", {}, never, ASK_FIRST)).part.restoredAt, undefined);
  await turn.ask("Sure?", undefined, { wait: false });
  server.backup();
  await (await session.turn("m")).run("pay", {}, () => 1, { confirm: true });
  await server.restore();
  await server.start();
  await assert.rejects((await session.turn("m")).run("pay", {}, never, { confirm: true }), OutcomeUnknown);
  const [{ restoredAt, openedAt }] = await collect(ledger.pending());
  assert.ok(restoredAt >= openedAt);
  const { metadata, parts } = toUIMessages(await session.view()).at(-1);
  assert.equal(metadata.interlog.approvals.at(-1).restoredAt, restoredAt);
  assert.equal(parts.find(({ type }) => type === "data-question").data.restoredAt, restoredAt);
});

for (const [what, open] of [
  ["call", (turn, tool, wait) => turn.run(tool, {}, never, { confirm: true, wait })],
  ["question", (turn, message, wait) => turn.ask(message, undefined, { wait })],
]) {
  test(`a ${what} does not take the answer to another that has its number after a restore`, async (t) => {
    const { server, session } = await ownLedger(t);
    const turn = await session.turn("m");
    server.backup();
    const { mock } = t.mock.method(session, "wait");
    const refused = assert.rejects(open(turn, "pay", true), {
      reason: "PART_NOT_FOUND",
      message: /restored/,
    });
    await eventually(() => mock.callCount());
    await restoreAnd(server, async (restored) => {
      await open(await restored.turn("m"), "mail", false);
      await respond(restored);
    });
    await refused;
  });
}

/** A question in each session, and a wrong bit in the second event of `hit`. The server is stopped. */
async function damagedLedger(t) {
  const { server, ledger } = await ownLedger(t);
  for (const name of ["a", "hit", "x", "y", "z"]) {
    const turn = await ledger.session(name).turn("m");
    await turn.say(name === "hit" ? "unlucky" : "fine");
    await turn.ask("Sure?", undefined, { wait: false });
  }
  await server.stop("SIGTERM");
  const segment = join(server.data, "log/0000000001.log");
  const bytes = readFileSync(segment);
  bytes[bytes.indexOf("unlucky")] ^= 1;
  writeFileSync(segment, bytes);
  return { server, ledger };
}

test("lists give what is whole, and then name what is not", async (t) => {
  const { server, ledger } = await damagedLedger(t);
  await server.start();
  for (const list of [ledger.pending(), ledger.sessions({ kind: "form" })]) {
    for (const name of "axyz") assert.equal((await next(list)).session, name);
    await assert.rejects(list.next(), {
      reason: "DATA_LOSS",
      message: /"hit"/,
      fields: { hit: "is damaged" },
    });
  }
  assert.deepEqual((await ledger.stats()).damagedSessions, ["hit"]);
});

test("the feed tells of a gap and goes on", async (t) => {
  const { server, ledger } = await damagedLedger(t);
  await server.start();
  const warnings = warningsNamed(t, "DamageWarning");
  const frames = await collect(ledger.tail({ follow: false }));
  const gaps = frames.filter((frame) => "damaged" in frame).map(({ type, damaged }) => [type, damaged]);
  assert.deepEqual(gaps, [["heartbeat", { entries: 1, sessions: ["hit"] }]]);
  assert.equal(frames.filter(({ type }) => type === "event").length, 14);
  assert.match(warnings().join(), /"hit"$/);
});

test("a salvaged session is read past its lost events", async (t) => {
  const { server, ledger } = await damagedLedger(t);
  await server.salvage();
  await server.start();
  const session = ledger.session("hit");
  const events = await collect(session.events());
  assert.deepEqual([events[1].type, events[1].data, events.at(-1).type], ["lost", {}, "session_closed"]);
  assert.deepEqual(
    (await collect(session.updates())).map(({ event }) => event),
    events,
  );
  assert.deepEqual(await collect(session.watch()), [await session.view()]);
  const frames = await collect(ledger.tail({ sessionPrefix: "hit", follow: false }));
  assert.equal(frames.filter(({ type }) => type === "event").length, events.length);
});
