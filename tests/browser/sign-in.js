// Signing in through a real provider: in a browser, on the API and on the command line.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { CLIENT_SECRET, UNVERIFIED, approveTogether, call, logIn, providerLink, setUpCompany, signInAs } from "./company.js";
import { approval, button, chip, eventually, otherSite, setUp, shows, signIn } from "./harness.js";

const fault = (page) => page.locator("#token-fault");
const logs = (server, pattern) => eventually(() => assert.match(server.log, pattern));
const ledgerCookies = async (page) => (await page.context().cookies()).filter(({ domain }) => domain === "127.0.0.1");

function assertNotLogged(server, secrets) {
  for (const secret of [CLIENT_SECRET, ...secrets]) assert.ok(!server.log.includes(secret), `the log has ${secret}`);
}

async function signInWithToken(page, token) {
  await page.getByText("Use a token instead").click();
  return signIn(page, token);
}

test("two people sign in through the provider and complete a two-person approval", async (t) => {
  const company = await setUpCompany(t);
  const { ana } = await approveTogether(company);
  const [cookie, ...others] = await ledgerCookies(ana);
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, others], [true, "Strict", []]);
  assertNotLogged(company.server, [cookie.value]);
  await shows((await company.visit("root", "/audit")).locator("main"), /ben@example\.com signed in\s+.*\s+as responder, in a browser/);
});

test("one person's sign-in and token are one voter", async (t) => {
  const { server, open, visit } = await setUpCompany(t);
  const part = await server.append("s", call("deploy"));
  const token = await server.createToken("ana-laptop", "responder");
  const ana = await visit("ana");
  await button(ana, "Approve").click();
  await shows(ana.locator(".card"), /Your approval is recorded/);

  const laptop = await signInWithToken(await open("/"), token);
  await shows(laptop.locator(".card"), /Your approval is recorded/);
  assert.ok(await button(laptop, "Approve").isDisabled());
  await server.api("/sessions/s/events", token, "POST", JSON.stringify({ events: [{ type: "answer", data: { part, action: "accept" } }] }));
  assert.equal((await server.part("s", part)).votes.length, 1);

  await button(await visit("cy"), "Approve").click();
  await shows(chip(laptop), /Approved by ana and cy@example\.com/);
});

test("someone who matches no role gets nothing, and can try another account", async (t) => {
  const { server, open } = await setUpCompany(t);
  await server.append("s", approval({ marked: 1 }));
  const page = await open("/sessions/s");
  await providerLink(page).click();
  await logIn(page, "stranger");
  await shows(fault(page), /"stranger@example\.com" has no role/);
  await logs(server, /refused a sign-in.*stranger@example\.com.*has no role/);
  assert.deepEqual(await ledgerCookies(page), []);
  await page.goto("/sessions/s");
  assert.doesNotMatch(await page.content(), /marked/);

  await page.getByRole("link", { name: "Use another account" }).click();
  await logIn(page, "cy");
  await shows(page.locator(".card"), /marked/);
});

test("an address that the provider has not verified gives no role, and nor does cancelling", async (t) => {
  const { open } = await setUpCompany(t);
  const page = await open("/");
  await providerLink(page).click();
  await button(page, "Cancel").click();
  await shows(fault(page), /let nobody in: access_denied/);
  await providerLink(page).click();
  await logIn(page, UNVERIFIED);
  await shows(fault(page), /"oidc:unverified" has no role/);
  assert.deepEqual(await ledgerCookies(page), []);
});

test("a link from another site leads through sign-in to its part, and straight there the next time", async (t) => {
  const { server, open, provider } = await setUpCompany(t);
  const addresses = [];
  for (const session of ["mail/1", "mail/2"]) {
    addresses.push(`${server.url}/sessions/${encodeURIComponent(session)}/parts/${await server.append(session, approval({ session }))}`);
  }
  const mail = `http://localhost:${await otherSite(t, `<a href="${addresses[0]}">First</a><a href="${addresses[1]}" target="_blank">Second</a>`)}/`;
  const page = await open(mail);
  await page.getByText("First").click();
  await signInAs(page, "cy");
  assert.equal(page.url(), addresses[0]);

  // So nothing but the ledger's own cookie can let them in.
  provider.stop();
  await page.goto(mail);
  const [tab] = await Promise.all([page.context().waitForEvent("page"), page.getByText("Second").click()]);
  await button(tab, "Approve").click();
  await shows(chip(tab), /Approved by cy@example\.com/);
  assert.equal(tab.url(), addresses[1]);
});

