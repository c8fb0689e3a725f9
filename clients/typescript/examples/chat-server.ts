// The routes behind a `useChat` page, with a scripted agent, on Node's own HTTP server. The customer is a guest of
// their chat: they answer the question, and only the staff see and approve the refund.
//
//   interlog init --person ana       # prints the agent's token, and that of ana, who approves
//   interlog token create --name shop --role delegate
//   interlog serve
//   INTERLOG_TOKEN=<agent's> DELEGATE_TOKEN=<shop's> PORT=3000 npx tsx chat-server.ts

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { Ledger, type Turn } from "interlog";
import { chatHandler } from "interlog/ai-sdk";
import { z } from "zod";

async function agent(turn: Turn): Promise<void> {
  const Refund = z.object({ amount: z.number().positive() });
  const form = await turn.ask("How much?", Refund, { audience: "requester" });
  if (form.accepted) {
    const { paid } = await turn.run("refund", form.value, ({ amount }) => ({ paid: amount }), {
      confirm: true,
      render: { kind: "receipt" },
    });
    await turn.streamText(["Refunded ", `${paid}.`]);
  }
  await turn.end();
}

/** A real site reads its own sign-in from the request. */
const signedIn: (request: Request) => string = () => "ada@example.com";

const handler = chatHandler({
  ledger: new Ledger(),
  guest: { delegate: new Ledger({ token: process.env.DELEGATE_TOKEN }), person: signedIn },
  // With the person in its name, nobody reaches another's session.
  authorize: (request, chatId) => `chat/${encodeURIComponent(signedIn(request))}/${chatId}`,
  onMessage: agent,
});

/** Next.js, Hono, Deno and Bun take the handler as it is. */
async function serve(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const left = new AbortController();
  outgoing.on("close", () => left.abort());
  const request = new Request(`http://localhost${incoming.url ?? "/"}`, {
    method: incoming.method,
    headers: incoming.headers as Record<string, string>,
    body: incoming.method === "POST" ? await text(incoming) : undefined,
    signal: left.signal,
  });
  const response = await handler(request);
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  await pipeline(Readable.from(response.body ?? []), outgoing);
}

const server = createServer(
  (incoming, outgoing) => void serve(incoming, outgoing).catch(() => outgoing.destroy()),
);
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/api/chat`);
});
