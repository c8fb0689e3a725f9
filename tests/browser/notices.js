// The count in the tab's title, and desktop notifications.

import assert from "node:assert/strict";
import { test } from "node:test";

import { answer, approval, ask, button, eventually, setUp, signIn } from "./harness.js";

const titled = (page, title) => eventually(async () => assert.equal(await page.title(), title));
const call = (tool, more) => approval({ card: "4111" }, { tool, ...more });

/** Keeps the notifications that any tab of this page's browser makes from now on. Returns their titles and bodies. */
async function record(page) {
  const seen = [];
  await page.context().exposeFunction("noted", (text) => seen.push(text));
  await page.context().addInitScript(() => {
    globalThis.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        globalThis.latest = this;
        globalThis.noted(`${title}: ${options.body}`);
      }
    };
  });
  await page.reload();
  return seen;
}

test("every tab's title has the count, also after the tab that asks has closed", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", call("a"), call("b"));
  const [first, second] = [await open("/"), await open("/sessions")];
  await titled(first, "(2) Inbox · Interlog");
  await titled(second, "(2) Sessions · Interlog");
  await server.append("s", answer(1, "accept"));
  await titled(second, "(1) Sessions · Interlog");
  await first.close();
  await server.append("s", ["turn_started", { supersede: true }]);
  await titled(second, "Sessions · Interlog");
});

test("those who turn it on get one notification for what is new, which leads to the part", async (t) => {
  const { server, open } = await setUp(t, { permissions: ["notifications"] });
  const page = await open("/");
  const seen = await record(page);
  await server.append("s", ["session_configured", { title: "Order 7" }], call("unasked"));
  await titled(page, "(1) Inbox · Interlog");
  await button(page, "Notify me").click();
  await button(await open("/"), "Stop notifying me").waitFor();

  const part = await server.append("s", call("refund"));
  await eventually(() => assert.deepEqual(seen, ["An approval is waiting: refund\nOrder 7"]));
  const [opened] = await Promise.all([page.context().waitForEvent("page"), page.evaluate(() => globalThis.latest.dispatchEvent(new Event("click")))]);
  await opened.waitForURL(`**/sessions/s/parts/${part}`);

  await server.append("many", ...Array.from({ length: 20 }, (_, n) => ask("prompt", { question: `Number ${n}?` })));
  await eventually(() => assert.deepEqual(seen.slice(1), ["20 new requests are waiting: Number 0?\nmany"]));
  await button(page, "Stop notifying me").click();
  await server.append("s", call("later"));
  await titled(page, "(23) Inbox · Interlog");
  assert.equal(seen.length, 2);
});

test("nobody is notified of what they cannot answer, or of what is already settled", async (t) => {
  const { server, open } = await setUp(t, { permissions: ["notifications"] });
  const body = '[[rule]]\nname = "theirs"\ntool = "theirs"\nthen = "ask"\napprovers = ["bo"]';
  assert.ok((await fetch(`${server.url}/v1/policy`, { method: "PUT", body })).ok);
  await server.append("s", call("old"));
  server.token = await server.createToken("bot", "agent");
  const token = await server.createToken("ana", "responder");
  const page = await signIn(await open("/"), token);
  const seen = await record(page);
  await button(page, "Notify me").click();
  await titled(page, "(1) Inbox · Interlog");
  await server.append("t", call("gone"), ["turn_started", { supersede: true }], call("theirs", { obey_policy: true }));
  await titled(page, "(2) Inbox · Interlog");
  await server.append("t", call("mine"));
  await eventually(() => assert.deepEqual(seen, ["An approval is waiting: mine\nt"]));
});
