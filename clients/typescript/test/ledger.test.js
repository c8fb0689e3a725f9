import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { inspect, promisify } from "node:util";
import { Ledger } from "interlog";
import { collect, eventually, Proxy, respond, Server } from "./support/server.js";
import { ledger, newSession, proxied, server } from "./support/shared.js";

const text = (delta, messageId = "t") => ({ type: "text", data: { messageId, delta } });

function node(script, env) {
  const options = { env: { ...process.env, ...env }, cwd: new URL("..", import.meta.url), timeout: 60_000 };
  const source = `import { Ledger } from "interlog"; ${script}`;
  return promisify(execFile)(process.execPath, ["--input-type=module", "-e", source], options);
}

async function own(t, ...flags) {
  const started = new Server(...flags);
  t.after(() => started.close());
  return started.start();
}

test("an idle client lets the process end, whatever it did before", async () => {
  const script = `
    const session = new Ledger().session("idle");
    const turn = await session.turn("m");
    await turn.streamText(["a", "b"]);
    await turn.run("job", {}, () => 1);
    for await (const _ of session.watch()) break;
    for await (const _ of new Ledger().tail()) break;
    await turn.ask("Sure?", undefined, { signal: AbortSignal.timeout(50) }).catch(() => {});
    await session.answer(999, { action: "accept" }).catch((error) => console.log(error.reason));
    // Holds nothing itself, and fires only if something else keeps the process going.
    setTimeout(() => process.exit(1), 20_000).unref();`;
  const { stdout, stderr } = await node(script, { INTERLOG_SERVER: server.url });
  assert.deepEqual([stdout, stderr], ["PART_NOT_FOUND\n", ""]);
});

test("concurrent appends share a stream, keep their order, and survive a cut", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session);
  const words = Array.from({ length: 300 }, (_, n) => `<${n}>`);
  proxy.loseReplyTo("<100>");
  const sent = words.map((word) => remote.record(text(word)));
  const refused = assert.rejects(remote.answer(999, { action: "accept" }), {
    reason: "PART_NOT_FOUND",
    event: 0,
  });
  const last = remote.record(text("!"));
  // No reply has come since the hundredth, so the later ones got here without waiting for any.
  await eventually(async () => (await collect(session.events({ afterSeq: 0 })).catch(() => [])).length > 101);
  proxy.cut();
  assert.deepEqual(
    (await Promise.all(sent)).map(({ seq }) => seq),
    words.map((_, n) => n + 1),
  );
  await Promise.all([refused, last]);
  assert.equal((await session.view()).parts[0].text, `${words.join("")}!`);
});

test("a batch that is too large fails alone", async (t) => {
  const { url } = await own(t, "--max-event-bytes", "10000", "--max-batch-bytes", "10000");
  const session = new Ledger({ server: url }).session("s");
  const small = Array(50).fill("a");
  const deltas = [...small, "x".repeat(3e6), "b"];
  const outcomes = await Promise.allSettled(deltas.map((delta) => session.record(text(delta))));
  assert.deepEqual(
    outcomes.map(({ reason }) => reason?.reason),
    [...small.map(() => undefined), "TOO_LARGE", undefined],
  );
  assert.equal((await session.view()).parts[0].text, `${small.join("")}b`);
  await assert.rejects(session.append([text("c")], { expectedSeq: 1 }), { reason: "SEQ_CONFLICT" });
});

test("giving up says whether the events may have been stored", async (t) => {
  const session = newSession();
  const { proxy, remote } = await proxied(t, session, { retryMs: 50 });
  proxy.loseReplyTo("doubt");
  const unsure = assert.rejects(remote.record(text("doubt")), { reason: "OUTCOME_UNKNOWN" });
  await eventually(() => session.view().catch(() => undefined));
  proxy.stop();
  await unsure;
  await assert.rejects(remote.record(text("x")), { reason: "UNAVAILABLE", message: /interlog serve/ });
  await assert.rejects(remote.view(), { reason: "UNAVAILABLE" });
  const patient = new Ledger({ server: proxy.url, retryMs: Infinity }).session("s");
  await assert.rejects(patient.record(text("x"), { signal: AbortSignal.timeout(50) }), {
    name: "TimeoutError",
  });
});

