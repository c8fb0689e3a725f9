// A ledger as a company runs it: with a real OpenID Connect provider on another site, and perhaps behind a proxy.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { request } from "node:http";
import { text as readText } from "node:stream/consumers";

import Provider from "oidc-provider";

import { button, chip, listen, setUp, shows } from "./harness.js";

export const CLIENT_SECRET = "the client's secret: 100% + more";
/** By a login's first word. Anyone else is in no group. */
const GROUPS = { ana: ["staff", "finance"], ben: ["staff", "finance"], cy: ["staff"], root: ["admins", "staff"] };
/** Its `email_verified` is false. */
export const UNVERIFIED = "unverified";
const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const HOUR = 3600;

const POLICY = `
[people.ana]
tokens = ["ana-laptop"]
addresses = ["ana@example.com"]

[[rule]]
name = "refunds"
tool = "refund"
then = "ask"
approvers = ["group:oidc/finance"]
approvals = 2

[[rule]]
name = "deploys"
tool = "deploy"
then = "ask"
approvals = 2
`;

export const call = (tool) => ["tool_started", { call_id: tool, tool, args: { amount: 5000 }, obey_policy: true }];

const claimsOf = (login) => ({ sub: login, email: `${login}@example.com`, email_verified: login !== UNVERIFIED, groups: GROUPS[login.split("-")[0]] ?? [] });

/** The provider's own pages load a font from another host, so this one takes their place. */
async function interact(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    const form = '<form method="post"><input name="login" aria-label="Login"><button>Continue</button><button name="cancel">Cancel</button></form>';
    return response.setHeader("content-type", "text/html").end(form);
  }
  const posted = new URLSearchParams(await readText(request));
  if (posted.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
  const accountId = posted.get("login");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, "api");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

/** It is at `localhost`, which is another site than the ledger's `127.0.0.1`. It answers once it is told of the ledger. */
async function identityProvider(t) {
  let handle;
  const { port, stop } = await listen(t, (request, response) => handle(request, response));
  const issuer = `http://localhost:${port}`;
  const script = { client_id: "script", client_secret: "s", redirect_uris: [`${issuer}/script`] };

  function register(callback) {
    // It would warn, in every test, that it keeps its state in memory.
    const warn = t.mock.method(console, "warn", () => {});
    const provider = new Provider(issuer, {
      clients: [{ client_id: "interlog", client_secret: CLIENT_SECRET, redirect_uris: [callback] }, script],
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      findAccount: (_, login) => ({ accountId: login, claims: () => claimsOf(login) }),
      extraTokenClaims: (_, token) => claimsOf(token.accountId),
      features: {
        devInteractions: { enabled: false },
        rpInitiatedLogout: { enabled: false },
        resourceIndicators: { getResourceServerInfo: (_, resource) => ({ scope: "api", audience: resource.replace("urn:", ""), accessTokenFormat: "jwt" }) },
      },
      renderError: (context, error) => (context.body = JSON.stringify(error)),
      pkce: { required: (_, client) => client.clientId === "interlog" },
      jwks: { keys: [KEY] },
      cookies: { keys: ["test"] },
      ttl: { AccessToken: HOUR, Grant: HOUR, IdToken: HOUR, Interaction: HOUR, Session: HOUR },
    });
    warn.mock.restore();
    const standard = provider.callback();
    handle = (request, response) => {
      if (request.url.startsWith("/interaction/")) return interact(provider, request, response);
      return request.url.startsWith("/script") ? response.end("Done") : standard(request, response);
    };
  }

  /** The access token that another of the company's programs gets for someone, in a browser that is new. */
  async function accessToken(open, login, audience) {
    const asked = { client_id: script.client_id, redirect_uri: script.redirect_uris[0], resource: `urn:${audience}` };
    const page = await open(`${issuer}/auth?${new URLSearchParams({ ...asked, response_type: "code", scope: "openid api" })}`);
    await logIn(page, login);
    await page.waitForURL(/\/script\?/);
    const code = new URL(page.url()).searchParams.get("code");
    const body = new URLSearchParams({ ...asked, grant_type: "authorization_code", code });
    const headers = { authorization: `Basic ${btoa(`${script.client_id}:${script.client_secret}`)}` };
    const reply = await (await fetch(`${issuer}/token`, { method: "POST", headers, body })).json();
    return reply.access_token ?? assert.fail(JSON.stringify(reply));
  }

  return { issuer, stop, register, accessToken };
}

