// Sessions that do not fit on one page.

import assert from "node:assert/strict";
import { test } from "node:test";

import { approval, button, chip, comesOnScreen, ended, isOnScreen, item, setUp, shows, started, text, times } from "./harness.js";

const filler = (count, name = "line") => times(count, (n) => text(`${name} ${n}`, { message_id: `${name}${n}` }));
const link = (page, name) => page.getByRole("link", { name });

/** What a page has of its own, without what it repeats from earlier pages. */
const ownItems = (page) =>
  page.locator("#items > li").evaluateAll((all) => {
    const first = document.getElementById("still-open") ? all.findIndex((it, index) => index > 0 && it.matches(".turn")) : 0;
    const name = (it) => [it.dataset.part ?? it.id.replace(/^p\w+-/, "meta "), it.dataset.state].join(" ").trim();
    return all.slice(first).filter((it) => !("continued" in it.dataset)).map(name);
  });

// Each turn has five items, so five shifts put every kind of item on every edge.
test("pages hold every item once and as it is now, whatever falls on an edge", async (t) => {
  const { server, open } = await setUp(t);
  const [events, wanted] = [[], []];
  const add = (event, name) => wanted.push(name(events.push(event)));
  for (let turn = 1; turn <= 90; turn++) {
    add(["turn_started", { text: `Turn ${turn}` }], () => `turn-${turn}`);
    add(started(`slow${turn}`), (seq) => `${seq} failed`);
    add(text("a", { message_id: `m${turn}` }), String);
    add(["feedback", { rating: "worked" }], (seq) => `meta ${seq}`);
    add(started(`quick${turn}`), (seq) => `${seq} succeeded`);
    events.push(ended(`quick${turn}`), text("b", { message_id: `m${turn}` }), ended(`slow${turn}`, { ok: false }));
  }
  await server.appendAll("s", events);
  const page = await open("/sessions/s");
  const walk = async (start, side) => {
    const pages = [];
    for (let address = start; address; address = await page.evaluate((side) => document.querySelector(`${side} a:not(.quiet)`)?.href, side)) {
      await page.goto(address);
      pages.push(await ownItems(page));
    }
    assert.equal(pages.length, 3);
    return pages;
  };
  for (const [shift, from] of ["0-0", "1-2", "1-3", "1-4", "1-5"].entries()) {
    assert.deepEqual((await walk("/sessions/s", "#earlier")).reverse().flat(), wanted);
    assert.deepEqual((await walk(`/sessions/s?from=${from}`, "#later")).flat(), wanted.slice(shift));
    wanted.push(String(await server.append("s", text("more", { message_id: `extra${shift}` }))));
  }
});

test("what began long ago and still goes on is on the last page, live and after a reload", async (t) => {
  const { server, open } = await setUp(t);
  await server.appendAll("s", [["turn_started"], approval({}), text("Still "), started("slow"), ...filler(2000)]);
  const page = await open("/sessions/s");
  await server.append("s", text("streaming"));
  await shows(item(page, 3), /Still streaming/);
  await server.append("s", ended("slow", { ok: false, error: "Gave up" }));
  await shows(item(page, 4), /Failed/);
  await page.reload();
  await shows(page.locator("#items"), /still going on[^]*Approve[^]*Still streaming[^]*Failed[^]*line 1999/);
  await button(page, "Approve").click();
  await shows(chip(item(page, 2)), /Approved/);
  await link(page, "The start").click();
  await page.waitForURL(/from=/);
  await shows(item(page, 4), /Failed/);
});

test("links, keys, the outline and the filter find a part on any page", async (t) => {
  const { server, open } = await setUp(t);
  const failure = (id) => [started(id, { args: { file: id } }), ended(id, { ok: false })];
  await server.appendAll("s", [["turn_started", { text: "First" }], ...filler(99, "a"), ...failure("needle"), ...filler(400, "b")]);
  await server.appendAll("s", [["turn_started", { text: "Second" }], ...filler(300, "c"), ...failure("late"), approval({})]);
  const page = await open("/sessions/s");
  await shows(page.locator("#counts"), /2 failed\s+1 waiting/);
  for (const part of [101, 804, 806, 101]) {
    await page.keyboard.press("n");
    await page.locator(`.chosen[data-part="${part}"]`).waitFor();
    await comesOnScreen(item(page, part));
  }
  await page.locator("#turns").getByRole("link", { name: /Second/ }).click();
  await comesOnScreen(page.locator("#turn-2"));
  await page.getByRole("searchbox").fill("needle failed");
  await page.keyboard.press("Enter");
  await page.waitForURL(/search=/);
  assert.deepEqual(await ownItems(page), ["turn-1", "101 failed"]);

  await page.goto("/sessions/s/parts/50");
  const id = await item(page, 50).getAttribute("id");
  await link(page, "See it in its session").click();
  await comesOnScreen(page.locator(".chosen"));
  await link(item(page, 60), "Replay to here").click();
  await shows(page.locator("#moment"), /Event 60 of/);
  await comesOnScreen(item(page, 60));
  await comesOnScreen((await open(`/sessions/s#${id}`)).locator('.chosen[data-part="50"]'));
});

test("the replay brings its event into view, and agrees with the slider after an outage", async (t) => {
  const { server, open } = await setUp(t);
  await server.appendAll("s", [started("slow"), ...filler(600), ended("slow"), ...filler(10, "last")]);
  const page = await open("/sessions/s");
  const slider = page.locator("#at");
  for (const [seq, part] of [[150, 150], [602, 1], [450, 450]]) {
    await slider.fill(String(seq));
    await shows(page.locator("#moment"), new RegExp(`Event ${seq} of`));
    assert.ok(await isOnScreen(item(page, part)));
  }
  await server.stop();
  await slider.fill("20");
  await shows(page.locator("#banner"), /Connection lost/);
  await server.start();
  await shows(page.locator("#moment"), /Event 20 of/);
  assert.deepEqual([await slider.inputValue(), await page.locator("#items > li").last().getAttribute("data-part")], ["20", "20"]);
});

test("catching up on 2,000 events costs one page, and leaves a reader where they are", async (t) => {
  const { server, open } = await setUp(t);
  await server.appendAll("s", filler(150, "old"));
  const [follower, reader] = [await open("/sessions/s"), await open("/sessions/s")];
  await follower.evaluate(() => scrollTo(0, 1e6));
  await item(reader, 70).scrollIntoViewIfNeeded();
  const { y } = await item(reader, 70).boundingBox();
  await server.appendAll("s", filler(2000));
  await comesOnScreen(item(follower, 2150));
  assert.ok((await follower.locator("#items > li").count()) <= 201);
  await link(reader, /^Later/).waitFor();
  assert.equal((await item(reader, 70).boundingBox()).y, y);
});

test("a long session opens at its request or else its end, and the outline follows the reader", async (t) => {
  const { server, open } = await setUp(t);
  await server.appendAll("s", times(200, (n) => [["turn_started", { text: `Turn ${n + 1}` }], ...filler(1, `t${n}`)]).flat());
  const page = await open("/sessions/s");
  const current = page.locator("#turns [aria-current]");
  await comesOnScreen(page.locator("#items > li").last());
  await shows(current, /Turn (19\d|200)/);
  await comesOnScreen(current);
  await page.locator("#turn-150").evaluate((it) => it.scrollIntoView());
  await shows(current, /Turn 150/);
  await comesOnScreen(current);

  await server.append("s", approval({}), ...filler(60));
  await comesOnScreen(button(await open("/sessions/s"), "Approve"));
});
