// Asks how much, gets an approval and pays at most once, however often it is killed and started again.
//
//   npx tsx refund.ts ticket-42 message-1

import { Declined, Ledger } from "interlog";
import { z } from "zod";

const [ticket = "ticket-42", messageId = "message-1"] = process.argv.slice(2);
const Refund = z.object({ amount: z.number().positive().max(100) });

function refund({ amount }: z.infer<typeof Refund>, idempotencyKey: string): { receipt: string } {
  console.log(`Paying ${amount}`);
  return { receipt: idempotencyKey };
}

const session = new Ledger().session(ticket);
const turn = await session.turn(messageId);
console.log(`Answer at ${session.link()}`);

const form = await turn.ask("How much?", Refund, { expiresInMs: 3_600_000 });
if (form.accepted) {
  try {
    const { receipt } = await turn.run(
      "refund",
      form.value,
      (args, claim) => refund(args, claim.idempotencyKey),
      {
        confirm: true,
        inputSchema: Refund,
      },
    );
    console.log(`Receipt ${receipt}`);
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
    console.log(`Declined: ${error.reason ?? "no reason given"}`);
  }
}
await turn.end();
