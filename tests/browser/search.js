// Finding sessions, text and parts, statistics, and links that are slightly wrong.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, answer, approval, button, ended, eventually, fitsWidth, setUp, shows, signIn, started, text, times } from "./harness.js";

async function filled(t) {
  const context = await setUp(t);
  const red = ["session_configured", { title: "Broken tank", labels: { team: "red" } }];
  await context.server.append("support/1", red, approval({}), answer(2, "decline", { message: "Too much" }));
  await context.server.append("other", ["session_configured", { labels: { team: "blue" } }], approval({}), answer(2, "accept"));
  return context;
}

test("search takes what the pages print, in the pages' words, over a range of time", async (t) => {
  const page = await (await filled(t)).open("/sessions");
  const found = () => page.locator(".sessions strong").allInnerTexts();
  for (const typed of ["team: red", "support/1 ", "broken TANK"]) {
    await page.getByRole("searchbox").fill(typed);
    await Promise.all([page.waitForEvent("load"), button(page, "Search").click()]);
    assert.deepEqual(await found(), ["Broken tank"], typed);
  }
  await page.goto("/sessions");
  await Promise.all([page.waitForEvent("load"), page.getByLabel("State").selectOption({ label: "Rejected or declined" })]);
  assert.deepEqual(await found(), ["Broken tank"]);
  for (const [query, count] of [["state=Rejected", 1], ["since=7d", 2], ["until=1d", 0], ["since=2020-01-31&labels=team:+blue", 1]]) {
    await page.goto(`/sessions?${query}`);
    assert.equal((await found()).length, count, query);
  }
  await page.goto("/sessions?since=soon");
  await shows(page.locator("#problem"), /since=soon/);
  assert.equal(await page.getByLabel("Since").inputValue(), "soon");
});

/** The first highlighted text that is on the screen, with nothing over it. */
const highlighted = (page) =>
  page.evaluate(() => {
    const isSeen = (range) => {
      const { left, top, height } = range.getClientRects()[0] ?? {};
      return height > 0 && document.elementFromPoint(left + 1, top + height / 2)?.contains(range.startContainer);
    };
    return [...(CSS.highlights.get("hit") ?? [])].find(isSeen)?.toString();
  });

for (const [name, options] of [["a desktop", {}], ["a phone", PHONE]]) {
  test(`a hit leads to its very words, deep in a long session, on ${name}`, async (t) => {
    const { server, open } = await setUp(t, options);
    const calls = times(300, (n) => [started(`c${n}`), ended(`c${n}`)]).flat();
    const lines = "a line\n\n".repeat(200);
    await server.appendAll("long", [
      ...calls,
      ["turn_started", { text: `${lines}Where is my Parcel?` }],
      text(`${lines}It is Order 88`),
      text(`213.\n\n${lines}`),
      started("deep", { args: { note: lines, ticket: 4711 } }),
      ended("deep", { output: { log: `${lines}Invoice 7` } }),
      ["feedback", { rating: "failed", part: 1, note: "Too Slow" }],
      ...calls,
    ]);
    await server.append("slow", text("Hello"));
    const page = await open("/");
    const places = { Parcel: /user's message/, "Order 88213": /agent's message/, "Invoice 7": /result/, Slow: /feedback/ };
    for (const [phrase, place] of Object.entries(places)) {
      await page.goto("/sessions");
      await page.getByRole("searchbox").fill(phrase.toLowerCase());
      await button(page, "Search").click();
      await shows(page.locator(".excerpt"), place);
      assert.equal(await page.locator(".sessions li").count(), phrase === "Slow" ? 2 : 1);
      assert.deepEqual([await page.locator("mark.hit").innerText(), await fitsWidth(page)], [phrase, true]);
      await page.locator("mark.hit").click();
      await eventually(async () => assert.equal(await highlighted(page), phrase));
    }
    await page.goto("/sessions?text=ticket+4711");
    await page.locator("mark.hit").click();
    await eventually(async () => assert.match(await highlighted(page), /^ticket\W*4711$/));
  });
}

