// The routes behind a `useChat` page, with a scripted agent, on Node's own HTTP server. The customer is a guest of
// their chat: they answer the question, and only the staff see and approve the refund.
//
//   interlog init --person ana       # prints the agent's token, and that of ana, who approves
//   interlog token create --name shop --role delegate
//   interlog serve
//   INTERLOG_TOKEN=<agent's> DELEGATE_TOKEN=<shop's> PORT=3000 npx tsx chat-server.ts

import { Ledger, type Turn } from "interlog";
import { chatHandler } from "interlog/ai-sdk";
import { z } from "zod";
import { listen } from "./listen.js";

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

listen(handler, "/api/chat");
