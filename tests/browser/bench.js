// How long the pages take to be usable at size, in Chromium. `cargo xtask bench pages` runs it.

import { cpus } from "node:os";

import { Server, approval, ended, launchBrowser, started, text, times } from "./harness.js";

const RUNS = 5;

const server = await new Server().start();
const browser = await launchBrowser();

/** The time by the page's own clock at which `selector` has matched and been painted. */
const painted = (page, selector) =>
  page.evaluate(async (selector) => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector(selector)) await frame();
    await frame();
    await frame();
    return performance.now();
  }, selector);

/** Each run has a new profile, and so nothing in its cache. */
async function measure(name, run) {
  const millis = [];
  for (let n = 0; n < RUNS; n++) {
    const context = await browser.newContext({ baseURL: server.url });
    millis.push(Math.round(await run(await context.newPage(), n)));
    await context.close();
  }
  millis.sort((a, b) => a - b);
  console.log(`| ${name} | ${millis[Math.floor(RUNS / 2)]} ms | ${millis.at(-1)} ms |`);
}

/** `selector` matches once the script has run. */
const load = (path, selector) => async (page) => {
  await page.goto(path, { waitUntil: "commit" });
  return painted(page, selector);
};

/** Ten events: a turn with streamed text and three calls. */
const turn = (n) => [
  ["turn_started", { text: `Request ${n}` }],
  ...["Let me ", "**look** ", "at that."].map((delta) => text(delta, { message_id: `m${n}` })),
  ...times(3, (call) => [started(`${n}-${call}`, { args: { path: `src/${n}.rs` } }), ended(`${n}-${call}`, { output: "x".repeat(200) })]).flat(),
];

async function catchUp(page, run) {
  const session = `catch-up-${run}`;
  await server.append(session, text("Hello"));
  // The page hears nothing until all of it has happened.
  const held = new Promise((resolve) => page.route(/\/ui\/live/, resolve, { times: 1 }));
  await page.goto(`/sessions/${session}`);
  await server.appendAll(session, times(200, turn).flat());
  const [route, start] = [await held, await page.evaluate(() => performance.now())];
  await route.continue();
  return (await painted(page, '#moment[data-at="2001"]')) - start;
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Chromium ${browser.version()}, ${RUNS} runs\n\n| page | median | slowest |\n|---|--:|--:|`);
  await measure("A session catches up on 2,000 events", catchUp);
  await server.appendAll("long", times(10_000, turn).flat());
  await measure("A session of 100,000 events loads", load("/sessions/long", "#outline[open]"));

  const waiting = (n) => times(10, (call) => approval({ order: n, amount: call }, { call_id: `c${call}`, tool: `tool_${call}`, expires_in_ms: 86_400_000 - n }));
  for (let n = 0; n < 1000; n++) await server.append(`order-${n}`, ["session_configured", { title: `Order ${n}` }], ["turn_started", { text: "Refund it" }], ...waiting(n));
  const ready = "#rows [aria-current]";
  await measure("The inbox loads, with 10,000 waiting in 1,000 sessions", load("/", ready));
  await measure("The same, by deadline", load("/?order=deadline", ready));
  await measure("The same, searched", load("/?search=tool_7+order+99", ready));
  await measure("A row opens", async (page) => {
    await load("/", ready)(page);
    const start = await page.evaluate(() => (document.querySelector("#rows > :nth-child(5) a").click(), performance.now()));
    return (await painted(page, "#rows > :nth-child(5) [aria-current]")) - start;
  });
} finally {
  await browser.close();
  await server.remove();
}
