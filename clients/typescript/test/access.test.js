// Tokens, delegates and the audit log.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ledger } from "interlog";
import { toUIMessages } from "interlog/ai-sdk";
import { collect, eventually, Server } from "./support/server.js";
import { admin, adminToken, agent, as, delegate, newProxy, newTurn, server } from "./support/team.js";

const named = async (name) => (await collect(admin.tokens())).filter((token) => token.name === name);
const UNAUTHENTICATED = { reason: "UNAUTHENTICATED" };

test("a token is made, listed, rotated and revoked, and the audit log has each step", async () => {
  const terms = { role: "agent", sessionPrefix: "shop/", ownSessions: true };
  const { token, info } = await admin.createToken("billing", { ...terms, expiresInMs: 3_600_000 });
  assert.deepEqual(await as(token).whoami(), {
    ...terms,
    actor: "billing",
    groups: [],
    expiresAt: info.expiresAt,
  });
  assert.deepEqual(await named("billing"), [info]);
  await assert.rejects(admin.createToken("billing", terms), { reason: "ID_CONFLICT" });

  const second = await admin.rotateToken("billing");
  for (const secret of [token, second.token]) assert.equal((await as(secret).whoami()).actor, "billing");
  const third = await admin.rotateToken("billing", { overlapMs: 0 });
  await assert.rejects(as(second.token).whoami(), UNAUTHENTICATED);

  const turn = await as(third.token).session("shop/1").turn("m");
  const { part } = await turn.prompt("Why?", { wait: false });
  await admin.revokeToken("billing", { withdraw: true });
  await assert.rejects(as(third.token).whoami(), UNAUTHENTICATED);
  assert.equal((await admin.wait(part)).state, "withdrawn");
  await assert.rejects(admin.revokeToken("billing"), { reason: "NOT_FOUND" });

  const records = await collect(admin.audit({ pageSize: 2 }));
  assert.deepEqual(
    records.slice(0, 4).map(({ actor, action, subject }) => `${actor} ${action} ${subject}`),
    ["revoked", "rotated", "rotated", "created"].map((action) => `root token_${action} billing`),
  );
  assert.deepEqual(await collect(admin.audit()), records);
  assert.deepEqual(await collect(admin.audit({ before: records[2].number })), records.slice(3));
});

test("the wrong role and a misspelt limit make no token", async () => {
  await assert.rejects(agent.createToken("x", { role: "admin" }), { reason: "PERMISSION_DENIED" });
  await assert.rejects(agent.createGuest("s", "ada"), { reason: "PERMISSION_DENIED" });
  await assert.rejects(collect(delegate.audit()), { reason: "PERMISSION_DENIED" });
  for (const terms of [{ role: "agent", prefix: "shop/" }, { role: "boss" }, {}]) {
    await assert.rejects(admin.createToken("x", terms), { reason: "INVALID_REQUEST" });
  }
  assert.deepEqual(await named("x"), []);
});

test("a secret whose reply is lost is reported as unknown, and is not made twice", async (t) => {
  const proxy = await newProxy(t);
  const states = async () => (await named("lossy")).map(({ state }) => state).join();
  for (const [change, stored, advice] of [
    [(remote) => remote.createToken("lossy", { role: "reader" }), "active", /rotate it/],
    [(remote) => remote.rotateToken("lossy"), "active,active", /Rotate it again/],
  ]) {
    proxy.loseReplyTo("lossy");
    const changing = change(as(adminToken, { server: proxy.url }));
    const refused = assert.rejects(changing, { reason: "OUTCOME_UNKNOWN", message: advice });
    await eventually(async () => (await states()) === stored);
    proxy.cut();
    await refused;
    assert.equal(await states(), stored);
  }
});

test("a revocation whose reply is lost is sent again, and its first try is not taken for a fault", async (t) => {
  const proxy = await newProxy(t);
  const revoke = async (name, token = adminToken) => {
    proxy.loseReplyTo(name);
    const revoking = as(token, { server: proxy.url }).revokeToken(name);
    const outcome = revoking.catch(({ reason }) => reason);
    await eventually(() => proxy.hasMuted);
    await eventually(async () => (await named(name)).every(({ state }) => state === "revoked"));
    proxy.cut();
    return outcome;
  };
  await admin.createToken("leaked", { role: "agent" });
  assert.equal(await revoke("leaked"), undefined);
  assert.equal(await revoke("misspelt"), "NOT_FOUND");
  const { token } = await admin.createToken("leaving", { role: "admin" });
  assert.equal(await revoke("leaving", token), "OUTCOME_UNKNOWN");
});

test("a delegate answers for a person, and the part names both", async () => {
  const turn = await newTurn();
  const { part } = await turn.run("change_address", { city: "Oslo" }, assert.fail, { wait: false });
  await assert.rejects(delegate.answer(part, { action: "accept" }), { reason: "PERMISSION_DENIED" });
  await assert.rejects(delegate.answer(part, { action: "accept", onBehalfOf: "bo" }), {
    reason: "NOT_AN_APPROVER",
  });
  await delegate.answer(part, { action: "accept", onBehalfOf: "ada" });
  const { approvedBy, settledVia, votes, audience } = await agent.wait(part);
  assert.deepEqual(
    [approvedBy, settledVia, votes[0].actor, votes[0].via, audience],
    ["ada", "SECRET-shop", "ada", "SECRET-shop", "requester"],
  );
});

test("an imported session says so wherever it is read", async (t) => {
  const source = await new Server().start();
  t.after(() => source.close());
  const turn = await new Ledger({ server: source.url }).session("moved").turn("m");
  for (let n = 0; n < 9; n += 1) await turn.say(`text ${n}`);
  const file = join(source.data, "moved.jsonl");
  writeFileSync(file, source.cli("export"));
  server.cli("import", file, "--token", adminToken);

  const session = admin.session("moved");
  const view = await session.view();
  const frames = await collect(admin.tail({ sessionPrefix: "moved", follow: false }));
  const places = [
    view,
    await session.part(2),
    toUIMessages(view)[0].metadata.interlog,
    (await collect(session.events())).at(-1),
    (await collect(admin.sessions({ sessionPrefix: "moved" })))[0],
    frames.find(({ type }) => type === "event"),
  ];
  assert.deepEqual(
    places.map(({ imported }) => imported?.by),
    places.map(() => "root"),
  );
});

test("a watched session gets the mark of an import that adds to it, and keeps it", async (t) => {
  const session = admin.session("grown");
  const turn = await session.turn("m");
  const views = session.watch();
  t.after(() => views.return());
  assert.equal((await views.next()).value.imported, undefined);

  const copy = await new Server().start();
  t.after(() => copy.close());
  const file = join(copy.data, "grown.jsonl");
  writeFileSync(file, server.cli("export", "--prefix", "grown", "--token", adminToken));
  copy.cli("import", file);
  await new Ledger({ server: copy.url }).session("grown").replay(1).say("Elsewhere.");
  writeFileSync(file, copy.cli("export"));
  server.cli("import", file, "--token", adminToken);
  assert.equal((await views.next()).value.imported.by, "root");
  await turn.say("Here.");
  assert.deepEqual((await views.next()).value, await session.view());
});
