// An agent built on the ACP SDK. It reads, and asks before it edits. Told to delegate, it has a subagent do both.
import { Readable, Writable } from "node:stream";

import * as acp from "@agentclientprotocol/sdk";

const options = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Skip", kind: "reject_once" },
];

async function work(client, sessionId) {
  const update = (sessionUpdate, fields) =>
    client.notify("session/update", { sessionId, update: { sessionUpdate, ...fields } });
  const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
  const read = { toolCallId: "call_1", title: "Read the settings", kind: "read", rawInput: { path: "/a" } };
  const edit = { toolCallId: "call_2", title: "Edit the settings", kind: "edit", rawInput: { path: "/b" } };
  const complete = ({ toolCallId }) =>
    update("tool_call_update", { toolCallId, status: "completed", rawOutput: { success: true } });

  await say("Reading.");
  await update("tool_call", read);
  await complete(read);
  await say("Editing.");
  await update("tool_call", edit);
  const { outcome } = await client.request("session/request_permission", {
    sessionId,
    toolCall: edit,
    options,
  });
  if (outcome.optionId === "allow") await complete(edit);
  await say(outcome.optionId === "allow" ? "Edited." : "Skipped.");
}

async function delegate(client, sessionId) {
  const report = (state) =>
    client.notify("session/update", {
      sessionId,
      update: { sessionUpdate: "subagent_update", sessionId: "helper", title: "Editor", state },
    });
  await report({ state: "running" });
  await work(client, "helper");
  await report({ state: "idle", stopReason: "end_turn" });
}

let hasSubagents = false;
acp
  .agent({ name: "example" })
  .onRequest("initialize", ({ params }) => {
    hasSubagents = Boolean(params.clientCapabilities?.subagents);
    return { protocolVersion: acp.PROTOCOL_VERSION };
  })
  .onRequest("session/new", () => ({ sessionId: "main" }))
  .onRequest("session/prompt", async ({ client, params: { sessionId, prompt } }) => {
    await (hasSubagents && prompt[0].text === "delegate" ? delegate : work)(client, sessionId);
    return { stopReason: "end_turn" };
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
