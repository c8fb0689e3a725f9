// Serves the customer's page, and gives it guests' tokens for a chat of `../chat-server.ts`.
// The delegate's token never leaves this process.
//
//   interlog token create --name shop --role delegate
//   interlog serve --allow-origin http://127.0.0.1:8000
//   npx esbuild page.ts --bundle --format=esm --outdir=.
//   DELEGATE_TOKEN=<shop's> npx tsx site.ts

import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { Ledger } from "interlog";

const delegate = new Ledger({ token: process.env.DELEGATE_TOKEN });
const expiresInMs = Number(process.env.GUEST_MS ?? 15 * 60_000);

/** A real site reads its own sign-in from the request. */
const signedIn: (request: IncomingMessage) => string = () => "ada@example.com";

async function reply(request: IncomingMessage): Promise<[type: string, body: string | Buffer]> {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
  if (request.method === "POST" && pathname === "/guest") {
    const person = signedIn(request);
    // Any guest reads a session's text, so the page must not be able to name another person's.
    const session = `chat/${encodeURIComponent(person)}/${searchParams.get("chat") ?? ""}`;
    const { token } = await delegate.createGuest(session, person, { expiresInMs });
    return ["application/json", JSON.stringify({ server: delegate.server, session, token })];
  }
  const [type, file] = pathname === "/page.js" ? ["text/javascript", "page.js"] : ["text/html", "index.html"];
  return [type, await readFile(new URL(file, import.meta.url))];
}

const server = createServer((request, response) => {
  reply(request).then(
    ([type, body]) =>
      response.writeHead(200, { "content-type": type, "cache-control": "no-store" }).end(body),
    (error: unknown) => {
      console.error(error);
      response.writeHead(500).end("The site could not serve this.");
    },
  );
});
server.listen(Number(process.env.PORT ?? 8000), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/?chat=1`);
});
