// The session page, its replay, and the list of sessions.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, button, chip, eventually, setUp, shows, text } from "./harness.js";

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

test("a long session shows its end, and the way back to the rest", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", ...Array.from({ length: 400 }, (_, n) => text(`line ${n + 1}`, { message_id: `m${n}` })));
  const page = await open("/sessions/s");
  const lines = () => page.locator("[data-text]").allTextContents();
  const end = await lines();
  await page.getByRole("link", { name: /Go back to event/ }).click();
  await page.waitForURL(/at=/);
  assert.deepEqual([...(await lines()), ...end], Array.from({ length: 400 }, (_, n) => `line ${n + 1}`));
  assert.equal((await page.goto("/sessions/none")).status(), 404);
  await shows(page.locator("main"), /There is no session "none"/);
});
