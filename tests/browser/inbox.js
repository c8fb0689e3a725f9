// Triage: the list, its filters, what an item says, the keyboard, deciding together, and the history.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, armed, ask, button, chip, deafen, ended, eventually, item, openRow, rows, setUp, shows, signIn, started, text, times } from "./harness.js";

const call = (tool, more) => approval({ for: tool }, { tool, call_id: tool, ...more });
const subjects = (page) => page.locator("#rows .subject").allTextContents();
const lists = (page, wanted) => eventually(async () => assert.deepEqual(await subjects(page), wanted));

test("an empty inbox opens the first arrival, counts truly, and pages", async (t) => {
  const { server, open } = await setUp(t);
  const page = await open("/");
  await shows(page.locator("main"), /Nothing is waiting/);
  const name = "team/α β?#%2F";
  await server.append(name, ["session_configured", { parent: "root" }], approval({}, { agent: "scout", expires_in_ms: 3_600_000 }));
  await shows(page.locator(".card"), /Expires in \d+ min[^]*(just now|ago)[^]*Asked by local\nsays it is scout[^]*team\/α β\?#%2F[^]*subagent of root/);

  await server.append("many", ...times(149, (n) => ask("prompt", { question: `Number ${n}?` })));
  await shows(page.locator("#count"), /^150 waiting/);
  await eventually(async () => assert.equal(await page.title(), "(150) Inbox · Interlog"));
  assert.equal(await page.locator(".card h2").innerText(), "pay");
  const next = await open(await page.getByRole("link", { name: "Next page" }).getAttribute("href"));
  assert.deepEqual([(await subjects(page)).at(-1), (await subjects(next))[0]], ["Number 48?", "Number 49?"]);
  await next.goto("/?root=root");
  await next.getByTitle("Link to this request").click();
  await button(next, "Approve").click();
  await shows(chip(page), /Approved by local/);
  await shows(rows(page).last(), /Number 49/);
  assert.equal(await page.locator(".card").count(), 0);

  await server.call("DELETE", "many", "");
  await shows(page.locator("main"), /erased[^]*Nothing is waiting/);
});

test("a row and an open item follow their call to its end, and the next arrival opens below", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("first"), call("second"));
  const page = await open("/");
  await server.append("s", answer(1, "accept"), answer(2, "accept"), ["tool_claimed", { part: 1 }], ["tool_claimed", { part: 2 }]);
  await shows(page.locator("#rows"), /Running[^]*Running/);
  await server.append("s", ended("first"), ended("second", { ok: false, error: "No" }));
  await shows(page.locator("#rows"), /Succeeded[^]*Failed/);
  await shows(chip(page), /Succeeded/);

  await server.append("s", call("third"));
  await shows(page.locator("#items"), /Succeeded[^]*third[^]*Approve/);
  await button(page, "Next").click();
  await chip(page).waitFor({ state: "detached" });
});

test("filters, search and order are in the address, and hold for what arrives", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("red", ["session_configured", { labels: { team: "red" } }], call("refund", { agent: "scout" }), ask("prompt", { question: "Why?" }));
  await server.append("blue", call("deploy", { expires_in_ms: 7_200_000 }), call("restart", { expires_in_ms: 3_600_000 }));
  const page = await open("/");
  await page.getByLabel("Order").selectOption("deadline");
  await page.waitForURL("/?order=deadline");
  await lists(page, ["restart", "deploy", "refund", "Why?"]);
  await page.getByText("Filters").click();
  await page.getByLabel("Label").fill("team: red ");
  await Promise.all([page.waitForEvent("load"), button(page, "Filter").click()]);
  await lists(page, ["refund", "Why?"]);
  await server.append("blue", call("ignored"));
  await server.append("red", call("later"));
  await lists(page, ["refund", "Why?", "later"]);
  await openRow(page, "later");
  await page.reload();
  assert.deepEqual([await page.locator(".card h2").innerText(), await page.locator("#count").innerText()], ["later", "3 found"]);
  for (const [query, wanted] of [["tool=deploy", "deploy"], ["agent=scout", "refund"], ["kind=prompt", "Why?"], ["search=RESTART+", "restart"]]) {
    await page.goto(`/?${query}&utm_source=mail`);
    assert.deepEqual(await subjects(page), [wanted]);
  }
});

