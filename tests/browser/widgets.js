// Markdown, widgets and progress.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, approval, button, chip, ended, eventually, fitsWidth, item, setUp, shows, started, text } from "./harness.js";

test("an agent's Markdown is drawn as it streams, with no HTML, image or disguised link", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", text("Kept **bold**.\n\n| a | b |\n|---|"));
  const page = await open("/sessions/s");
  const first = await page.locator("[data-text] p").first().elementHandle();
  const rest = "--:|\n| 1 | 2 |\n\n```js\nx < 1\n```\n\n<img src=x> ![cat](https://pics.test/c.png) [bank.test](https://evil.test)";
  await server.append("s", text(rest), approval({ note: "**raw**" }));
  await eventually(async () => assert.deepEqual(await page.locator("[data-text] td").allInnerTexts(), ["1", "2"]));
  await shows(page.locator("[data-text]"), /x < 1[^]*<img src=x> cat \(https:\/\/pics\.test\/c\.png\) bank\.test \(https:\/\/evil\.test\/\)/);
  assert.ok(await page.locator("[data-text] a").evaluateAll((links) => links.length === 2 && links.every((it) => it.href === it.textContent)));
  assert.equal(await page.locator("main img").count(), 0);
  assert.ok(await first.evaluate((it) => it.isConnected), "more text replaced an earlier paragraph");
  await shows(page.locator(".arguments"), /\*\*raw\*\*/);
});

test("each widget is drawn from the call's own arguments, hides none, and fits a phone", async (t) => {
  const { server, open } = await setUp(t, PHONE);
  const wide = [..."abcdefgh"].map((letter) => `col_${letter}`);
  const calls = [
    ["diff", null, { file_path: "m_path", old_string: `${"m_same\n".repeat(20)}m_old`, new_string: `${"m_same\n".repeat(20)}m_new` }],
    ["command", "command", { command: `m_command ${"y".repeat(200)}`, cwd: "m_cwd" }],
    ["table", "table", { columns: ["m_column"], rows: [["m_cell"]] }],
    ["table", "table", { columns: wide, rows: [wide.map((name) => `m_${name}`)] }],
    ["card", "card", { title: "m_title", text: "m_text", fields: { m_name: "m_value" } }],
    ["markdown", "markdown", { text: "[m_hidden]: m_target" }],
    ["config-card", "config-card", { before: { a: { m_cpu: 1, m_kept: "m_both" } }, after: { a: { m_cpu: 2, m_kept: "m_both" } } }],
  ];
  await server.append("s", ...calls.map(([, kind, args]) => approval({ ...args, extra: "m_extra" }, kind && { render: { kind } })));
  const page = await open("/sessions/s");
  for (const [index, [widget, , args]] of calls.entries()) {
    const card = item(page, index + 1);
    assert.equal(await card.locator(".widget").getAttribute("data-widget"), widget);
    const shown = await card.innerText();
    for (const mark of [...JSON.stringify(args).match(/m_[a-z_]+/g), "m_extra"]) assert.ok(shown.includes(mark), `${widget} hides ${mark}`);
  }
  assert.equal((await item(page, 1).innerText()).match(/m_same/g).length, 20);
  assert.ok(await fitsWidth(page));
  assert.ok(await page.locator(".grid").evaluateAll((grids) => grids.every((it) => it.scrollWidth <= it.clientWidth)));
  await button(page, "Apply").tap();
  await shows(chip(page), /Approved/);
});

test("a display waits for nobody, and a running call shows its progress and output", async (t) => {
  const { server, open } = await setUp(t);
  const display = started("d", { tool: "display", args: { columns: ["Region"], rows: [["eu"]] } });
  await server.append("s", ["session_configured", { meta_tools: ["display"] }], display, started("c"));
  const page = await open("/sessions/s");
  await shows(item(page, 2).getByRole("table"), /Region\s+eu/);
  await server.append("s", ["tool_progress", { call_id: "c", done: 1, total: 4, message: "Copying", output: "one\n" }]);
  await shows(chip(page), /Running[^]*1 of 4 · Copying/);
  await chip(page).click();
  await server.append("s", ["tool_progress", { call_id: "c", done: 2, total: 4, output: "two\n" }]);
  await shows(item(page, 3), /Output so far\s+one\ntwo/);
  assert.equal(await page.getByRole("progressbar").evaluate((it) => it.value), 0.5);
  await server.append("s", ended("c", { output: "copied" }));
  await shows(item(page, 3), /Succeeded[^]*Output\s+copied/);
});

test("on a phone no amount breaks across lines, and each stands under its heading", async (t) => {
  const { server, open } = await setUp(t, PHONE);
  const table = { columns: ["recipient", "reference", "amount", "currency"], rows: [["Northwind Traders Limited", "Invoice 2027-000123", 1250000.5, "EUR"]] };
  const config = { before: { limits: { daily_transfer_ceiling: 100000 } }, after: { limits: { daily_transfer_ceiling: 1000000 } } };
  await server.append("s", approval(table, { render: { kind: "table" } }), approval(config, { render: { kind: "config-card" } }));
  const page = await open("/sessions/s");
  assert.deepEqual(await page.locator(".grid .literal").evaluateAll((all) => all.map((it) => it.getClientRects().length)), [1, 1, 1]);
  await shows(page.locator("#items"), /amount\s+1250000\.5[^]*Before\s+100000\s+After\s+1000000/);
});

test("a diff does not claim that a file is new, and marks trailing spaces", async (t) => {
  const { server, open } = await setUp(t);
  const calls = [{ path: "a", content: "" }, { path: "a", content: "b" }, { old: "a\n", new: "a  \n" }];
  await server.append("s", ...calls.map((args) => approval(args, { render: { kind: "diff" } })));
  const page = await open("/sessions/s");
  await shows(item(page, 1).locator(".caption"), /empty; replaces what is there/);
  await shows(item(page, 2).locator(".caption"), /the whole content; replaces what is there/);
  await shows(item(page, 3).locator("ins"), /2 trailing spaces/);
});

test("an edit can set an absent boolean to false, and its review shows the changed line and the widget", async (t) => {
  const { server, open } = await setUp(t);
  const input_schema = { type: "object", properties: { new_string: { type: "string" }, dry_run: { type: "boolean", default: true } } };
  await server.append("s", approval({ old_string: "x", new_string: "a\nb\nc" }, { input_schema }));
  const page = await open("/");
  await page.getByText("Edit the arguments").click();
  await shows(page.locator(".editor"), /Default if not set: yes\s+Not set/);
  await page.locator(".editor select").selectOption("No");
  await page.locator(".editor .field textarea").fill("a\nB\nc");
  await button(page, "Review changes").click();
  await shows(page.locator(".review > .diff del").first(), /^b\\n$/);
  await shows(page.locator(".review .widget"), /x\s+a\s+B\s+c/);
  await button(page, "Approve with changes").click();
  await shows(chip(page), /Approved/);
  assert.deepEqual((await server.part("s", 1)).approved_args, { old_string: "x", new_string: "a\nB\nc", dry_run: false });
});
