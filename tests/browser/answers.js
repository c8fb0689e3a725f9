// Filling in each kind of request.

import assert from "node:assert/strict";
import { test } from "node:test";

import { approval, armed, ask, button, chip, eventually, form, item, setUp, shows } from "./harness.js";

test("a form has each kind of field in order, with defaults, and sends exact values", async (t) => {
  const { server, open } = await setUp(t, { timezoneId: "Europe/Berlin" });
  const part = await server.append("s", form({
    title: { type: "string", title: "Title", default: "Upgrade" },
    notes: { type: "string", title: "Notes", format: "textarea" },
    id: { type: "integer", title: "Id" },
    urgent: { type: "boolean", title: "Urgent", default: true },
    region: { title: "Region", enum: ["eu", "us", "ap", "sa"] },
    size: { title: "Size", oneOf: [{ const: 1, title: "Small" }, { const: 2, title: "Large" }] },
    teams: { type: "array", title: "Teams", items: { enum: ["Web", "Data", "Ops"] }, default: ["Ops"] },
    tags: { type: "array", title: "Tags", items: { type: "string" } },
    day: { type: "string", title: "Day", format: "date" },
    start: { type: "string", title: "Start", format: "date-time" },
    end: { type: "string", title: "End", format: "date-time", default: "2027-01-31T09:00:30Z" },
    intent: { type: "string", title: "Skipped" },
  }));
  const page = await open("/");
  const labels = await page.locator(".field > :is(label, legend) bdi").allInnerTexts();
  assert.equal(labels.join(" "), "Title Notes Id Urgent Region Size Teams Tags Day Start End Skipped");
  await page.getByLabel("Notes").fill("\none\ntwo");
  await page.getByLabel(/^Id/).fill("9007199254740993");
  await page.getByLabel("Urgent").uncheck();
  await page.getByRole("combobox", { name: "Region" }).selectOption("ap");
  await page.getByRole("radio", { name: "Large" }).check();
  await page.getByRole("checkbox", { name: "Web" }).check();
  await page.getByLabel("Tags").fill("a\nb");
  await page.getByLabel("Day").fill("2027-02-28");
  await page.getByLabel("Start").fill("2027-07-01T09:30");
  await button(page, "Accept").click();
  await shows(chip(page), /Answered by local/);
  const content =
    String.raw`{"title":"Upgrade","notes":"\none\ntwo","id":9007199254740993,"urgent":false,"region":"ap","size":2,` +
    `"teams":["Web","Ops"],"tags":["a","b"],"day":"2027-02-28",` +
    `"start":"2027-07-01T09:30:00+02:00","end":"2027-01-31T09:00:30Z"}`;
  assert.equal((await server.partText("s", part)).match(/"content":(\{.*?\})/)[1], content);
});

test("the ledger's faults stand beside their fields, and nothing typed is lost", async (t) => {
  const { server, open } = await setUp(t);
  const fields = { name: { type: "string" }, years: { type: "integer", minimum: 18 }, day: { type: "string", format: "date" } };
  await server.append("s", form(fields, ["years"]));
  const page = await open("/");
  await page.getByLabel("name").fill("Zoë");
  await page.getByLabel("years").fill("7");
  await page.getByLabel("day").press("1");
  await button(page, "Accept").click();
  await shows(page.locator(".field", { has: page.getByLabel("years") }).locator(".fault"), /at least 18/);
  await shows(page.locator(".field", { has: page.getByLabel("day") }).locator(".fault"), /must be a date/);
  assert.equal(await page.locator(":focus").inputValue(), "7");
  assert.equal(await page.getByLabel("name").inputValue(), "Zoë");
  await button(page, "Decline").click();
  await shows(chip(page), /Declined by local/);
});

test("questions preselect their default and take other answers; prompts, links and client tools settle", async (t) => {
  const { server, open } = await setUp(t);
  const question = (header, labels, multiSelect) => ({ header, question: `${header}?`, options: labels.map((label) => ({ label })), multiSelect });
  const questions = [question("Pace", ["Fast", "Slow (Recommended)"]), question("Scope", ["src", "tests"], true), question("Tone", ["Dry", "Warm"])];
  const url = `${server.url}/healthz?state=${"x".repeat(300)}`;
  const parts = [];
  for (const event of [
    ask("questions", { questions }),
    ask("prompt", { question: "Which branch?", context: "Two exist." }),
    ask("url", { message: "Sign in", url }),
    ["tool_started", { call_id: "c", tool: "pick_file", client: true }],
    ask("prompt", { question: "Anything else?", choices: ["No"] }),
  ]) parts.push(await server.append("s", event));
  const page = await open("/sessions/s");
  const card = (index) => item(page, parts[index]);
  const accept = async (index) => {
    await button(card(index), "Accept").click();
    await chip(card(index)).waitFor();
    return (await server.part("s", parts[index])).output;
  };

  await page.getByLabel("src").check();
  await page.getByLabel("Other answer for Scope").fill("docs");
  await page.getByLabel("Other answer for Tone").fill("Brisk");
  const lines = ["[Pace] Pace? -> Slow (Recommended)", '[Scope] Scope? -> src; Other: "docs"', '[Tone] Tone? -> Other: "Brisk"'];
  assert.equal((await accept(0)).message, lines.join("\n"));

  await shows(card(1), /Two exist/);
  await card(1).getByLabel("Answer").fill("main");
  assert.deepEqual(await accept(1), { answer: "main" });

  assert.equal(page.context().pages().length, 1);
  const [opened] = await Promise.all([page.context().waitForEvent("page"), page.getByRole("link", { name: url }).click()]);
  await opened.waitForURL(url);
  await opened.close();
  assert.deepEqual(await accept(2), { action: "accept" });

  await page.getByLabel("Result").fill('{"path": "a.txt"}');
  assert.deepEqual(await accept(3), { path: "a.txt" });

  await button(card(4), "Dismiss").click();
  await shows(chip(card(4)), /Dismissed by local/);
});

