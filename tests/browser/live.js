// What happens while a page is open.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";

import { answer, approval, ask, button, chip, deafen, eventually, form, setUp, shows, signIn, text } from "./harness.js";

test("the inbox shows what waits in every session as it comes, a page at a time", async (t) => {
  const { server, open } = await setUp(t);
  const page = await open("/");
  await shows(page.locator("main"), /Nothing is waiting/);
  const name = "team/α β?#%2F";
  await server.append(name, ["session_configured", { parent: "root" }], approval({}, { agent: "scout", expires_in_ms: 3_600_000 }));
  await shows(page.locator(".card"), /Expires in \d+ min[^]*(just now|ago)[^]*Asked by local\nsays it is scout[^]*team\/α β\?#%2F[^]*subagent of root/);
  await eventually(async () => assert.equal(await page.title(), "(1) Inbox · Interlog"));

  await server.append("many", ...Array.from({ length: 25 }, (_, n) => ask("prompt", { question: `Number ${n}?` })));
  await shows(page.locator("#count"), /25\+ waiting/);
  const next = await open(await page.getByRole("link", { name: "Newer requests" }).getAttribute("href"));
  assert.deepEqual(await next.locator(".card h2").allInnerTexts(), ["Number 24?"]);
  await next.goto("/?root=root");
  await next.getByTitle("Link to this request").click();
  await button(next, "Approve").click();
  await shows(chip(page), /Approved by local/);
  await shows(page.locator(".card").last(), /Number 24/);

  await server.call("DELETE", "many", "");
  await shows(page.locator("main"), /erased[^]*Nothing is waiting/);
});

test("a draft survives an update of its own card and a reload, and goes once it is sent", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", form({ name: { type: "string" }, ok: { type: "boolean", default: true }, when: { type: "string", format: "date-time" } }));
  const part = await server.append("s", approval({ n: 1 }));
  const page = await open("/sessions/s");
  await page.getByLabel("name").fill("Zoë");
  await page.getByLabel("ok").uncheck();
  await page.getByLabel("when").fill("2027-07-01T09:30");
  await page.getByText("Edit the arguments").click();
  await page.getByLabel("Arguments as JSON").fill('{"n": 2');
  await server.append("s", ["render_hint", { part, render: { kind: "chart" } }]);
  await page.getByText("No widget for").waitFor();
  await page.keyboard.type("}");
  await page.reload();
  const values = await Promise.all(["name", "when", "Arguments as JSON"].map((label) => page.getByLabel(label).inputValue()));
  assert.deepEqual(values, ["Zoë", "2027-07-01T09:30", '{"n": 2}']);
  assert.equal(await page.getByLabel("ok").isChecked(), false);
  await button(page, "Accept").click();
  await chip(page).waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /Zoë/);
});

test("no card moves under the pointer", async (t) => {
  const { server, open } = await setUp(t, { viewport: { width: 900, height: 1200 } });
  await server.append("s", text("Hello"), approval({ n: 1 }), approval({ n: 2 }), approval({ n: 3 }));
  const page = await open("/sessions/s");
  const approve = (n) => button(page.locator("#items > [data-state]").nth(n - 1), "Approve");
  const place = async (n) => (await approve(n).boundingBox()).y;
  await approve(2).hover();
  const before = [await place(2), await place(3)];
  await server.append("s", answer(2, "decline"), text("\nmore".repeat(8)), approval({ n: 4 }));
  await approve(4).waitFor();
  assert.ok(Math.abs((await place(2)) - before[0]) <= 1);
  await page.mouse.down();
  await page.mouse.up();
  await shows(chip(page).nth(1), /Approved/);
  assert.ok(Math.abs((await place(3)) - before[1]) <= 1);
  await page.mouse.move(1, 600);
  await eventually(async () => assert.equal(await page.locator(".held").count(), 0));
});

