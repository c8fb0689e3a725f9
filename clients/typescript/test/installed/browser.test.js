import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { buildSync } from "esbuild";
import { Ledger } from "interlog";
import { chromium } from "playwright-core";
import { collect, end, eventually, firstLine, Proxy, Server } from "../support/server.js";
import { install } from "./project.js";

const folder = join(install(), "browser");
const [bundle] = buildSync({
  entryPoints: [join(folder, "inbox.ts")],
  bundle: true,
  format: "esm",
  write: false,
}).outputFiles;
const site = createServer(({ url }, response) => {
  const [type, body] =
    url === "/page.js"
      ? ["text/javascript", bundle.text]
      : ["text/html", readFileSync(join(folder, "index.html"))];
  response.writeHead(200, { "content-type": type }).end(body);
});
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${site.address().port}`;
const server = await new Server("--allow-origin", origin).start();
const proxy = await new Proxy(server).start();
after(() => {
  site.close();
  proxy.stop();
  return server.close();
});

async function newPage(t) {
  const executablePath = process.env.PATH.split(delimiter)
    .map((path) => join(path, "chromium"))
    .find(existsSync);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  return { page, errors };
}

test("the inbox example follows a session across a cut, and answers it over gRPC-Web", async (t) => {
  const { page, errors } = await newPage(t);
  await page.goto(`${origin}/?${new URLSearchParams({ server: proxy.url, session: "a/b é" })}`);
  await page.getByText("Up to event 0").waitFor();

  const turn = await new Ledger({ server: server.url }).session("a/b é").turn("m");
  const signal = t.signal;
  const asking = turn.ask(
    "Which order?",
    { properties: { order: { type: "integer", title: "Order" } } },
    { signal },
  );
  await page.getByLabel("Order").fill("seven");
  proxy.cut();
  await turn.streamText(["<b>Still", " text</b> 😀"]);
  await page.getByText("<b>Still text</b> 😀", { exact: true }).waitFor();
  await page.getByRole("button", { name: "Submit" }).click();
  await page
    .getByRole("alert")
    .filter({ hasText: /^order / })
    .waitFor();
  await page.getByLabel("Order").fill("9007199254740993");
  await page.getByRole("button", { name: "Submit" }).click();

  const running = turn.run("refund", (await asking).value, (args) => args, { confirm: true, signal });
  await page.getByText('refund {"order":9007199254740993}: pending').waitFor();
  await page.getByRole("button", { name: "Approve" }).click();
  assert.deepEqual(await running, { order: 9007199254740993n });
  await page.getByText("}: succeeded").waitFor();

  const click = (name) => page.getByRole("button", { name }).click();
  const inputSchema = { properties: { n: { maximum: 5 } } };
  const gate = { confirm: true, reuseApproval: true, wait: false, agent: "the bank", inputSchema };
  const { part } = await turn.run("pay", { n: 9 }, assert.fail, gate);
  await page.getByText("Asked by local, which says it is the bank").waitFor();
  await page.getByRole("note").filter({ hasText: "maximum of 5" }).waitFor();
  await page.getByText("also covers identical calls").waitFor();
  await click("Approve");
  await click("Take the approval back");
  await page.getByText('pay {"n":9}: approved, never ran').waitFor();
  await turn.run("pay", { n: 9 }, assert.fail, gate);
  await click("Only this once");
  await page.getByText(/^pay {"n":9}: approvedWarning/).waitFor();
  const answers = (await collect(turn.session.events())).filter(({ type }) => type === "answer");
  assert.deepEqual(
    answers.map(({ data }) => data.once),
    [false, true, false, true],
  );
  assert.equal(answers[2].data.seenSeq, part.part);
  assert.deepEqual(errors, []);
});

test("the guest's example shows only what is theirs, under a path and across a change of token", async (t) => {
  buildSync({ entryPoints: [join(folder, "page.ts")], bundle: true, format: "esm", outdir: folder });
  buildSync({ entryPoints: [join(folder, "site.ts")], format: "esm", outdir: folder });
  const shop = new Server();
  const front = await new Proxy(shop).start();
  t.after(() => Promise.all([front.stop(), shop.close()]));
  const tokens = shop.init();
  const address = `${front.url}/interlog/`;
  const env = { ...process.env, INTERLOG_SERVER: address, DELEGATE_TOKEN: shop.token("shop", "delegate") };
  const child = spawn(process.execPath, ["site.js"], {
    cwd: folder,
    env: { ...env, PORT: "0", GUEST_MS: "2000" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => end(child));
  const home = new URL(await firstLine(child));
  shop.flags.push("--public-url", address, "--allow-origin", home.origin, "--heartbeat", "1s");
  await shop.start();

  const [agent, admin] = [tokens.agent, tokens.admin].map((token) => new Ledger({ server: address, token }));
  await admin.putPolicy(
    '[[rule]]\nname = "consent"\nwhen = "args.city == \'Oslo\'"\nthen = "ask"\napprovers = ["requester"]',
  );
  const session = agent.session(`chat/ada%40example.com/${home.searchParams.get("chat")}`);
  await session.configure({ requester: "ada@example.com" });
  const turn = await session.turn("m");
  await turn.say("SECRET", { channel: "reasoning" });
  const { part } = await turn.run("move", { city: "SECRET" }, assert.fail, { confirm: true, wait: false });
  await turn.say("One moment.");

  const { page, errors } = await newPage(t);
  let invitations = 0;
  page.on("response", (response) => (invitations += Number(response.url().includes("/guest?"))));
  await page.goto(home.href);
  await page.getByText("Waiting for someone else").waitFor();
  assert.deepEqual(await page.getByRole("listitem").allTextContents(), ["One moment."]);

  await eventually(() => invitations > 1);
  await admin.answer(part, { action: "accept", content: { city: "Oslo" } });
  await page.getByRole("button", { name: "Approve" }).click();
  assert.equal((await agent.wait(part)).approvedBy, "ada@example.com");
  await page.getByText("Up to event").waitFor();
  const rows = await page.getByRole("listitem").allTextContents();
  assert.match(rows.join("|"), /^move {"city":"Oslo"}: approved[^|]*\|One moment.$/);
  assert.deepEqual(errors, []);
});

test("a page may name a ledger on its own site by its path alone", async (t) => {
  const { page } = await newPage(t);
  const asked = page.waitForRequest((request) => request.method() === "POST");
  await page.goto(`${origin}/?server=/interlog/`);
  assert.equal((await asked).url(), `${origin}/interlog/interlog.v1.LedgerService/Watch`);
});
