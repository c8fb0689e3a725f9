// The pages under a path, with `--public-url`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { approveTogether, logIn, providerLink, reverseProxy, setUpCompany } from "./company.js";
import { button, eventually, setUp, shows, signIn, text } from "./harness.js";

/** Opens one page of each kind that links lead to. Every address on them must be under `home`. Returns their paths. */
async function crawl(page, home) {
  const kindOf = ({ pathname, searchParams }) => `${pathname}?${[...searchParams.keys()]}`;
  const found = new Map([["", new URL(`${home}/`)]]);
  for (const { href } of found.values()) {
    assert.deepEqual([href, (await page.goto(href)).status()], [href, 200]);
    const addresses = (selector) => page.locator(selector).evaluateAll((all) => all.map((it) => it.href ?? it.src ?? new URL(it.getAttribute("action"), location).href));
    assert.deepEqual((await addresses("[href], [src], [action]")).filter((address) => !address.startsWith(`${home}/`)), []);
    for (const link of (await addresses("a[href]")).map((address) => new URL(address.split("#")[0]))) {
      if (!found.has(kindOf(link))) found.set(kindOf(link), link);
    }
  }
  return [...found.values()].map(({ href }) => href.slice(home.length));
}

for (const strips of [false, true]) {
  test(`sign-in, answers and live updates work under a path that the proxy ${strips ? "strips" : "passes on"}`, async (t) => {
    const proxy = await reverseProxy(t, "/tools/interlog", { strips });
    const company = await setUpCompany(t, { proxy });
    const { ana } = await approveTogether(company);
    const cookies = (await ana.context().cookies()).filter(({ domain }) => domain === "127.0.0.1");
    assert.deepEqual(cookies.map(({ path }) => path), ["/tools/interlog"]);
    assert.equal(await ana.locator(".masthead").evaluate((masthead) => getComputedStyle(masthead).display), "flex");

    await ana.goto(`${proxy.url}/sessions/refunds%2F1`);
    await company.server.append("refunds/1", text("Refunded."));
    await shows(ana.locator("#items"), /Refunded\./);
    await ana.locator("#at").fill("1");
    await ana.waitForURL(`${proxy.url}/sessions/refunds%2F1?at=1`);
    await button(ana, "Sign out").click();
    await providerLink(ana).waitFor();
    assert.deepEqual((await ana.context().cookies()).filter(({ domain }) => domain === "127.0.0.1"), []);
    assert.deepEqual(proxy.strays, []);
  });
}

test("every link and form stays under the path", async (t) => {
  const proxy = await reverseProxy(t, "/interlog");
  const company = await setUpCompany(t, { proxy });
  await approveTogether(company);
  await company.server.append("other", text("Hello."));
  const page = await company.visit("root", "");
  const paths = await crawl(page, proxy.url);
  for (const path of ["/parts", "/stats", "/policy?version=1", "/tokens", "/audit", "/sessions/refunds%2F1/parts/1"]) assert.ok(paths.includes(path), `${path} in ${paths}`);

  await page.goto(`${proxy.url}/sessions`);
  await page.getByLabel("Search text").fill("refunds/");
  await button(page, "Search").click();
  await page.waitForURL(/search=/);
  await shows(page.locator(".sessions li"), /refunds\/1/);
  await page.goto(`${proxy.url}/tokens`);
  await page.getByText("Make a token").click();
  await page.getByLabel("Name").fill("new");
  await button(page, "Make the token").click();
  await shows(page.locator("#secret"), /^il_/);

  for (const next of ["/wiki", "/interlog-wiki", "/interlog/../wiki", "/interlog/%2e%2e/wiki"]) {
    await page.goto(`${proxy.url}/sign-in?${new URLSearchParams({ next })}`);
    assert.equal(page.url(), `${proxy.url}/`);
  }
  assert.deepEqual(proxy.strays, []);
});

test("a page under a path whose token is revoked returns to sign-in there", async (t) => {
  const proxy = await reverseProxy(t, "/interlog");
  const { server, open } = await setUp(t, { serve: { flags: ["--public-url", `${proxy.url}/`] } });
  proxy.choose = () => server;
  await server.append("s", text("Hello"));
  server.token = await server.createToken("bot", "agent");
  const [first, second] = [await server.createToken("ana", "responder"), await server.createToken("ben", "responder")];
  const page = await signIn(await open(`${proxy.url}/sessions/s`), first);
  server.tokens("revoke", "ana");
  await eventually(async () => assert.equal((await server.api("/pending", first)).status, 401));
  await server.append("s", text(" again"));
  await shows(page.locator("#token-fault"), /revoked/);
  await shows((await signIn(page, second)).locator("#items"), /Hello again/);
  assert.deepEqual([page.url(), proxy.strays], [`${proxy.url}/sessions/s`, []]);
});

test("interlog login takes an address with a path", async (t) => {
  const { server, open, provider } = await setUpCompany(t);
  const home = `${server.url}/interlog`;
  await server.stop();
  server.flags.push("--public-url", `${home}/`);
  await server.start();
  provider.register(`${home}/sign-in/callback`);
  const login = await server.login(t, "--server", `${home}/`);
  assert.ok(login.link.startsWith(`${home}/sign-in/`), login.link);
  const page = await open(login.link);
  await providerLink(page).click();
  await logIn(page, "cy");
  await button(page, "Sign it in").click();
  assert.equal((await login.ended).status, 0);
  assert.match(server.run("whoami", "--server", home), /^cy@example\.com/);
});
