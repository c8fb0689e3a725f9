// The pages of tokens and of the audit log, the masthead, and the mark on an imported session.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { setUpCompany } from "./company.js";
import { answer, approval, button, chip, fitsWidth, setUp, shows, signIn } from "./harness.js";

const PHONE = { viewport: { width: 360, height: 740 } };
const activeRows = (page) => page.getByRole("list", { name: "Active tokens" }).getByRole("listitem");
const records = (page) => page.getByRole("list", { name: "Records" }).getByRole("listitem");

/** A ledger, and its page of tokens as an admin sees it. */
async function administered(t, options) {
  const ledger = await setUp(t, options);
  const admin = await ledger.server.createToken("root", "admin");
  return { ...ledger, admin, page: await signIn(await ledger.open("/tokens"), admin) };
}

test("an admin makes, rotates and revokes a token", async (t) => {
  const { server, page } = await administered(t);
  const statusOf = async (token) => (await server.api("/pending", token)).status;
  await page.getByText("Make a token").click();
  await page.getByLabel("Name").fill("bot");
  await page.getByLabel("Session prefix").fill("support/");
  await page.getByLabel("Only sessions that it creates").check();
  await button(page, "Make the token").click();
  await shows(page.locator("main").getByRole("alert"), /only for the agent role/);
  await page.getByLabel("Role").selectOption("agent");
  await button(page, "Make the token").dblclick();
  const first = (server.token = await page.locator("#secret").innerText());
  const row = activeRows(page).filter({ hasText: "bot" });
  await shows(row, /bot\s+agent\s+its own sessions\s+sessions under support\/[^]*expires/);
  const part = await server.append("support/1", approval({}));

  await row.locator("summary").click();
  await row.getByRole("checkbox").press("Enter");
  await button(row, "Rotate").click();
  await shows(row, /its old secret works until/);
  const second = await page.locator("#secret").innerText();
  assert.notEqual(second, first);
  assert.deepEqual([await statusOf(first), await statusOf(second)], [200, 200]);
  await page.waitForLoadState();
  await page.reload();
  assert.doesNotMatch(await page.content(), /il_[0-9a-f]{64}/);

  await row.locator("summary").click();
  await row.getByRole("checkbox").check();
  await button(row, "Revoke").click();
  await shows(page.locator("main"), /bot is revoked[^]*2 tokens revoked or expired/);
  assert.deepEqual([await statusOf(first), await statusOf(second), await row.count()], [401, 401, 0]);
  await page.getByRole("link", { name: "Audit log" }).click();
  await shows(page.locator("main"), /root revoked the token bot[^]*root rotated the token bot[^]*root made the token bot/);
  assert.equal(await records(page).filter({ hasText: "rotated" }).count(), 1);
  await page.goto(`/sessions/support%2F1/parts/${part}`);
  await shows(chip(page), /Withdrawn|Cancelled/);
});

test("the first token of an open ledger is an admin's, and closes it", async (t) => {
  const { open } = await setUp(t);
  const page = await open("/tokens");
  await shows(page.locator("main"), /This ledger is open/);
  await page.getByText("Make a token").click();
  await page.getByLabel("Name").fill("first");
  await button(page, "Make the token").click();
  const token = await page.locator("#secret").innerText();
  await page.getByRole("link", { name: "Admin" }).click();
  await shows(activeRows(await signIn(page, token)), /first\s+admin/);
});

test("only an admin has these pages", async (t) => {
  const { server, open } = await setUp(t);
  const token = await server.createToken("ana", "responder");
  const page = await signIn(await open("/"), token);
  assert.equal(await page.getByRole("link", { name: "Admin" }).count(), 0);
  const post = () => fetch("/tokens", { method: "POST", body: new URLSearchParams({ name: "mine", role: "admin" }) }).then((it) => it.status);
  assert.equal(await page.evaluate(post), 403);
  for (const path of ["/tokens", "/audit"]) assert.equal((await page.goto(path)).status(), 403);
  assert.doesNotMatch(server.tokens("list"), /mine/);
});