test("a watch equals the view as of each event, across pages and cuts", async (t) => {
  const session = newSession();
  await session.append(Array.from({ length: 20 }, (_, n) => text("old", `m${n}`)));
  const { proxy, remote } = await proxied(t, session);
  const views = remote.watch();
  const seen = [(await views.next()).value];
  const rest = collect(views);
  await session.configure({ title: "T", labels: { a_b: "c" } });
  const turn = await session.turn("m1");
  await turn.render("c1", { kind: "early" });
  for (const delta of ["a", "b"]) await turn.record(text(delta));
  proxy.cut();
  await Promise.all([turn.run("pay", {}, () => 1, { confirm: true, callId: "c1" }), respond(session)]);
  await turn.ask("Sure?", undefined, { wait: false });
  proxy.cut();
  await (await session.turn("m2", { supersede: true })).feedback({ rating: "failed" });
  await session.close();
  seen.push(...(await rest));
  assert.deepEqual(
    seen.map(({ lastSeq }) => lastSeq),
    seen.map((_, n) => 20 + n),
  );
  for (const view of seen) assert.deepEqual(view, await session.view({ atSeq: view.lastSeq }));
  assert.equal(seen.at(-1).closed, true);
  assert.equal(seen.at(-1).parts[0], seen[0].parts[0]);
});

test("a watch starts before its session, and ends with an erasure or an abort", async () => {
  const session = newSession();
  const views = session.watch();
  assert.equal((await views.next()).value.lastSeq, 0);
  await session.record(text("a"));
  assert.equal((await views.next()).value.lastSeq, 1);
  await assert.rejects(collect(session.watch({ signal: AbortSignal.timeout(50) })), { name: "TimeoutError" });
  server.cli("erase", session.name, "--yes");
  await assert.rejects(views.next(), { reason: "SESSION_ERASED" });
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`a wait, a watch, the feed and an append ride out a restart after ${signal}`, async (t) => {
    const restarting = await own(t);
    const proxy = await new Proxy(restarting).start();
    t.after(() => proxy.stop());
    const remote = new Ledger({ server: proxy.url });
    const session = remote.session("s");
    const frames = [];
    const tailing = (async () => {
      for await (const frame of remote.tail())
        if (frames.push(frame) && frame.data?.type === "session_closed") break;
    })();
    const watching = collect(session.watch());
    const asking = (await session.turn("m")).ask("Sure?");
    await eventually(
      () =>
        frames.some(({ data }) => data?.type === "elicitation") &&
        frames.some(({ type }) => type === "caught_up"),
    );
    await restarting.stop(signal);
    const answering = session.answer(2, { action: "accept" });
    await restarting.start();
    await answering;
    assert.equal((await asking).accepted, true);
    await session.close();
    await tailing;
    assert.deepEqual(
      frames.flatMap(({ data }) => data?.seq ?? []),
      [1, 2, 3, 4],
    );
    assert.equal(frames.filter(({ type }) => type === "caught_up").length, 1);
    assert.deepEqual((await watching).at(-1), await session.view());
  });
}

test("the feed holds values only when asked, and resumes from a checkpoint", async () => {
  await ledger.session("feed").append([text("one"), text("two")]);
  const read = async (options) => {
    const frames = [];
    for await (const frame of ledger.tail({ sessionPrefix: "feed", types: ["text"], ...options })) {
      if (frame.type === "caught_up") return frames;
      if (frame.type === "event") frames.push(frame);
    }
  };
  const deltas = async (options) => (await read(options)).map(({ data }) => data.data.delta);
  assert.deepEqual(await deltas(), ["", ""]);
  await ledger.commitCheckpoint("reader", (await read())[0].cursor);
  assert.deepEqual(await deltas({ checkpoint: "reader", includeValues: true }), ["two"]);
  await ledger.deleteCheckpoint("reader");
  assert.deepEqual(await deltas({ checkpoint: "reader", from: "now" }), []);
  await assert.rejects(read({ cursor: "nonsense" }), { reason: "INVALID_CURSOR" });
});