test("two tabs sign in at once, and each returns to its own page", async (t) => {
  const { server, open } = await setUpCompany(t);
  const paths = ["/stats", "/sessions?prefix=a%2Fb&tool=pay"];
  const tabs = [await open(paths[0]), await open(paths[1])];
  for (const tab of tabs) await providerLink(tab).click();
  for (const tab of tabs) {
    await logIn(tab, "cy");
    await button(tab, "Sign out").waitFor();
  }
  assert.deepEqual(tabs.map((tab) => tab.url()), paths.map((path) => server.url + path));

  await button(tabs[0], "Sign out").click();
  await providerLink(tabs[0]).waitFor();
  assert.deepEqual(await ledgerCookies(tabs[0]), []);
});

test("a wrong state is refused, with the cause in the log and no secret", async (t) => {
  const { server, open, person } = await setUpCompany(t);
  const page = await open("/");
  await providerLink(page).click();
  await page.getByLabel("Login").waitFor();
  const [attempt] = await ledgerCookies(page);

  // The provider's reply is fetched with the browser's cookies, and not followed to the ledger.
  const next = async (reply) => (await reply).headers().location;
  const resume = await next(page.request.post(page.url(), { form: { login: "ana" }, maxRedirects: 0 }));
  const callback = new URL(await next(page.request.get(resume, { maxRedirects: 0 })));
  const [code, state] = ["code", "state"].map((name) => callback.searchParams.get(name));

  const elsewhere = await (await person())(callback.href);
  await shows(fault(elsewhere), /`state` is not one that this browser began/);
  assert.equal((await page.goto(callback.href.replace(state, `${state}x`))).status(), 401);
  await shows(fault(page), /`state` is not one that this browser began/);
  assert.deepEqual([await ledgerCookies(page), await ledgerCookies(elsewhere)], [[], []]);
  await logs(server, /refused a sign-in.*`state`/);
  assertNotLogged(server, [code, state, decodeURIComponent(attempt.value).split(" ")[0]]);
});