test("names stay text on both pages, which fit a phone, and the audit log pages through every record", async (t) => {
  const { server, page, admin } = await administered(t, PHONE);
  const [name, prefix] = ["name", "prefix"].map((word) => `'><x-x>${word}&amp;${"W".repeat(50)}`);
  const make = async (token) => assert.ok((await server.api("/tokens", admin, "POST", JSON.stringify(token))).ok);
  for (let number = 0; number < 110; number++) await make({ name: `worker-${number}`, role: "agent" });
  await make({ name, role: "agent", session_prefix: prefix });
  for (const path of ["/tokens", "/audit"]) {
    await page.goto(path);
    const text = await page.locator("main").innerText();
    assert.deepEqual([text.includes(name), text.includes(prefix), await page.locator("x-x").count(), await fitsWidth(page)], [true, true, 0, true]);
  }

  const seen = await records(page).allInnerTexts();
  await page.getByRole("link", { name: "Older records" }).click();
  await page.getByRole("link", { name: "Back to the newest" }).waitFor();
  await page.waitForLoadState();
  seen.push(...(await records(page).allInnerTexts()));
  const numbers = seen.flatMap((text) => text.match(/(?<=worker-)\d+/) ?? []).map(Number);
  assert.deepEqual(numbers, Array.from({ length: 110 }, (_, index) => 109 - index));
  assert.equal(await page.getByRole("link", { name: "Older records" }).count(), 0);
});

test("the masthead keeps every link in reach beside a long address", async (t) => {
  const { visit } = await setUpCompany(t);
  const page = await visit(`root-${"with.a.long.name.".repeat(4)}too`);
  for (const width of [360, 560, 740, 1280]) {
    await page.setViewportSize({ width, height: 740 });
    const covered = await page.locator(".masthead").evaluate((masthead) => {
      const isWhole = (control) => {
        const { left, right, top, height } = control.getBoundingClientRect();
        return [left + 3, right - 3].every((x) => control.contains(document.elementFromPoint(x, top + height / 2)));
      };
      return [...masthead.querySelectorAll("a, button, #sign-out > span")].filter((control) => !isWhole(control)).map((control) => control.textContent);
    });
    assert.deepEqual([width, covered, await fitsWidth(page)], [width, [], true]);
  }
  assert.equal(await page.getByRole("navigation", { name: "Main" }).getByRole("link").count(), 6);
});

test("the masthead fits any width with nobody signed in", async (t) => {
  const page = await (await setUp(t)).open("/parts");
  for (const width of [320, 360, 545, 740]) {
    await page.setViewportSize({ width, height: 740 });
    assert.ok(await fitsWidth(page), String(width));
  }
});

test("an imported session says so wherever it is shown, and no other does", async (t) => {
  const { server: source } = await setUp(t);
  const settled = await source.append("old", approval({}, { call_id: "a" }));
  await source.append("old", answer(settled, "accept"));
  const waiting = await source.append("old", approval({}, { call_id: "b" }));
  const file = join(source.data, "export.jsonl");
  source.run("export", "--out", file);
  const { server, page, admin } = await administered(t);
  server.run("import", file, "--token", admin);
  server.token = await server.createToken("bot", "agent");
  await server.append("new", approval({}));

  const marks = async (path) => {
    await page.goto(path);
    return /imported by root/i.test(await page.locator("main").innerText());
  };
  const showing = (session) => [`/?root=${session}`, `/sessions?prefix=${session}`, `/sessions/${session}`, `/sessions/${session}?at=1`, `/sessions/${session}/parts/1`];
  for (const path of ["/", "/sessions", "/sessions?tool=pay", `/sessions/old/parts/${waiting}`, ...showing("old")]) assert.ok(await marks(path), path);
  for (const path of showing("new")) assert.ok(!(await marks(path)), path);

  await page.goto("/audit");
  await records(page).filter({ hasText: "root imported the session" }).getByRole("link", { name: "old" }).click();
  await button(page, "Approve").click();
  await shows(chip(page).last(), /Approved by root/);
  await shows(page.locator("#imported"), /Imported by root/);
});

test("an open page shows the mark when an import adds to its session", async (t) => {
  const [{ server: source }, { server, open }] = [await setUp(t), await setUp(t)];
  const file = join(source.data, "export.jsonl");
  await server.append("s", approval({}));
  server.run("export", "--out", file);
  source.run("import", file);
  await source.append("s", answer(1, "accept"));
  const later = join(source.data, "later.jsonl");
  source.run("export", "--out", later);
  const pages = [await open("/sessions/s"), await open("/sessions/s/parts/1")];
  for (const page of pages) assert.ok(await page.locator("#imported").isHidden());
  server.run("import", later);
  for (const page of pages) await shows(page.locator("main"), /Imported by local[^]*Approved by local/);
});