test("an item says why it is asked, and warns of a call that ran or may have", async (t) => {
  const { server, open } = await setUp(t);
  const args = { order: 7 };
  await server.append("s", ["turn_started"], approval({}, { call_id: "lost", tool: "refund" }), answer(2, "accept"), ["tool_claimed", { part: 2 }]);
  await server.append("s", ["turn_started", { text: "Refund order 7", supersede: true }], started("a", { tool: "lookup", args }), ended("a"));
  await server.append("s", text("It was **broken**."), approval(args, { tool: "refund", attributes: { risk: "high" } }));
  const page = await open("/");
  await shows(page.locator(".card"), /user asked\s+Refund order 7[^]*lookup\s+order: 7\s+Succeeded[^]*agent said\s+It was broken\.[^]*risk: high[^]*unknown outcome/);
  assert.doesNotMatch(await page.locator(".card").innerText(), /just run/);
  await server.append("s", started("twin", { tool: "refund", args }), ended("twin"));
  await shows(page.locator(".card"), /refund has just run in this session, with the same arguments/);
  await page.getByRole("link", { name: "See that call" }).first().click();
  await shows(page.locator(".chosen"), /Outcome unknown/);
});

test("the keys move through the inbox, and only Enter on a button decides", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("one"), call("two"), call("three"));
  const page = await open("/");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("?");
  await shows(page.getByRole("dialog"), /Open the next that waits/);
  await press("j", "Escape", "j", "j", "k");
  assert.match(page.url(), /open=s%2F2/);
  await page.locator("main:not([aria-busy])").waitFor();
  await press("Enter", "r", "Tab", "j", "a", "Escape", "a");
  assert.equal(await page.getByLabel("Reason").inputValue(), "ja");
  assert.equal((await server.part("s", 2)).state, "pending");
  await armed(page);
  await press("Enter");
  await shows(rows(page).nth(1), /Approved/);
  await press("Enter", "n");
  await item(page, 3).waitFor();
  await press("x", "b");
  await shows(page.locator("main"), /Review 1 call[^]*three/);
});

test("keys that are meant for the next call do not decide the one that was left", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("drop_database"), call("read_file"));
  const page = await open("/");
  let release;
  const slow = new Promise((resolve) => (release = resolve));
  await page.route(/\/ui\/live/, (route) => slow.then(() => route.continue()));
  const posts = [];
  page.on("request", (request) => request.url().includes("/parts/") && posts.push(request.url()));
  await armed(page);
  for (const key of ["a", "j", "Enter", "a", "Enter"]) await page.keyboard.press(key);
  await shows(page.locator("#rows [aria-current]"), /read_file/);
  release();
  await item(page, 2).waitFor();
  await armed(page);
  assert.deepEqual(posts, []);
  for (const key of ["a", "Enter"]) await page.keyboard.press(key);
  await shows(rows(page).nth(1), /Approved/);
  assert.equal((await server.part("s", 1)).state, "pending");
});

test("of identical calls that wait, each warns and only the first is ticked", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", ...[500, 500, 7].map((amount, n) => approval({ amount }, { call_id: `c${n}` })));
  const page = await open("/inbox/review?item=s/1&item=s/2&item=s/3");
  assert.equal(await page.getByText("An identical call of pay also waits").count(), 2);
  await button(page, "Approve 2 calls").click();
  await shows(page.locator("#summary"), /^2 answers recorded/);
  assert.equal((await server.part("s", 2)).state, "pending");
});