test("a return address on another site is refused, with the cause in the log", async (t) => {
  const { server, open } = await setUpCompany(t);
  const away = `localhost:${await otherSite(t, "Away")}/?marked`;
  const page = await open("/");
  for (const next of [`http://${away}`, `//${away}`, `/\\${away}`]) {
    assert.equal((await page.goto(`/sign-in/provider?${new URLSearchParams({ next })}`)).status(), 400);
    await shows(page.locator("#problem"), /on another site/);
  }
  await logs(server, /refused a sign-in.*on another site/);

  await page.goto(`/sign-in?${new URLSearchParams({ next: `http://${away}` })}`);
  await signInAs(page, "ana");
  assert.equal(page.url(), `${server.url}/`);
  assertNotLogged(server, ["marked"]);
});

test("the API takes the provider's JWT, if it is for this ledger and its bearer has a role", async (t) => {
  const { server, person, provider } = await setUpCompany(t);
  const part = await server.append("s", call("refund"));
  const jwtOf = async (login, audience) => provider.accessToken(await person(), login, audience);
  const [ana, ben, foreign, stranger] = [await jwtOf("ana", "interlog"), await jwtOf("ben", "interlog"), await jwtOf("ana", "wiki"), await jwtOf("stranger", "interlog")];
  const body = JSON.stringify({ events: [{ type: "answer", data: { part, action: "accept" } }] });
  const statuses = [];
  for (const jwt of [foreign, stranger, ana, ben]) statuses.push((await server.api("/sessions/s/events", jwt, "POST", body)).status);
  assert.deepEqual(statuses, [401, 403, 200, 200]);
  assert.equal((await server.part("s", part)).state, "approved");
  assert.match(server.run("whoami", "--token", ben), /^ben@example\.com \(responder\), in .*oidc\/finance/);
  await logs(server, /refused a sign-in.*another audience/);
  assertNotLogged(server, [ana, ben, foreign, stranger].flatMap((jwt) => jwt.split(".").slice(1)));
});

test("interlog login signs the command line in by its callback, and logout forgets it", async (t) => {
  const { server, open } = await setUpCompany(t);
  assert.throws(() => server.run("whoami"), /run `interlog login`/);
  const login = await server.login(t);
  const page = await open(login.link);
  await providerLink(page).click();
  await logIn(page, "ben");
  await shows(page.locator(".dialog"), /act as ben@example\.com, with the responder role/);
  await button(page, "Sign it in").click();
  await page.getByText("go back to your terminal").waitFor();
  const { status, said } = await login.ended;
  assert.equal(status, 0, said);
  assert.match(said, /Signed in as ben@example\.com/);
  assert.match(server.run("whoami"), /^ben@example\.com \(responder\)/);

  // What went through the browser, and stays in its history, is of no use alone.
  assert.equal((await server.api("/pending", new URL(page.url()).searchParams.get("code"))).status, 401);
  const file = join(server.env.XDG_CONFIG_HOME, "interlog/logins.json");
  assert.equal(statSync(file).mode & 0o077, 0);
  server.run("logout");
  assert.deepEqual(JSON.parse(readFileSync(file)), {});
  assert.throws(() => server.run("whoami"), /run `interlog login`/);
});

test("interlog login --paste takes only the code for its own link, and never a browser's token", async (t) => {
  const { server, open, admin } = await setUpCompany(t, { permissions: ["clipboard-read", "clipboard-write"] });
  const [mine, other] = [await server.login(t, "--paste"), await server.login(t, "--paste")];
  const page = await signInWithToken(await open("/"), admin);
  await page.goto(mine.link);
  await shows(page.locator(".dialog"), /uses the token operator/);
  await providerLink(page).click();
  await logIn(page, "ana");
  await button(page, "Sign it in").click();
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  const code = await page.evaluate(() => navigator.clipboard.readText());

  other.stdin.end(`${code}\n`);
  assert.match((await other.ended).said, /that code does not sign you in/);
  assert.throws(() => server.run("whoami"), /run `interlog login`/);
  mine.stdin.end(` ${code}\r\n`);
  assert.equal((await mine.ended).status, 0);
  assert.match(server.run("whoami"), /^ana@example\.com \(responder\), deciding as ana/);
});

test("interlog login does not wait for a ledger that has no provider", async (t) => {
  const { server } = await setUp(t);
  assert.throws(() => server.run("login", "--paste"), /this ledger is open/);
  await server.createToken("ana", "responder");
  assert.throws(() => server.run("login", "--paste"), /has no identity provider/);
});

test("tokens and earlier sign-ins work while the provider is down, even after a restart", async (t) => {
  const { server, open, visit, provider } = await setUpCompany(t);
  const token = await server.createToken("on-call", "responder");
  const ben = await visit("ben");
  provider.stop();
  await server.stop();
  await server.start();
  await server.append("s", call("deploy"));

  const page = await open("/");
  await providerLink(page).click();
  await shows(fault(page), /identity provider cannot be reached/);
  await logs(server, /refused a sign-in.*cannot be reached/);
  await page.getByText("Use a token instead").click();
  await page.getByLabel("Token").fill("il_wrong");
  await page.keyboard.press("Enter");
  await shows(fault(page), /not one of this ledger's/);
  await signIn(page, token);
  await button(page, "Approve").click();
  await shows(ben.locator(".card"), /Accepted by on-call/);
  await button(ben, "Approve").click();
  await shows(chip(page), /Approved by on-call and ben@example\.com/);
});
