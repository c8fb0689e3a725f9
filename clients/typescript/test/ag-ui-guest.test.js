import assert from "node:assert/strict";
import { test } from "node:test";
import { agUiHandler } from "interlog/ag-ui";
import { Client } from "./support/ag-ui.js";
import { eventually, respond } from "./support/server.js";
import { agent, assertNoSecret, delegate, newName, plantSecrets, staff } from "./support/team.js";

function thread(options) {
  const name = newName();
  const guest = { delegate, person: () => "ada" };
  const handler = agUiHandler({
    ledger: agent,
    guest,
    authorize: () => name,
    onError: () => undefined,
    ...options,
  });
  return { client: new Client(handler, "t"), reloaded: new Client(handler, "t"), name };
}

test("a guest sees nothing hidden, cannot approve their refund, and hears when the staff have", async () => {
  const paid = [];
  async function refund(turn) {
    const result = await turn.run("refund", { note: "SECRET-note" }, () => paid.push(1), { wait: false });
    if (result.waiting) return;
    await turn.say("Refunded.");
    await turn.end();
  }
  const onMessage = (turn) => plantSecrets(turn).then(() => refund(turn));
  let isPlanted = false;
  const { client, reloaded, name } = thread({
    onMessage: (turn) => onMessage(turn).then(() => (isPlanted = true)),
    onAnswer: (turn) => isPlanted && refund(turn),
  });
  const ending = client.say("Refund me");
  await eventually(() => isPlanted && client.events.at(-1)?.value === true);
  const { parts, lastSeq } = await agent.session(name).view();
  const resume = [
    { interruptId: `${parts.at(-1).part}@${lastSeq}`, status: "resolved", payload: { approved: true } },
  ];
  assert.deepEqual([(await reloaded.go({ resume })).code, paid], ["PART_NOT_FOUND", []]);
  await respond(staff.session(name));
  assert.deepEqual(
    [(await ending).outcome, client.story, paid],
    [{ type: "success" }, ["Refund me", "Refunded."], [1]],
  );
  await reloaded.go();
  assert.deepEqual(reloaded.messages, client.messages);
  assertNoSecret(client.received + reloaded.received);
});

test("a guest approves what is theirs, with no edit, and is told of a failure", async () => {
  const onMessage = async (turn) => {
    await turn.run("change_address", { city: "Oslo" }, () => "moved");
    throw new Error("SECRET-crash");
  };
  const { client } = thread({ onMessage });
  await client.say("I have moved");
  assert.equal(client.pendingInterrupts[0].responseSchema.properties.editedArgs, undefined);
  assert.equal((await client.answer({ approved: true, editedArgs: { city: "Bergen" } })).type, "RUN_ERROR");
  assert.equal((await client.answer({ approved: true })).code, "AGENT_FAILED");
  assert.deepEqual(client.story, ["I have moved", 'change_address {"city":"Oslo"}', "moved"]);
  assertNoSecret(client.received);
});

test("only the requester's run sets the agent to work after an answer given elsewhere", async () => {
  const replays = [];
  const refund = (turn) => turn.run("refund", {}, () => "paid", { wait: false });
  const onAnswer = (turn, { input }) => (replays.push(input.runId), refund(turn).then(() => turn.end()));
  const { client, name } = thread({ onMessage: refund, onAnswer });
  const other = thread({ guest: { delegate, person: () => "bob" }, authorize: () => name, onAnswer }).client;
  const waitsForOthers = (each) => eventually(() => each.events.at(-1)?.value === true);
  client.addMessage({ id: "m", role: "user", content: "Refund me" });
  const asking = client.go({ runId: "ada" });
  await waitsForOthers(client);
  const watching = other.go({ runId: "bob" });
  await waitsForOthers(other);
  await respond(staff.session(name));
  await Promise.all([asking, watching]);
  assert.deepEqual(replays, ["ada"]);
});
