// The throwaway ledger. `tests/packages` runs it from the npm packages.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { nextWaiting, TemporaryLedger } from "interlog/testing";

test("it keeps its address and data until it is closed", async (t) => {
  const server = await TemporaryLedger.start();
  t.after(() => server.close());
  const [ledger, url] = [server.client(), server.url];
  const data = { callId: "c", tool: "pay", requireConfirmation: true };
  await ledger.session("s").record({ type: "tool_started", data });
  await server.stop("SIGKILL");
  await server.start();
  assert.deepEqual([server.url, (await nextWaiting(ledger)).tool], [url, "pay"]);
  await assert.rejects(server.start(), /running already/);
  await server.close();
  assert.deepEqual([server.process.exitCode, existsSync(server.data)], [0, false]);
});

test("it takes none of the developer's settings", async (t) => {
  process.env.INTERLOG_STORE = "not a database";
  const server = await TemporaryLedger.start();
  t.after(() => server.close());
  process.env.INTERLOG_TOKEN = server.token("bot", "agent");
  await assert.rejects(server.client().whoami(), { reason: "UNAUTHENTICATED" });
  assert.equal((await server.client(process.env.INTERLOG_TOKEN).whoami()).actor, "bot");
});

test("each failure says why", async (t) => {
  await assert.rejects(TemporaryLedger.start({ flags: ["--heartbeat", "0s"] }), /did not start/);
  await assert.rejects(TemporaryLedger.start({ binary: "./missing" }), /install the package interlog-cli/);
  const server = await TemporaryLedger.start();
  t.after(() => server.close());
  await assert.rejects(nextWaiting(server.client(), { timeoutMs: 0 }), /nothing came/);
  assert.throws(() => server.token("x", "king"), /not one of/);
});

test("a server that hangs is killed", async () => {
  const server = await TemporaryLedger.start();
  const binary = join(server.data, "mute");
  writeFileSync(binary, "#!/bin/sh\nexec sleep 600\n", { mode: 0o700 });
  await assert.rejects(TemporaryLedger.start({ binary, timeoutMs: 100 }), /did not start within/);

  server.timeoutMs = 100;
  server.process.kill("SIGSTOP");
  await assert.rejects(server.close(), /did not stop within/);
  assert.deepEqual([server.process.signalCode, existsSync(server.data)], ["SIGKILL", false]);
});
