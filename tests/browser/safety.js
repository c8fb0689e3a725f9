// Sign-in, forged posts, and text that must stay text.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, ask, button, chip, eventually, otherSite, setUp, shows, signIn, text } from "./harness.js";

test("markup in every text field is text, live and after a reload, and fits a phone", async (t) => {
  const { server, open } = await setUp(t, { viewport: { width: 360, height: 700 } });
  const used = [];
  const m = (name) => used[used.push(`"'></textarea></title><x-x>${name}&amp;${"W".repeat(50)}`) - 1];
  // Markdown reads a character reference.
  const md = (name) => used[used.push(`"'></textarea></title><x-x>${name}${"W".repeat(50)}`) - 1];
  const session = m("session");
  await server.append(session, ["session_configured", { title: m("title"), parent: m("parent"), mode: m("mode"), labels: { [m("label")]: m("value") } }]);
  const pages = [await open("/"), await open(`/sessions/${encodeURIComponent(session)}`)];
  const properties = {
    [m("name")]: { type: "string", description: m("description"), default: m("default") },
    long: { type: "string", title: m("field"), format: "textarea", default: m("textarea") },
    few: { oneOf: [{ const: "a", title: m("card") }] },
    many: { enum: [m("dropdown"), "b", "c", "d"] },
  };
  const question = { header: "<x-x>", question: m("question"), options: [{ label: m("option"), description: m("meaning") }, { label: "b" }] };
  await server.append(
    session,
    ["turn_started", { text: m("turn") }],
    text(md("text"), { agent: m("agent") }),
    text(md("delta")),
    text(md("reasoning"), { channel: "reasoning" }),
    ask("form", { message: m("message"), requestedSchema: { properties } }),
    ask("questions", { questions: [question] }, { tool: "ask" }),
    ask("prompt", { question: m("prompt"), context: md("context"), choices: [m("choice")] }),
    ask("url", { message: m("link"), url: `${server.url}/"><x-x>` }),
    ask("form", { [m("degraded")]: 1 }),
    ask("url", { url: m("parked") }),
    approval({ [m("key")]: m("argument") }, { tool: m("tool"), render: { kind: "k", note: m("render") }, attributes: { [m("attribute")]: m("its value") }, options: [{ id: "a", name: m("button"), kind: "allow_once" }] }),
    ["tool_started", { call_id: "t", tool: "t", via: m("via") }],
    ["tool_ended", { call_id: "t", ok: false, output: m("output"), error: m("error") }],
    ["feedback", { rating: "failed", note: m("note") }],
    ["tool_requested", { name: "<x-x>", description: m("wish"), example_call: m("example") }],
  );
  const settled = await server.append(session, ask("prompt", { question: "Last?" }));
  await server.append(session, answer(settled, "accept", { content: { answer: m("answer") }, message: m("reason") }));
  await shows(pages[0].locator("#rows"), /<x-x>tool/);
  await pages[1].locator("[data-state=submitted]").waitFor();

  const inspect = async (page) => {
    const found = await page.evaluate(() => ({
      elements: document.querySelectorAll("x-x").length,
      overflow: document.documentElement.scrollWidth > innerWidth,
      text: [document.body.textContent, ...[...document.querySelectorAll("input")].map((input) => input.value)].join(),
    }));
    assert.deepEqual([page.url(), found.elements, found.overflow], [page.url(), 0, false]);
    return used.filter((markup) => !found.text.includes(markup));
  };
  await inspect(pages[0]);
  assert.deepEqual(await inspect(pages[1]), []);
  await pages[1].reload();
  assert.deepEqual(await inspect(pages[1]), []);
  const name = encodeURIComponent(session);
  const more = ["/inbox/history", "/stats", "/parts", "/sessions?search=%3C", `/parts?tool=${name}&decided_by=${name}`, `/sessions/${name}?view=timeline`, `/?open=${name}/12`, `/inbox/review?item=${name}/12`, `/?search=${name}&tool=${name}`];
  for (const path of [...more, "/", "/sessions", `/sessions?prefix=${encodeURIComponent(session)}`, `/sessions/${encodeURIComponent(`${session}!`)}`]) {
    await pages[0].goto(path);
    await inspect(pages[0]);
  }
});

