// With a finger: what is on the screen some seconds after an answer, and what is under the finger.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { PHONE, answer, approval, button, chip, comesOnScreen, deafen, ended, eventually, form, isOnScreen, item, openRow, rows, setUp, shows, text, times } from "./harness.js";

/** Longer than any pause after which a page might tidy itself up. */
const LATER_MS = 3000;

const call = (tool, args = { path: "a" }) => approval(args, { tool, call_id: tool });
const longForm = form(Object.fromEntries(times(30, (n) => [`field${n}`, { type: "string", default: `value ${n}` }])));

/** Taps a button, and returns where. */
async function tap(target) {
  await target.tap({ trial: true });
  const { x, y, width, height } = await target.boundingBox();
  const point = [x + width / 2, y + height / 2];
  await target.page().touchscreen.tap(...point);
  return point;
}

const buttonAt = (page, point) => page.evaluate(([x, y]) => document.elementFromPoint(x, y).closest("button")?.textContent ?? null, point);

for (const path of ["/", "/sessions/s"]) {
  test(`at ${path}, no other call's button comes under the finger after an answer`, async (t) => {
    const { server, open } = await setUp(t, PHONE);
    await server.append("s", call("read_file"), call("drop_database"), call("third"));
    const page = await open(path);
    if (path === "/") await openRow(page, "read_file");
    const point = await tap(button(item(page, 1), "Approve"));
    await shows(chip(page), /Approved/);
    assert.equal(await buttonAt(page, point), null);
    await server.append("s", ["tool_claimed", { part: 1 }], ended("read_file"), text("Next."), call("fourth"));
    await shows(chip(page), /Succeeded/);
    await sleep(LATER_MS);
    assert.ok(await isOnScreen(chip(page)));
    assert.equal(await buttonAt(page, point), null);
  });
}

test("at the end of a session, the page does not scroll a new request under the finger", async (t) => {
  const { server, open } = await setUp(t, PHONE);
  await server.append("s", text("line\n".repeat(60)), call("read_file"));
  const page = await open("/sessions/s");
  await page.evaluate(() => scrollTo(0, 1e6));
  const point = await tap(button(page, "Approve"));
  await shows(chip(page), /Approved/);
  await server.append("s", call("drop_database"));
  await button(page, "Approve").waitFor();
  await sleep(LATER_MS);
  assert.equal(await buttonAt(page, point), null);
  assert.ok(await isOnScreen(chip(page)));
});

test("a press on a button that has reached another's place sends nothing", async (t) => {
  const { server, open } = await setUp(t, PHONE);
  await server.append("s", approval({}));
  const page = await open("/sessions/s/parts/1");
  // No page does this, so the test has to.
  await page.evaluate(async () => {
    const { steadily } = await import(new URL("still.js", document.querySelector("script").src));
    steadily(() => (document.querySelector(".decide .primary").style.order = 1));
  });
  await tap(button(page, "Reject"));
  await shows(page.locator(".faults"), /nothing was sent/);
  assert.equal((await server.part("s", 1)).state, "pending");
  await tap(button(page, "Reject"));
  await shows(chip(page), /Rejected/);
});

for (const path of ["/?open=s/1", "/sessions/s", "/sessions/s/parts/1"]) {
  test(`at ${path}, the result of a long form is on the screen`, async (t) => {
    const { server, open } = await setUp(t, PHONE);
    await server.append("s", longForm, call("drop_database"));
    const page = await open(path);
    const point = await tap(button(page, "Accept"));
    await shows(chip(page), /Answered/);
    await sleep(LATER_MS);
    assert.ok(await isOnScreen(chip(page)));
    assert.equal(await buttonAt(page, point), null);
  });
}

for (const hears of [true, false]) {
  test(`on a tall card, the loser of a race who ${hears ? "is still typing" : "presses too late"} sees who won, and keeps their reason`, async (t) => {
    const { server, open } = await setUp(t, PHONE);
    await server.append("s", call("write", { text: "line\n".repeat(150) }), call("other"));
    const page = await open("/sessions/s");
    if (!hears) await deafen(page);
    await page.getByLabel("Reason").first().fill("Wrong file");
    await server.append("s", answer(1, "accept"));
    if (!hears) await tap(button(item(page, 1), "Reject"));
    await shows(item(page, 1), hears ? /Wrong file[^]*Approved by local/ : /not recorded[^]*Wrong file[^]*Approved by local/);
    await sleep(LATER_MS);
    for (const told of [page.locator(".kept"), chip(page)]) assert.ok(await isOnScreen(told));
  });
}

test("a phone shows the list or the item, and rows keep their places", async (t) => {
  const { server, open } = await setUp(t, PHONE);
  await server.append("s", ...times(20, (n) => call(`tool_${n}_`)));
  const page = await open("/");
  assert.ok(await page.locator(".pane").isHidden());
  const places = () => rows(page).evaluateAll((all) => all.slice(0, 20).map((row) => row.getBoundingClientRect().top));
  const before = await places();
  await server.append("s", answer(1, "decline"), call("late"));
  await shows(page.locator("#rows"), /Rejected[^]*late/);
  assert.deepEqual(await places(), before);

  await openRow(page, "tool_15_");
  assert.ok(await page.locator("#rows").isHidden());
  await comesOnScreen(page.locator(".card h2"));
  await button(page, "Approve").tap();
  await shows(chip(page), /Approved/);
  await button(page, "Next").tap();
  await eventually(async () => assert.equal(await page.locator(".card h2").innerText(), "tool_16_"));
  await page.getByRole("link", { name: "‹ Inbox" }).tap();
  await comesOnScreen(rows(page).nth(16));
  await page.goBack();
  await eventually(async () => assert.ok(await button(page, "Approve").isVisible()));
});