/** A reverse proxy for what is under `path`. Set its `choose`, from a request's address to a server. */
export async function reverseProxy(t, path, { strips = false } = {}) {
  const proxy = { choose: undefined, strays: [] };
  const { port } = await listen(t, (asked, response) => {
    if (!asked.url.startsWith(path)) {
      proxy.strays.push(asked.url);
      return response.writeHead(404).end();
    }
    const address = proxy.choose(asked.url).url + asked.url.slice(strips ? path.length : 0);
    const passed = request(address, { method: asked.method, headers: asked.headers, agent: false }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    asked.pipe(passed).on("error", () => response.destroy());
    response.on("close", () => passed.destroy());
  });
  return Object.assign(proxy, { url: `http://127.0.0.1:${port}${path}` });
}

/** As `setUp`, with the provider and a policy. `home` is where people reach the ledger, and `admin` is a token. */
export async function setUpCompany(t, { proxy, store, ...options } = {}) {
  const provider = await identityProvider(t);
  const flags = [
    ...["--oidc-issuer", provider.issuer, "--oidc-client-id", "interlog", "--oidc-scopes", "email,groups", "--log", "debug"],
    ...["--oidc-role", `admin=group:admins,responder=group:staff,admin=${UNVERIFIED}@example.com`],
    ...(proxy ? ["--public-url", `${proxy.url}/`] : []),
  ];
  const serve = { flags, store, env: { INTERLOG_OIDC_CLIENT_SECRET: CLIENT_SECRET } };
  const ledger = await setUp(t, { serve, ...(proxy && { baseURL: proxy.url }), ...options });
  const { server } = ledger;
  if (proxy) proxy.choose = () => server;
  const home = proxy?.url ?? server.url;
  provider.register(`${home}/sign-in/callback`);
  const admin = await server.createToken("operator", "admin");
  const applied = await fetch(`${server.url}/v1/policy`, { method: "PUT", body: POLICY, headers: { authorization: `Bearer ${admin}` } });
  assert.ok(applied.ok, await applied.text());
  server.token = await server.createToken("bot", "agent");
  /** Opens an address in a new browser, and signs in there. */
  const visit = async (login, path = "/") => signInAs(await (await ledger.person())(home + path), login);
  return { ...ledger, provider, serve, home, admin, visit };
}

export const providerLink = (page) => page.getByRole("link", { name: "Sign in with your company account" });

/** Fills in the provider's page. */
export async function logIn(page, login) {
  await page.getByLabel("Login").fill(login);
  await button(page, "Continue").click();
}

/** From the ledger's sign-in page to the page that was asked for. */
export async function signInAs(page, login) {
  await providerLink(page).click();
  await logIn(page, login);
  await button(page, "Sign out").waitFor();
  await page.waitForLoadState();
  return page;
}

/** Two of the provider's `finance` group approve a refund, while a colleague from outside it watches. */
export async function approveTogether({ server, visit }) {
  const part = await server.append("refunds/1", call("refund"));
  const [ana, ben, cy] = [await visit("ana"), await visit("ben", `/sessions/refunds%2F1/parts/${part}`), await visit("cy")];
  await shows(cy.locator(".card"), /needs 2 approvals from group:oidc\/finance[^]*leaves this to other people/);
  assert.equal(await button(cy, "Approve").count(), 0);

  await button(ana, "Approve").click();
  await shows(ben.locator(".card"), /Accepted by ana/);
  assert.notEqual((await server.part("refunds/1", part)).state, "approved");
  await button(ben, "Approve").click();
  await shows(chip(cy), /Approved by ana and ben@example\.com/);
  const { state, votes } = await server.part("refunds/1", part);
  assert.deepEqual([state, votes.length], ["approved", 2]);
  return { ana, ben };
}