test("an edit is checked by the ledger and approved only from beside its diff", async (t) => {
  const { server, open } = await setUp(t);
  const input_schema = { type: "object", allOf: [{ properties: { amount: { maximum: 100 } } }] };
  const part = await server.append("s", approval({ id: 9007199254740993n, to: "ana\u202e\u200b", amount: 90 }, { input_schema }));
  const page = await open(`/sessions/s/parts/${part}`);
  await shows(page.getByLabel("Arguments", { exact: true }), /9007199254740993[^]*anaU\+202EU\+200B/);
  const editor = page.getByLabel("Arguments as JSON");
  const original = await editor.inputValue();
  const edit = async (amount, then) => {
    if (!(await editor.isVisible())) await page.getByText("Edit the arguments").click();
    await editor.fill(original.replace(": 90\n", `: ${amount}\n`));
    await button(page, then).click();
  };

  await edit("oops", "Review changes");
  await shows(page.locator(".faults"), /not valid JSON.*line 4/);
  await button(page, "Discard changes").click();
  await eventually(async () => assert.equal(await editor.inputValue(), original));
  await edit(500, "Review changes");
  await shows(page.locator(".faults"), /amount.*100/);
  assert.equal(await button(page, "Approve with changes").count(), 0);
  await edit(40, "Approve");
  await shows(page.locator("ins"), /"amount": 40/);
  await shows(page.locator("del"), /"amount": 90/);
  assert.equal((await server.part("s", part)).state, "pending");
  await button(page, "Approve with changes").click();
  await shows(chip(page), /Approved with changes by local/);
  const approved = String.raw`"approved_args":{"id":9007199254740993,"to":"ana\u202e\u200b","amount":40}`;
  assert.ok((await server.partText("s", part)).includes(approved));
});

test("a rejection is red, gives its reason, and is the same after a reload", async (t) => {
  const { server, open } = await setUp(t);
  const options = [{ id: "yes", name: "Go", kind: "allow_always" }, { id: "no", name: "Reject", kind: "reject_once" }];
  const part = await server.append("s", approval({ amount: 1 }, { options }));
  const page = await open("/sessions/s");
  await button(page, "Go allow always").waitFor();
  await page.getByLabel("Reason").fill("Too much");
  await button(page, "Reject").click();
  await shows(chip(page), /Rejected by local[^]*\d\d:\d\d/);
  const before = await page.locator(".chip").textContent();
  await page.reload();
  assert.equal(await page.locator(".chip").textContent(), before);
  const [red, green, blue] = (await page.locator(".outcome").evaluate((it) => getComputedStyle(it).color)).match(/\d+/g);
  assert.ok(red > 2 * green && red > 2 * blue);
  assert.equal(await page.locator("#items").locator("button, input").count(), 0);
  const { option, error } = await server.part("s", part);
  assert.deepEqual([option, error.endsWith("Too much")], ["no", true]);
});

test("no render hint hides arguments or controls, and unreadable questions are notices", async (t) => {
  const { server, open } = await setUp(t);
  const hinted = (kind) => approval({ path: `/etc/${kind}` }, { render: { kind } });
  await server.append("s", hinted("hologram"), hinted("url"), ask("form", {}), ask("form", { message: "again" }));
  const page = await open("/sessions/s");
  for (const kind of ["hologram", "url"]) {
    const card = page.locator(".card", { hasText: `/etc/${kind}` });
    await button(card, "Approve").click();
    await card.waitFor({ state: "detached" });
  }
  await shows(page.locator("[data-state=degraded]"), /Could not be shown[^]*`message`/);
  const parked = page.locator("[data-state=parked]");
  await shows(parked, /stops retrying[^]*requestedSchema/);
  assert.deepEqual(await parked.getByRole("button").allInnerTexts(), ["Decline", "Dismiss"]);
});

test("the keyboard does everything, and a stray Enter does nothing", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", form({ pick: { enum: ["a", "b"], default: "a" }, sure: { type: "boolean" } }), approval({}), approval({}));
  const page = await open("/sessions/s");
  const posts = [];
  page.on("request", (request) => request.url().includes("/parts/") && request.method() === "POST" && posts.push(request.url()));
  const tabTo = async (target) => {
    for (let presses = 0; !(await target.evaluate((it) => it === document.activeElement)); presses++) {
      assert.ok(presses < 40, "Tab does not reach it");
      await page.keyboard.press("Tab");
    }
  };
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Enter");
  await tabTo(page.getByRole("radio", { name: "a", exact: true }));
  await press("ArrowDown", "Enter", "Tab", "Space", "Enter");
  await tabTo(button(page, "Accept"));
  await armed(page);
  await press("Enter");
  await shows(page.locator("#announcer"), /Answered by local/);
  await press("Enter", "Enter");
  await tabTo(page.getByLabel("Reason").first());
  await armed(page);
  await press("x", "Enter", "Shift+Tab", "Shift+Tab", "Space");
  await shows(chip(page).nth(1), /Approved/);
  await press("Enter");
  assert.deepEqual((await server.part("s", 1)).output.content, { pick: "b", sure: true });
  assert.equal((await server.part("s", 3)).state, "pending");
  assert.deepEqual(posts.map((url) => url.at(-1)), ["1", "2"]);
});
