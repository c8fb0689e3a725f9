import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Ledger, readNotice } from "interlog";
import { Webhook } from "standardwebhooks";
import { newChat, SDKS } from "../support/chat.js";
import { end, eventually, firstLine, partIn, respond, Server } from "../support/server.js";
import { ledger, server } from "../support/shared.js";
import { notifyingLedger, SECRET } from "../support/webhook.js";
import { install, source } from "./project.js";

const cwd = install("zod", "@types/node");
const options = { cwd, env: { ...process.env, INTERLOG_SERVER: server.url, PORT: "0" } };
const node = async (...args) => (await promisify(execFile)(process.execPath, args, options)).stdout;

function start(file, variables) {
  const env = { ...options.env, ...variables };
  const child = spawn(process.execPath, [file], { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  after(() => end(child));
  return child;
}

test("the examples compile against the published types, which fit those of the AI SDK and AG-UI", async () => {
  for (const name of ["ai-v6", "ai-v7", "@ag-ui"])
    symlinkSync(join(source, "node_modules", name), join(cwd, "node_modules", name));
  symlinkSync(join(source, "node_modules/ai-v6"), join(cwd, "node_modules/ai"));
  cpSync(join(source, "test/installed/die.js"), join(cwd, "die.js"));
  cpSync(join(source, "test/installed/types.ts"), join(cwd, "types.ts"));
  const flags = "--strict --skipLibCheck --module nodenext --target es2022 --types node".split(" ");
  const files = [
    "refund.ts",
    "chat-server.ts",
    "wake.ts",
    "ai-sdk-refund.ts",
    ...["page", "inbox", "site"].map((name) => `browser/${name}.ts`),
    "types.ts",
  ];
  await node(join(source, "node_modules/typescript/bin/tsc"), ...flags, ...files).catch((error) =>
    assert.fail(error.stdout),
  );
});

test("the refund example pays once, though it is killed at each wait and then run twice at once", async () => {
  const session = ledger.session("ticket-42");
  for (const content of [{ amount: 50 }, { amount: 40 }]) {
    const child = start("refund.js");
    await partIn(session, "pending");
    await end(child);
    await respond(session, { action: "accept", content });
  }
  const lines = (await Promise.all([node("refund.js"), node("refund.js")])).join("").split("\n");
  assert.deepEqual(
    lines.filter((line) => line.startsWith("Paying")),
    ["Paying 40"],
  );
  assert.equal(lines.filter((line) => line === "Receipt ticket-42:4").length, 2);
});

test("the chat server example serves a guest over HTTP, and leaves their refund to the staff", async (t) => {
  const shop = new Server();
  t.after(() => shop.close());
  const { agent, ana } = shop.init("--person", "ana");
  const variables = { INTERLOG_TOKEN: agent, DELEGATE_TOKEN: shop.token("shop", "delegate") };
  const { url } = await shop.start();
  const api = await firstLine(start("chat-server.js", { ...variables, INTERLOG_SERVER: url }));
  for (const [version, ai] of SDKS) {
    const chat = newChat(ai, undefined, {
      id: `v${version}`,
      transport: new ai.DefaultChatTransport({ api }),
    });
    await chat.sendMessage({ text: "Refund me" });
    const output = { action: "accept", content: { amount: 5 } };
    const { toolCallId } = chat.find("tool-request_input");
    await chat.after(() => chat.addToolOutput({ tool: "request_input", toolCallId, output }));
    assert.equal(chat.lastMessage.metadata.interlog.waitsForOthers, true);
    await respond(new Ledger({ server: url, token: ana }).session(`chat/ada%40example.com/${chat.id}`));
    await chat.sendMessage();
    assert.deepEqual([chat.find("text").text, chat.find("tool-refund")], ["Refunded 5.", undefined]);
    assert.equal(chat.lastMessage.metadata.interlog.waitsForOthers, false);
    assert.equal((await fetch(`${api}/${chat.id}/stream`)).status, 204);
  }
});

test("the wake example exits while it waits, and pays once though each notice comes twice", async (t) => {
  const { url, nextWebhook } = await notifyingLedger(t);
  const variables = { INTERLOG_SERVER: url, HOOK_SECRET: SECRET };
  const session = new Ledger({ server: url }).session("refunds/7");
  const printed = [];
  async function deliver(body, headers) {
    // Each delivery gets a process of its own, as it may on a serverless host.
    const hook = start("wake.js", variables);
    const lines = [];
    createInterface(hook.stdout).on("line", (line) => lines.push(line));
    const { status } = await fetch(await eventually(() => lines[0]), { method: "POST", body, headers });
    if (status === 204) await eventually(() => lines.includes("handled part.settled"));
    await end(hook);
    printed.push(...lines);
    return status;
  }
  const asked = execFileSync(process.execPath, ["wake.js", "7"], {
    cwd,
    env: { ...options.env, ...variables },
  });
  assert.match(String(asked), /\/parts\/2\n$/);
  for (const content of [{ amount: 50 }, { amount: 40 }]) {
    const { type, data } = await readNotice(...(await nextWebhook()), SECRET);
    assert.deepEqual([type, data.values], ["part.waiting", await session.part(data.part)]);
    await session.answer(data.part, { action: "accept", content });
    const [body, headers] = await nextWebhook();
    assert.equal(new Webhook(SECRET).verify(body, headers).type, "part.settled");
    const { lastSeq } = await session.view();
    assert.equal(await deliver(`${body} `, headers), 400);
    assert.equal((await session.view()).lastSeq, lastSeq);
    assert.deepEqual(await Promise.all([deliver(body, headers), deliver(body, headers)]), [204, 204]);
  }
  assert.deepEqual(
    printed.filter((line) => line.startsWith("paying")),
    ["paying 40"],
  );
  const { parts, turns } = await session.view();
  assert.deepEqual(
    parts.map(({ state, text }) => state ?? text),
    ["submitted", "succeeded", "Refunded. Your receipt is refunds/7:4."],
  );
  assert.ok(turns[0].endedAt);
});

test("the AI SDK example pays once wherever it is killed", async () => {
  async function life(ticket, flags, fatal) {
    const session = ledger.session(ticket);
    const launch = (DIE_AT) => {
      const command = ["--import", "./die.js", "ai-sdk-refund.js", ticket, ...flags];
      const child = spawn(process.execPath, command, { cwd, env: { ...options.env, DIE_AT } });
      after(() => end(child));
      return child;
    };
    // It is killed while it waits, unless it has paused, and then once more at the step.
    const first = launch();
    await partIn(session, "pending");
    await (flags.length > 0 ? exitOf(first) : end(first));
    await respond(session);
    assert.equal(await exitOf(launch(fatal)), "SIGKILL");
    const said = await node("ai-sdk-refund.js", ticket, ...flags).catch(
      ({ stderr }) => /OutcomeUnknown/.exec(stderr)?.[0] ?? stderr,
    );
    const payments = readFileSync(join(cwd, "payments.txt"), "utf8")
      .split("\n")
      .filter((line) => line === `${ticket} 40`);
    const calls = (await session.view()).parts.filter(({ tool }) => tool);
    return [said.trim(), payments.length, calls.length];
  }
  const exitOf = async (child) => child.exitCode ?? (await once(child, "exit"))[1];
  const lives = await Promise.all([
    life("a", [], "before tool_claimed"),
    life("b", [], "after tool_ended"),
    life("c", ["--pause"], "before tool_claimed"),
    life("d", ["--pause"], "after tool_ended"),
    life("e", ["--pause"], "before tool_ended"),
  ]);
  assert.deepEqual(lives, [...Array(4).fill(["Refunded 40.", 1, 1]), ["OutcomeUnknown", 1, 1]]);
});
