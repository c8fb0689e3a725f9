// Votes, edits and the Policy page, with a browser for each person.

import assert from "node:assert/strict";
import { test } from "node:test";

import { button, chip, deafen, setUp, shows, signIn } from "./harness.js";

const POLICY = `
[groups]
finance = ["finance-1", "finance-2"]

[[rule]]
name = "no <b>drops</b>"
tool = "drop_*"
then = "deny"

[[rule]]
name = "large refunds"
when = "args.amount > 1000"
then = "ask"
approvers = ["group:finance"]
approvals = 2
`;
const call = (tool, amount) => ["tool_started", { call_id: tool, tool, args: { amount }, obey_policy: true }];

/** A ledger with the policy and a call that waits, and a function that opens the inbox as a new responder. */
async function governed(t, options) {
  const { server, person } = await setUp(t, options);
  for (const body of ["# none yet", POLICY]) await fetch(`${server.url}/v1/policy`, { method: "PUT", body });
  await server.append("s", call("refund", 5000), call("drop_table", 0));
  server.token = await server.createToken("bot", "agent");
  const inboxOf = async (name) => {
    const token = await server.createToken(name, "responder");
    return signIn(await (await person())("/"), token);
  };
  return { server, inboxOf };
}

test("each inbox shows the rule, the votes and who is still needed", async (t) => {
  const { server, inboxOf } = await governed(t);
  const [first, second, outsider] = [await inboxOf("finance-1"), await inboxOf("finance-2"), await inboxOf("lead-1")];
  await shows(outsider.locator(".card"), /needs 2 approvals from group:finance[^]*leaves this to other people/);
  assert.equal(await button(outsider, "Approve").count(), 0);

  await button(first, "Approve").click();
  await shows(first.locator(".card"), /Your approval is recorded/);
  assert.ok(await button(first, "Approve").isDisabled());
  await shows(second.locator(".card"), /Accepted by finance-1\.\s+Still needed: finance-2\./);
  await button(second, "Approve").click();
  await shows(chip(outsider), /Approved by finance-1 and finance-2/);
  assert.equal((await server.part("s", 1)).state, "approved");

  await outsider.goto("/sessions/s");
  await shows(chip(outsider).last(), /Denied by the policy/);
});

test("an approval from before someone else's edit is not recorded, and does not undo the edit", async (t) => {
  const { server, inboxOf } = await governed(t);
  const [editor, slow] = [await inboxOf("finance-1"), await inboxOf("finance-2")];
  await deafen(slow);
  await editor.getByText("Edit the arguments").click();
  await editor.getByLabel("Arguments as JSON").fill('{"amount": 9000}');
  await button(editor, "Review changes").click();
  await button(editor, "Approve with changes").click();
  await shows(editor.locator(".card"), /Your approval is recorded/);

  await button(slow, "Approve").click();
  await shows(slow.locator(".card"), /9000[^]*finance-1 edited the arguments[^]*Your answer was not recorded/);
  await button(slow, "Approve").click();
  await shows(chip(slow), /Approved with changes by finance-1 and finance-2/);
  assert.deepEqual((await server.part("s", 1)).approved_args, { amount: 9000 });
});

test("the Policy page has the rules, their hits and the history, and fits a phone", async (t) => {
  const { inboxOf } = await governed(t, { viewport: { width: 360, height: 740 } });
  const page = await inboxOf("lead-1");
  await page.getByRole("link", { name: "Policy" }).click();
  await shows(page.locator(".rules"), /no <b>drops<\/b>[^]*1 hit[^]*large refunds[^]*args.amount > 1000[^]*1 waiting/);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page.getByRole("link", { name: "Version 1" }).click();
  await shows(page.locator("main"), /no longer in force/);
});
