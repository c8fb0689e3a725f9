// Serves a handler on Node's own HTTP server. Next.js, Hono, Deno and Bun take a handler as it is.

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

const LONGEST_BODY = 8 << 20;

type Handler = (request: Request) => Promise<Response>;

/** Listens on `PORT`, and prints the address with this path. */
export function listen(handler: Handler, path: string): void {
  const server = createServer((incoming, outgoing) => {
    serve(handler, incoming, outgoing).catch(() => outgoing.destroy());
  });
  server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`);
  });
}

async function serve(handler: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const left = new AbortController();
  outgoing.on("close", () => left.abort());
  const body = await bodyOf(incoming);
  if (!body) return void outgoing.writeHead(413, { connection: "close" }).end();
  const request = new Request(`http://localhost${incoming.url ?? "/"}`, {
    method: incoming.method,
    headers: incoming.headers as Record<string, string>,
    body: incoming.method === "POST" ? body : undefined,
    signal: left.signal,
  });
  const response = await handler(request).catch((error: unknown) => {
    console.error(error);
    return new Response(null, { status: 500 });
  });
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  await pipeline(Readable.from(response.body ?? []), outgoing);
}

async function bodyOf(incoming: IncomingMessage): Promise<Blob | undefined> {
  const chunks = [];
  let length = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    if ((length += chunk.length) > LONGEST_BODY) return undefined;
    chunks.push(chunk);
  }
  return new Blob(chunks);
}