test("the policy stops inline script, markup from strings and other origins", async (t) => {
  const { server, open, faults } = await setUp(t);
  const port = await otherSite(t, "");
  const page = await open("/");
  const refusals = await page.evaluate(async (port) => {
    const attempts = [
      () => (document.body.innerHTML = "<b>"),
      () => (document.createElement("script").text = "1"),
      () => fetch(`http://127.0.0.1:${port}/`, { mode: "no-cors" }),
    ];
    return (await Promise.allSettled(attempts.map(async (attempt) => attempt()))).map(({ status }) => status);
  }, port);
  assert.deepEqual(refusals, ["rejected", "rejected", "rejected"]);
  const policy = (await fetch(server.url)).headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  await page.close();
  faults.length = 0;
});

test("sign-in returns to the page asked for, and a revoked token ends the live page", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("a/b", approval({}));
  server.token = await server.createToken("bot", "agent");
  const token = await server.createToken("ana", "responder");
  const page = await open("/sessions/a%2Fb?at=1");
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await shows(page.locator("#token-fault"), /not one of this ledger's/);
  await signIn(page, token);
  assert.equal(page.url(), `${server.url}/sessions/a%2Fb?at=1`);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Strict"]);
  assert.equal((await page.goto("/v1/pending")).status(), 401);
  await page.goto(`/sign-in?next=${encodeURIComponent(`//${new URL(server.url).host}/healthz`)}`);
  assert.equal(page.url(), `${server.url}/`);

  await page.evaluate(() => {
    const note = () => document.body.textContent.includes("secret") && sessionStorage.setItem("leaked", "yes");
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
  });
  server.tokens("revoke", "ana");
  await eventually(async () => {
    assert.equal((await fetch(`${server.url}/v1/pending`, { headers: { authorization: `Bearer ${token}` } })).status, 401);
  });
  await server.append("a/b", approval({ secret: 1 }));
  await shows(page.locator("#token-fault"), /revoked/);
  assert.equal(await page.evaluate(() => sessionStorage.getItem("leaked")), null);
});

test("a role that cannot answer has no buttons, and signing out forgets the token", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", approval({}), ask("prompt", { question: "Name?" }));
  const token = await server.createToken("bot", "agent");
  const page = await signIn(await open("/"), token);
  await shows(page.locator(".card").first(), /agent role cannot/);
  assert.equal(await page.locator("#items").locator("button, textarea:enabled").count(), 0);
  const post = () => fetch("/sessions/s/parts/1", { method: "POST", body: new URLSearchParams({ intent: "accept" }) }).then((it) => it.status);
  assert.equal(await page.evaluate(post), 403);
  await button(page, "Sign out").click();
  await page.getByLabel("Token").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
});

test("another site can link to a request but cannot answer it", async (t) => {
  const { server, open } = await setUp(t);
  const address = `${server.url}/sessions/s/parts/${await server.append("s", approval({}))}`;
  server.token = await server.createToken("ana", "responder");
  const html = `<a href="${address}">Link</a><form method="post" action="${address}"><button name="intent" value="accept">Send</button></form>`;
  const port = await otherSite(t, html);
  const page = await signIn(await open("/"), server.token);

  // Another port is the same site, so the cookie goes along and only the server's own check is left.
  await page.goto(`http://127.0.0.1:${port}/`);
  await button(page, "Send").click();
  await shows(page.locator("#problem"), /not sent from one of this ledger's pages/);
  for (const path of ["/sign-in", "/sign-out", "/sessions/s", "/ui/live"]) {
    assert.equal((await fetch(server.url + path, { method: "POST", headers: { origin: `http://127.0.0.1:${port}` } })).status, 403);
  }

  await page.goto(`http://localhost:${port}/`);
  await page.getByRole("link").click();
  await button(page, "Approve").click();
  await shows(chip(page), /Approved by ana/);
});
