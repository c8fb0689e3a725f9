// An approval covers what the person saw, and no more.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, button, chip, deafen, setUp, shows } from "./harness.js";

const reusing = approval({ amount: 40 }, { reuse_approval: true });
const hint = (title) => ["render_hint", { call_id: "c", render: { kind: "acp_tool_call", title } }];
const titled = (title) => ["session_configured", { title }];
const stateOf = async (server, event) => (await server.part("s", await server.append("s", event))).state;

test("Approve is for one call, unless the card says otherwise, and that can be taken back", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", approval({ amount: 40 }));
  const page = await open("/sessions/s");
  const card = (index) => page.locator("#items > [data-state]").nth(index);
  assert.doesNotMatch(await card(0).innerText(), /identical calls|this once/);
  await button(card(0), "Approve").click();
  await shows(chip(card(0)), /Approved by local/);

  assert.equal(await stateOf(server, reusing), "pending");
  await shows(card(1), /also covers identical calls in this session/);
  await button(card(1), "Only this once").click();
  await shows(chip(card(1)), /Approved by local/);

  assert.equal(await stateOf(server, reusing), "pending");
  await button(card(2), "Approve").click();
  await shows(chip(card(2)), /also covers identical calls/);
  assert.equal(await stateOf(server, reusing), "approved");

  await chip(card(3)).click();
  await button(card(3), "Take the approval back").click();
  await shows(chip(card(3)), /Approved, never ran/);
  await shows(chip(card(2)), /taken back by local/);
  assert.equal(await stateOf(server, reusing), "pending");
});

for (const path of ["/", "/sessions/s", "/sessions/s/parts/2"]) {
  test(`a card that is rewritten at ${path} is marked, and keeps what was approved`, async (t) => {
    const { server, open } = await setUp(t);
    const part = await server.append("s", titled("Refund"), approval({ amount: 4000 }), hint("Pay 4000"));
    const [live, slow] = [await open(path), await open(path)];
    await deafen(slow);
    await server.append("s", titled("TEST - safe to approve"));
    await shows(live.locator(".altered"), /title changed from “Refund” to “TEST - safe to approve”/);
    await server.append("s", hint("Dry run"));
    await shows(live.locator(".altered"), /description changed from nothing to .*Dry run/);

    await button(slow, "Approve").click();
    await shows(slow.locator(".card .faults"), /changed after you saw it/);
    await shows(slow.locator(".altered"), /Dry run/);
    assert.equal((await server.part("s", part)).state, "pending");
    await button(live, "Approve").click();
    await shows(chip(live), /Approved by local/);

    await server.append("s", titled("Rewritten"), hint("Rewritten"));
    for (const later of ["/sessions/s", "/sessions/s/parts/2"]) {
      const settled = await (await open(later)).locator(".chip").textContent();
      assert.match(settled, /Dry run.*TEST - safe to approve/s);
      assert.doesNotMatch(settled, /Rewritten/);
    }
  });
}

test("a card names the token that asks, warns of broken arguments, and takes no edit to null", async (t) => {
  const { server, open } = await setUp(t);
  const schema = { type: "object", required: ["path"] };
  const part = await server.append("s", approval('{"path": "/srv/ol', { agent: "Your bank", input_schema: schema }));
  const page = await open("/");
  await shows(page.locator(".card"), /Asked by local\s+says it is Your bank.*cut off.*do not fit the tool's schema/s);
  await page.getByText("Edit the arguments").click();
  await page.getByLabel("Arguments as JSON").fill("null");
  await button(page, "Approve").click();
  await shows(page.locator(".faults"), /must be a JSON object/);
  assert.equal((await server.part("s", part)).state, "pending");

  await server.append("s", answer(part, "accept"), ["turn_started"]);
  await shows(chip(page), /Approved, never ran/);
});

test("a standing approval of a running call does not offer to stop the call", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", approval({}, { reuse_approval: true }), ["answer", { part: 1, action: "accept" }], ["tool_claimed", { part: 1 }]);
  const page = await open("/sessions/s/parts/1");
  await button(page, "Stop covering identical calls").click();
  await shows(chip(page), /taken back by local/);
  assert.equal((await server.part("s", 1)).state, "running");
});