test("the parts page finds what a person approved, a page at a time, and the statistics lead there", async (t) => {
  const { server, open } = await filled(t);
  await server.append("other", ["tool_claimed", { part: 2 }], ended("c", { usage: { cost_usd: 1234.5 } }));
  await server.append("busy", ...times(60, (n) => started(`c${n}`, { agent: "scout" })));
  const page = await open("/");
  const found = page.locator("#parts > li");
  await page.getByRole("link", { name: "Parts" }).click();
  await page.getByRole("link", { name: "Older" }).click();
  await eventually(async () => assert.equal(await found.count(), 12));
  await page.getByLabel("Decided by").fill("local");
  await page.getByLabel("Decision").selectOption("accept");
  await page.waitForURL(/action=accept/);
  await shows(found, /pay[^]*Succeeded[^]*approved by local[^]*1,234\.5 cost_usd/);
  await found.click();
  await shows(page.locator(".chosen"), /1,234\.5 cost_usd/);

  const rows = [["By person", "local", 2], ["By person", "1 rejection", 1], ["By agent", "local", 2], ["By day", /^\d{4}-/, 50], ["Usage", "pay", 2]];
  for (const [table, name, count] of rows) {
    await page.goto("/stats");
    await page.getByRole("group", { name: table }).getByRole("link", { name }).first().click();
    await eventually(async () => assert.equal(await found.count(), count, table));
  }
  await page.goto("/stats");
  await page.getByRole("group", { name: "By label" }).getByRole("link", { name: "team=red" }).click();
  await shows(page.locator(".sessions strong"), /^Broken tank$/);
});

test("statistics take a label, say what their rates are of, and lead to the rejections", async (t) => {
  const page = await (await filled(t)).open("/stats");
  await shows(page.locator(".totals"), /50\.0%\s+1 of 2 decisions/);
  assert.equal(await page.getByRole("img", { name: "Approvals asked" }).locator("rect").count(), 2);
  await page.getByText("Filters").click();
  await page.getByLabel("Label").fill("team: red");
  await button(page, "Filter").click();
  await shows(page.locator(".totals"), /0 of 1 decision/);
  await page.getByRole("link", { name: "Day", exact: true }).click();
  await page.waitForURL(/labels=team.*range=24h/);
  await page.getByRole("link", { name: "1 rejected" }).click();
  await shows(page.locator("#decisions"), /^local rejected pay[^]*Too much[^]*Broken tank$/);
});

test("a slightly wrong link leads to its page, or to a page that says what is wrong", async (t) => {
  const page = await (await filled(t)).open("/");
  const near = {
    "/inbox": "/",
    "/stats/": "/stats",
    "/sessions/support/1": "/sessions/support%2F1",
    "/sessions/support/1/parts/2/": "/sessions/support%2F1/parts/2",
    "/sessions/other/parts/2.": "/sessions/other/parts/2.",
  };
  for (const [typed, meant] of Object.entries(near)) {
    assert.deepEqual([(await page.goto(typed)).status(), new URL(page.url()).pathname], [200, meant]);
  }
  const wrong = {
    "/nowhere/at/all": /no page at/,
    "/sessions/none": /no session "none"/,
    "/sessions/other/parts/two": /“two”, where the number/,
    "/sessions/other?at=x": /at=x: it must be a whole number/,
    "/sessions/%FF": /cannot read/,
    "/?kind=pigeon": /kind=pigeon/,
    "/stats?range=ever": /ever/,
    "/policy?version=new": /cannot read/,
  };
  for (const [typed, told] of Object.entries(wrong)) {
    await page.goto(typed);
    assert.match(await page.locator("#problem").innerText(), told);
  }
});

test("no page names a parent outside a token's prefix", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("secret-parent", text("Hello"));
  await server.append("team/kid", ["session_configured", { parent: "secret-parent" }], approval({}));
  const admin = await server.createToken("root", "admin");
  const made = await server.api("/tokens", admin, "POST", JSON.stringify({ name: "ana", role: "responder", session_prefix: "team/" }));
  const page = await signIn(await open("/"), (await made.json()).token);
  for (const path of ["/", "/sessions", "/sessions/team%2Fkid", "/sessions/team%2Fkid?at=1", "/sessions/team%2Fkid/parts/2"]) {
    await page.goto(path);
    assert.match(await page.content(), /team\/kid/);
    assert.doesNotMatch(await page.content(), /secret-parent/, path);
  }
});
