// An agent that exits while it waits for a person, and is woken by a notice to finish.
//
//   npx tsx wake.ts ticket-42          # asks, and exits
//   HOOK_SECRET=... npx tsx wake.ts    # stands in for a serverless function, and keeps nothing in memory
//
// Point a webhook channel of `interlog notify` at the address that it prints, with `on = ["part.settled"]`.

import { CallError, InvalidNotice, Ledger, LedgerError, OutcomeUnknown, readNotice } from "interlog";
import type { Claim, NoticeData, Turn } from "interlog";
import { z } from "zod";
import { listen } from "./listen.js";

const PREFIX = "refunds/";
const Refund = z.object({ amount: z.number().positive() });

const ledger = new Ledger();

function refund({ amount }: z.infer<typeof Refund>, { idempotencyKey }: Claim): string {
  console.log(`paying ${amount}`);
  return idempotencyKey;
}

/** Runs from the start each time, and finds what is done. Returns the link of what it waits for. */
async function agent(turn: Turn): Promise<string | undefined> {
  const form = await turn.ask("How much?", Refund, { wait: false });
  if (form.waiting) return form.link;
  if (form.accepted) {
    try {
      const receipt = await turn.run("refund", form.value, refund, {
        confirm: true,
        inputSchema: Refund,
        wait: false,
      });
      if (receipt.waiting) return receipt.link;
      await turn.say(`Refunded. Your receipt is ${receipt.value}.`);
    } catch (error) {
      // A repeat of the notice is paying, and the turn is its to end.
      if (error instanceof OutcomeUnknown) return undefined;
      if (!(error instanceof CallError)) throw error;
      await turn.say(error.message);
    }
  }
  await turn.end();
  return undefined;
}

async function wake({ session: name, part }: NoticeData): Promise<void> {
  const session = ledger.session(name);
  try {
    await agent(session.replay((await session.part(part)).turn));
  } catch (error) {
    // A notice can outlive its turn. After any other error it must come again.
    const over = ["STALE_TURN", "SESSION_CLOSED", "SESSION_ERASED"];
    if (!(error instanceof LedgerError && over.includes(error.reason))) throw error;
  }
}

async function hook(request: Request): Promise<Response> {
  try {
    const { type, data } = await readNotice(request, process.env.HOOK_SECRET ?? "");
    // A channel may tell of every session, and this agent must replay only its own.
    if (type === "part.settled" && data.session.startsWith(PREFIX)) await wake(data);
    console.log(`handled ${type}`);
    return new Response(null, { status: 204 }); // Only now, so that the notice comes again if this process dies.
  } catch (error) {
    if (error instanceof InvalidNotice) return new Response(error.message, { status: 400 });
    throw error;
  }
}

const [ticket] = process.argv.slice(2);
if (ticket) console.log((await agent(await ledger.session(PREFIX + ticket).turn("message-1"))) ?? "done");
else listen(hook, "/hook");