test("lists go through every page", async () => {
  const names = Array.from({ length: 9 }, (_, n) => `list/${n}`);
  for (const name of names)
    await (await ledger.session(name).turn("m")).ask("Sure?", undefined, { wait: false });
  const listed = async (items) => (await collect(items)).map(({ session }) => session);
  assert.deepEqual((await listed(ledger.pending({ sessionPrefix: "list/" }))).sort(), names);
  assert.deepEqual(await listed(ledger.pending({ root: "list/3" })), ["list/3"]);
  assert.deepEqual(await listed(ledger.sessions({ sessionPrefix: "list/", pageSize: 2 })), names);
});

test("the token comes from the environment, is never printed, and has its role", async (t) => {
  const guarded = new Server();
  const [agent, person] = [guarded.token("bot", "agent"), guarded.token("ada", "responder")];
  t.after(() => guarded.close());
  const { url } = await guarded.start();
  const as = (token) => new Ledger({ server: url, token }).session("s");
  const script = `await (await new Ledger().session("s").turn("m")).ask("Sure?", undefined, { wait: false });`;
  await node(script, { INTERLOG_SERVER: url, INTERLOG_TOKEN: `${agent}\n` });
  await assert.rejects(as().answer(2, { action: "accept" }), { reason: "UNAUTHENTICATED" });
  await assert.rejects(as(agent).answer(2, { action: "accept" }), { reason: "PERMISSION_DENIED" });
  await as(person).answer(2, { action: "accept" });
  assert.equal((await as(agent).part(2)).settledBy, "ada");
  assert.ok(
    !inspect(await as(agent).turn("m"), { depth: null, showHidden: true, getters: true }).includes(agent),
  );
});

test("settings are checked, and a name stays one segment of a link", () => {
  const bad = [{ server: "ftp://x" }, { server: "http://u:p@x" }, { token: "a\nb" }, { retryMs: NaN }];
  for (const options of bad) assert.throws(() => new Ledger(options), { reason: "INVALID_REQUEST" });
  const link = new Ledger({ server: "localhost:7420/" }).session("a/b ?#é(1)").link(7);
  assert.equal(link, "http://localhost:7420/sessions/a%2Fb%20%3F%23%C3%A9%281%29/parts/7");
});

test("TLS works with the CA's certificate, and names the cure without it", async (t) => {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(server.data, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  const { url } = await own(t, "--tls-cert", cert, "--tls-key", key);
  const start = (options) => new Ledger({ server: url, retryMs: 0, ...options }).session("s").turn("m");
  assert.equal((await start({ caCert: cert })).number, 1);
  await assert.rejects(start(), { reason: "UNAVAILABLE", message: /INTERLOG_CA_CERT/ });
  assert.throws(() => start({ caCert: key }), /no certificate/);
});

test("the gRPC-Web client runs a call, warns on the console, and can be closed in mid-wait", async () => {
  const script = `
    const ledger = new Ledger({ server: "${server.url}" });
    const turn = await ledger.session("web").turn("m");
    for (const n of [1, 2]) console.log(await turn.run("pay", { n }, ({ n }) => n, { effectKey: "e" }));
    const asking = turn.ask("Sure?").catch((error) => console.log(error.message));
    for await (const view of ledger.watch("web")) if (view.awaitingHuman) break;
    ledger.close();
    await asking;`;
  const { stdout, stderr } = await node(script, { NODE_OPTIONS: "--conditions=browser" });
  assert.match(stdout, /^1\n1\n.*been closed/);
  assert.match(stderr, /^ArgsDifferWarning: pay [^\n]*\n$/);
});