test("an address may use the pages' own words", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("refused"), answer(1, "decline"), call("waits"), ask("prompt", { question: "Why?" }));
  assert.equal(await rows(await open("/?kind=approval")).count(), 1);
  const history = await open("/inbox/history?action=Rejected");
  await shows(history.locator("#decisions"), /rejected refused/);
  assert.equal(await history.locator("[name=action]").inputValue(), "decline");
});

test("calls are decided together with their arguments whole, but not one that changed or was left out", async (t) => {
  const { server, open } = await setUp(t);
  const long = `${"x".repeat(5000)}END`;
  await server.append("s", approval({ long }, { reuse_approval: true }), call("left_out"), call("gone"), ask("prompt", { question: "Why?" }));
  await server.append("t", call("changed"));
  const page = await open("/");
  await page.getByLabel("Pick all approvals").check();
  await button(page, "Review 4").click();
  await shows(page.locator("#batch"), new RegExp(long));
  await page.locator(".card", { hasText: "left_out" }).getByLabel("Include this call").uncheck();
  await server.append("s", answer(3, "decline"));
  await server.append("t", ["session_configured", { title: "Harmless" }]);
  await button(page, "Approve 3 calls").click();
  await shows(page.locator("#summary"), /1 answer recorded\. 2 not recorded/);
  await shows(page.locator("#items"), /not recorded\. local answered first[^]*changed after you saw it/);
  const parts = await Promise.all([["s", 1], ["s", 2], ["s", 3], ["t", 1]].map(([session, part]) => server.part(session, part)));
  assert.deepEqual(parts.map(({ state }) => state), ["approved", "pending", "declined", "pending"]);
  assert.equal(parts[0].standing, undefined);

  await page.locator(".card", { hasText: "left_out" }).getByLabel("Include this call").check();
  await page.getByLabel("Reason").fill("Not today");
  await button(page, "Reject them").click();
  await shows(page.locator("#summary"), /^1 answer recorded\.$/);
  assert.equal((await server.part("s", 2)).reason, "Not today");
});

test("“for me” leaves out what is for others, and the history has who decided what", async (t) => {
  const { server, open } = await setUp(t);
  const body = '[[rule]]\nname = "theirs"\ntool = "theirs"\nthen = "ask"\napprovers = ["bo"]';
  assert.ok((await fetch(`${server.url}/v1/policy`, { method: "PUT", body })).ok);
  await server.append("s", call("theirs", { obey_policy: true }), call("mine"));
  const [ana, bo] = [await server.createToken("ana", "responder"), await server.createToken("bo", "responder")];
  const page = await signIn(await open("/"), ana);
  await shows(rows(page).first(), /For others/);
  await Promise.all([page.waitForEvent("load"), page.getByLabel("For me").click()]);
  await lists(page, ["mine"]);
  await button(page, "Approve").click();
  await chip(page).waitFor();
  server.token = bo;
  await server.append("s", answer(1, "decline", { message: "Too risky" }));
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "History" }).click()]);
  await shows(page.locator("#decisions"), /bo rejected theirs[^]*Too risky[^]*ana approved mine/);
  await page.getByLabel("Only mine").click();
  await page.waitForURL(/mine=true/);
  assert.doesNotMatch(await page.locator("#decisions").innerText(), /theirs/);
});

test("after a lost reply, sending again says that the first answer was recorded", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("pay"));
  const page = await open("/");
  await deafen(page);
  const loseReply = async (route) => {
    await route.fetch({ headers: { ...(await route.request().allHeaders()), origin: server.url } });
    await route.abort();
  };
  await page.route(/\/parts\//, loseReply, { times: 1 });
  await button(page, "Reject").click();
  await shows(page.locator(".faults"), /safe to send it again/);
  await page.getByLabel("Reason").fill("On second thoughts, a reason");
  await button(page, "Reject").click();
  await shows(page.locator("#items"), /Your earlier answer was recorded[^]*Rejected/);
  assert.doesNotMatch(await page.locator("#items").innerText(), /not recorded/);
});
