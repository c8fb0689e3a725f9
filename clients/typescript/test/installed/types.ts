// Compiles only if the published types say what a user relies on.

import type { Message } from "@ag-ui/client";
import type { UIMessage as V6 } from "ai-v6";
import * as ai6 from "ai-v6";
import type { UIMessage as V7 } from "ai-v7";
import * as ai7 from "ai-v7";
import type {
  AppendResult,
  JsonValue,
  Ledger,
  LedgerOptions,
  Part,
  Reply,
  Session,
  Turn,
  View,
} from "interlog";
import { toAgUiMessages } from "interlog/ag-ui";
import {
  hasAnswers,
  toUIMessages,
  withInterlog,
  type DataParts,
  type MessageMetadata,
} from "interlog/ai-sdk";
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

export async function reading(ledger: Ledger): Promise<unknown[]> {
  const turn: Turn = await ledger.session("s").turn("m", "Hi", { supersede: true });
  const session: Session = turn.session;
  await turn.run("t", {}, () => 1, { effectKey: "e", onArgsDiffer: (part) => console.log(part.outcome) });
  const rate: number | undefined = (await ledger.stats({ since: new Date() })).approvals.approvalRate;
  const found = ledger.sessions({ tool: "t", state: "failed", labels: ["team"] });
  // @ts-expect-error A state that does not exist does not compile.
  const lost = ledger.sessions({ state: "lost" });
  const texts: (string | undefined)[] = [];
  for await (const event of session.events()) if (event.type === "turn_started") texts.push(event.data.text);
  return [rate, found, lost, texts];
}

export async function access(admin: Ledger, turn: Turn): Promise<unknown[]> {
  const { token, info } = await admin.createToken("bot", { role: "agent", ownSessions: true });
  // @ts-expect-error A guest's token is made by `createGuest`.
  await admin.createToken("ada", { role: "guest" });
  const options: LedgerOptions = { token: async () => (await admin.createGuest("s", "ada")).token };
  const { part } = await turn.prompt("Why?", { audience: "requester", wait: false });
  await admin.answer(part, { action: "decline", onBehalfOf: "ada" });
  return [token.length, info.state === "active", options, part.settledVia, part.imported?.by];
}

// A field that is added later is optional, so these keep compiling.
export const result: AppendResult = { seq: 1, turn: 1, duplicate: false, guidance: [] };
export const part: Part = {
  ...{
    session: "s",
    part: 1,
    turn: 1,
    openedAt: "",
    openedBy: "",
    argKeys: [],
    attributes: {},
    client: false,
  },
  ...{
    valuesDropped: false,
    requireConfirmation: false,
    options: [],
    edited: false,
    fields: [],
    warnings: [],
  },
  guidance: [],
  kind: "form",
};
export const reply: Reply<string> = { accepted: false, waiting: true, link: "", part };

export async function adapted(turn: Turn): Promise<number[]> {
  const inputSchema = z.object({ amount: z.number() });
  const six = ai6.streamText(
    await withInterlog(turn, {
      model: "any",
      prompt: "Hi",
      tools: { pay: ai6.tool({ inputSchema, execute: ({ amount }) => amount }) },
    }),
  );
  const seven = await ai7.generateText(
    await withInterlog(
      turn,
      {
        model: "any",
        prompt: "Hi",
        tools: { pay: ai7.tool({ inputSchema, execute: ({ amount }) => amount }) },
      },
      { effectKeys: { pay: ({ amount }: { amount: number }) => String(amount) } },
    ),
  );
  return [...(await six.staticToolResults), ...seven.staticToolResults].map(({ output }) => output);
}

export async function agents(turn: Turn): Promise<number[]> {
  const inputSchema = z.object({ amount: z.number() });
  const six = new ai6.ToolLoopAgent(
    await withInterlog(turn, { model: "any", tools: { pay: ai6.tool({ inputSchema, execute: () => 1 }) } }),
  );
  const seven = new ai7.ToolLoopAgent(
    await withInterlog(turn, {
      model: "any",
      tools: { pay: ai7.tool({ inputSchema, execute: () => 1 }) },
      toolApproval: { pay: "user-approval" as const },
    }),
  );
  const results = [await six.generate({ prompt: "Hi" }), await seven.generate({ prompt: "Hi" })];
  return results.flatMap(({ staticToolResults }) => staticToolResults.map(({ output }) => output));
}

export const agUiMessages: (view: View) => Message[] = toAgUiMessages;
