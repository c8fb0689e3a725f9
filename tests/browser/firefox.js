// The main path in Firefox: hear of a request, answer it, and look back at the session.
// Playwright needs a Firefox of its own. Puppeteer drives Debian's, through WebDriver BiDi.

import assert from "node:assert/strict";
import { test } from "node:test";

import puppeteer from "puppeteer-core";

import { Server, approval, ended, eventually, findProgram, form, text } from "./harness.js";

const START_MS = 120_000;

test("in Firefox, a person signs in, edits and approves a call, fills in a form, and replays the session", async (t) => {
  const server = await new Server().start();
  t.after(() => server.remove());
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: findProgram("firefox-esr"), timeout: START_MS, defaultViewport: { width: 1280, height: 720 } });
  t.after(() => browser.close());
  const [page, faults] = [await browser.newPage(), []];
  page.on("pageerror", (fault) => faults.push(fault.message));
  const shows = (selector, pattern) => eventually(async () => assert.match(await page.$eval(selector, (it) => it.innerText), pattern));
  const press = async (selector) => {
    await eventually(async () => assert.equal(await page.$(".arming"), null));
    await page.locator(selector).click();
  };

  server.token = await server.createToken("bot", "agent");
  const token = await server.createToken("ana", "responder");
  await page.goto(server.url);
  await page.type("#token", `${token}\n`);
  await shows("main", /Nothing is waiting/);
  const input_schema = { type: "object", properties: { amount: { type: "number" } } };
  await server.append("s", ["turn_started", { text: "Refund it" }], text("It was **broken**."), approval({ amount: 9 }, { input_schema }));
  await shows(".card", /Refund it[^]*It was broken[^]*amount\s+9/);
  await press(".editor > summary");
  await page.locator("[name=f0]").fill("40");
  await press("[value=review]");
  await shows(".review", /"amount": 40/);
  await press("[value=accept]");
  await shows(".chip > summary", /Approved with changes by ana/);
  assert.ok(await (await page.$(".chip > summary")).isIntersectingViewport({ threshold: 1 }));
  assert.deepEqual((await server.part("s", 3)).approved_args, { amount: 40 });

  const when = "2027-01-31T09:00:30.5Z";
  const details = form({ mail: { type: "string", format: "email" }, when: { type: "string", format: "date-time", default: when } });
  const part = await server.append("s", ["tool_claimed", { part: 3, args: { amount: 40 } }], ended("c"), details);
  await shows("#rows", /Succeeded[^]*Details\?/);
  await press("#rows > :last-child a");
  await shows("#items > :first-child", /Details\?/);
  await page.type("[name=f0]", "info@büro.example");
  await press("[value=accept]");
  await shows(".chip > summary", /Answered by ana/);
  assert.deepEqual((await server.part("s", part)).output.content, { mail: "info@büro.example", when });

  await page.goto(`${server.url}/sessions/s?at=2`);
  await page.keyboard.press("]");
  await shows('[data-part="3"]', /At this point it was waiting/);
  await press("#now");
  await shows('[data-part="3"]', /Succeeded/);
  await server.append("s", text(" Done."));
  await shows('[data-part="2"]', /broken\. Done\./);
  assert.deepEqual(faults, []);
});
