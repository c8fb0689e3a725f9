// The session page, its replay, and the list of sessions.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, ask, button, chip, ended, eventually, setUp, shows, started, text } from "./harness.js";

test("a session streams in, and looks the same after a reload", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("a/b", ["turn_started", { text: "Fix it" }], text("Think", { channel: "reasoning" }));
  const page = await open("/sessions?prefix=a/");
  await page.getByRole("link", { name: /a\/b/ }).click();
  const reasoning = await page.locator(".reasoning").elementHandle();
  await server.append("a/b", text("ing", { channel: "reasoning" }), text("On "), ["tool_started", { call_id: "c", tool: "grep" }]);
  await shows(chip(page), /grep[^]*Running/);
  await server.append("a/b", text("it."), ["tool_ended", { call_id: "c", ok: true, duration_ms: 1250 }], ["session_configured", { title: "Bug" }]);
  await page.getByText("Give feedback").click();
  await page.getByLabel("Feedback note").fill("Slow");
  await button(page, "Partly worked").click();
  await shows(page.locator("#items"), /Feedback: Partly worked[^]*Slow/);
  await server.append("a/b", ["turn_started", { text: "Thanks" }], ["session_closed", { reason: "done" }]);
  await shows(page.locator("main"), /Bug[^]*Closed[^]*Turn 1[^]*Fix it[^]*Thinking[^]*On it\.[^]*Succeeded in 1\.2 s[^]*Turn 2[^]*ended: done/);
  assert.ok(await reasoning.evaluate((element) => element.isConnected), "a delta replaced its part");
  const live = await page.locator("main").textContent();
  await page.reload();
  assert.equal(await page.locator("main").textContent(), live);
});

test("the slider replays to any event, with no live buttons, and returns to the present", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", text("one"), text(" two"), approval({ n: 1 }), answer(3, "accept"));
  const page = await open("/sessions/s?at=1");
  const [slider, items] = [page.getByRole("slider", { name: "Replay to event" }), page.locator("#items")];
  assert.equal(await page.locator("[data-text]").innerText(), "one");
  await slider.press("ArrowRight");
  await slider.press("ArrowRight");
  await shows(items, /one two[^]*At this point it was waiting/);
  assert.equal(await items.getByRole("button").count(), 0);
  assert.match(page.url(), /\?at=3$/);

  await server.append("s", text(" three"));
  await shows(page.locator("#moment"), /Event 3 of 5[^]*tool_started/);
  assert.doesNotMatch(await items.innerText(), /three/);
  await page.getByRole("link", { name: "Latest" }).click();
  await shows(items, /one two three[^]*Approved/);
  await server.append("s", text(" four"));
  await eventually(async () => assert.equal(await page.locator("[data-text]").innerText(), "one two three four"));

  await button(page, "Play").click();
  await page.locator("[data-past]").waitFor();
  await button(page, "Play").waitFor();
  assert.equal(await slider.inputValue(), "6");
});

test("a live page is the same as a fresh one after a split line break, a new title and early feedback", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", ["session_configured", {}]);
  const page = await open("/sessions/s");
  await server.append("s", ["feedback", { rating: "worked", note: "Early" }]);
  await shows(page.locator("#items"), /Early/);
  await server.append("s", text("one\r"));
  await shows(page.locator("#items"), /one/);
  await server.append("s", text("\ntwo"));
  await shows(page.locator("#items"), /one\ntwo/);
  await server.append("s", ["session_configured", { title: "Renamed" }]);
  await eventually(async () => assert.equal(await page.title(), "Renamed · Interlog"));
  const live = await page.locator("main").innerText();
  await page.reload();
  assert.equal(await page.locator("main").innerText(), live);
});

test("feedback is offered neither in the past nor in a closed session", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", text("one"), text(" two"));
  const page = await open("/sessions/s");
  const offer = page.getByText("Give feedback");
  await page.keyboard.press("[");
  await offer.waitFor({ state: "detached" });
  await page.keyboard.press("l");
  await offer.waitFor();
  await server.append("s", ["session_closed"]);
  await offer.waitFor({ state: "detached" });
  await page.goto("/sessions/s?at=1");
  assert.equal(await offer.count(), 0);
});

test("subagents stand under their parent, with their state and what waits there", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("root", text("Delegating"));
  const page = await open("/sessions/root");
  await server.append("kid", ["session_configured", { parent: "root", title: "Scout" }], text("Done"), ["session_closed"]);
  await server.append("other", ["session_configured", { parent: "root" }]);
  await server.append("deep", ["session_configured", { parent: "other" }], ask("prompt", { question: "Which door?" }));
  await shows(page.locator("#subagents"), /Scout\s+Closed\s+other\s+Open\s+deep\s+1 waiting\s+Which door\?/);
  await page.getByRole("link", { name: "Subagents" }).click();
  await page.waitForURL(/parent=root/);
  assert.deepEqual(await page.locator(".sessions strong").allInnerTexts(), ["other", "Scout"]);
  await page.goto("/sessions");
  assert.deepEqual(await page.locator(".sessions strong").allInnerTexts(), ["root", "Scout", "other", "deep"]);
});

test("the timeline has a bar for each wait and each run", async (t) => {
  const { server, open } = await setUp(t);
  const calls = [started("a"), ended("a", { duration_ms: 40_000 }), started("b"), ended("b", { ok: false, duration_ms: 10_000 })];
  await server.append("s", ["turn_started"], ...calls, text("Hm"), approval({}));
  const page = await open("/sessions/s");
  await page.getByRole("link", { name: "Timeline" }).click();
  await shows(page.locator(".timeline"), /Succeeded\s+ran 40\.0 s[^]*Failed\s+ran 10\.0 s[^]*pay\s+Waiting\s+waited/);
  const [long, short] = await page.locator(".track rect").evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
  assert.equal(Math.round(long / short), 4);
  await page.getByRole("link", { name: /Failed/ }).click();
  await shows(page.locator(".chosen"), /Failed/);
});
