// Compiles only if the published types say what a user relies on.

import type { UIMessage as V6 } from "ai-v6";
import type { UIMessage as V7 } from "ai-v7";
import type { JsonValue, Turn, View } from "interlog";
import { hasAnswers, toUIMessages, type DataParts, type MessageMetadata } from "interlog/ai-sdk";
import { z } from "zod";

export async function usage(turn: Turn, view: View, anything: JsonValue): Promise<unknown[]> {
  const v6: V6<MessageMetadata, DataParts>[] = toUIMessages(view);
  const v7: V7<MessageMetadata, DataParts>[] = toUIMessages(view);
  const form = await turn.ask("How much?", z.object({ amount: z.number() }));
  const amount: number | undefined = form.accepted ? form.value.amount : undefined;
  // @ts-expect-error A reply may have no value.
  const unchecked: number = form.value.amount;
  const stored: { at: string; id: number | bigint } = await turn.run("t", { id: 1n }, async ({ id }) => ({
    at: new Date(),
    id,
  }));
  const nothing: null = await turn.run("t", anything, (args) => console.log(args));
  const later = await turn.run("t", {}, () => 1, { confirm: true, wait: false });
  const next: string | number = later.waiting ? later.link : later.value;
  // @ts-expect-error A misspelt gate does not compile.
  await turn.run("t", {}, () => 1, { confirmed: true });
  return [
    hasAnswers({ messages: v6 }),
    hasAnswers({ messages: v7 }),
    amount,
    unchecked,
    stored,
    nothing,
    next,
  ];
}