test("the loser of a race sees who answered, and a winner's retry still wins", async (t) => {
  const { server, open, person } = await setUp(t);
  const part = await server.append("s", approval({ n: 1 }));
  const tokens = [await server.createToken("ana", "responder"), await server.createToken("bo", "responder")];
  const [ana, bo] = [await signIn(await open("/"), tokens[0]), await signIn(await (await person())("/"), tokens[1])];
  await Promise.all([ana, bo].map(deafen));

  const loseReply = async (route) => {
    await route.fetch({ headers: { ...(await route.request().allHeaders()), origin: server.url } });
    await route.abort();
  };
  await ana.route(/\/parts\//, loseReply, { times: 1 });
  await button(ana, "Approve").click();
  await shows(ana.locator(".faults"), /safe to send it again/);
  await button(bo, "Reject").click();
  await shows(bo.locator("#items"), /not recorded\. ana answered first[^]*Approved by ana/);
  await button(ana, "Approve").dblclick();
  await shows(chip(ana), /Approved by ana/);
  assert.equal(await ana.locator(".too-late").count(), 0);
  server.token = tokens[0];
  assert.equal((await server.part("s", part)).approved_by, "ana");
});

test("pages say that the server is gone, and catch up when it is back", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", text("one "), ask("prompt", { question: "Name?" }));
  const pages = [await open("/"), await open("/sessions/s")];
  await pages[0].getByLabel("Answer").fill("kept");
  for (const [signal, word] of [["SIGKILL", "two"], ["SIGTERM", "three"]]) {
    await server.stop(signal);
    for (const page of pages) await shows(page.locator("#banner"), /Connection lost/);
    await server.start();
    await server.append("s", text(`${word} `), approval({ word }));
    for (const page of pages) await shows(page.locator(".card").last(), new RegExp(word));
    for (const page of pages) await shows(page.locator("#banner"), /^$/);
  }
  assert.equal(await pages[1].locator("[data-text]").innerText(), "one two three ");
  await button(pages[0], "Accept").click();
  await shows(chip(pages[1]), /Answered by local[^]*kept/);
});

test("more tabs than a browser has connections all stay live, and leave room for a click", async (t) => {
  const { server, open } = await setUp(t);
  const [pages, holds] = [[], new Map()];
  const first = await open("/");
  first.context().on("request", (request) => {
    if (request.url().includes("/ui/live")) holds.set(request.frame(), request.postData().includes("hold=true"));
  });
  for (pages.push(first); pages.length < 7; ) pages.push(await open("/"));
  await server.append("s", approval({}));
  await button(first, "Approve").click();
  for (const page of pages) await shows(page.locator("main"), /Nothing is waiting/);
  await server.append("s", approval({ second: true }));
  for (const page of pages) await shows(page.locator(".card"), /second/);
  await eventually(() => assert.equal([...holds.values()].filter(Boolean).length, 3));
});

test("after a restore, open pages start afresh", async (t) => {
  const { server, open } = await setUp(t);
  const backup = `${server.data}.backup`;
  t.after(() => rmSync(backup));
  await server.append("s", approval({ amount: 40 }));
  server.run("backup", backup);
  await server.append("s", text("never happened"));
  const [session, inbox] = [await open("/sessions/s"), await open("/")];
  await shows(session.locator("main"), /never happened/);

  await server.stop();
  rmSync(server.data, { recursive: true });
  server.run("restore", backup);
  await server.start();
  await server.append("s", text("happened instead"));
  await session.bringToFront();
  await shows(session.locator("main"), /may have been answered and run[^]*happened instead/);
  assert.doesNotMatch(await session.locator("main").innerText(), /never happened/);
  await shows(inbox.locator(".card"), /may have been answered and run/);
});

test("an EventSource stops by itself at the end of a closed session", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", text("all"), ["session_closed"]);
  const page = await open("/sessions");
  const watch = () =>
    new Promise((resolve) => {
      const [source, kinds] = [new EventSource("/v1/sessions/s/watch?with_epoch=true"), []];
      source.onmessage = ({ data }) => kinds.push(...Object.keys(JSON.parse(data)));
      source.onerror = () => source.readyState === EventSource.CLOSED && resolve(kinds);
    });
  assert.deepEqual(await page.evaluate(watch), ["snapshot", "caught_up", "end"]);
});
