import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { eventually, Server } from "./server.js";

export const SECRET = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/** The headers that the `standardwebhooks` library gives a body. */
export function signed(body, { secret = SECRET, at = Math.floor(Date.now() / 1000) } = {}) {
  const signature = new Webhook(secret).sign("msg_1", new Date(at * 1000), body);
  return { "webhook-id": "msg_1", "webhook-timestamp": String(at), "webhook-signature": signature };
}

/** A ledger with a notifier. `nextWebhook` gives the body and the headers of each new notice. */
export async function notifyingLedger(t) {
  const received = new Map();
  const receiver = createServer(async (request, response) => {
    const headers = Object.entries(request.headers).filter(([name]) => name.startsWith("webhook-"));
    received.set(request.headers["webhook-id"], [await text(request), Object.fromEntries(headers)]);
    response.writeHead(204).end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const server = new Server();
  t.after(() => server.close().then(() => receiver.close()));
  const file = `${server.data}.toml`;
  t.after(() => rmSync(file));
  writeFileSync(
    file,
    `[[channel]]
name = "wake"
type = "webhook"
url = "http://127.0.0.1:${receiver.address().port}/hook"
secret_env = "HOOK_SECRET"
on = ["part.waiting", "part.settled"]
values = true
`,
  );
  process.env.HOOK_SECRET = SECRET;
  server.flags = ["--notify", file];
  const { url } = await server.start();
  let taken = 0;
  const nextWebhook = (nth = taken++) => eventually(() => [...received.values()][nth]);
  return { url, nextWebhook };
}
