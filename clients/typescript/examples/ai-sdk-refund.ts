// An agent of the AI SDK whose refund needs an approval, and is paid once however often the process dies.
//
//   npx tsx ai-sdk-refund.ts ticket-7            # waits; approve in `interlog inbox`, or on the server's page
//   npx tsx ai-sdk-refund.ts ticket-7 --pause    # exits while it waits; approve, then run it again
//
// The model is scripted, so no key is needed. Put a real model in its place.

import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { generateText, stepCountIs, tool, type ModelMessage } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Ledger } from "interlog";
import { resumeMessages, withInterlog } from "interlog/ai-sdk";
import { z } from "zod";

const [ticket = "ticket-7", pause] = process.argv.slice(2);
const saved = `${encodeURIComponent(ticket)}.messages.json`;

const refund = tool({
  description: "Pays money back to the customer.",
  inputSchema: z.object({ amount: z.number().positive() }),
  needsApproval: true,
  execute: ({ amount }) => {
    appendFileSync("payments.txt", `${ticket} ${amount}\n`);
    return `Refunded ${amount}.`;
  },
});

const model = new MockLanguageModelV3({
  doGenerate: async ({ prompt }) => {
    const last = prompt.at(-1);
    const result =
      last?.role === "tool" ? last.content.find((part) => part.type === "tool-result") : undefined;
    const call = { toolCallId: crypto.randomUUID(), toolName: "refund", input: '{"amount":40}' };
    return {
      content: [
        result
          ? { type: "text", text: "value" in result.output ? String(result.output.value) : "" }
          : { type: "tool-call", ...call },
      ],
      finishReason: { unified: result ? "stop" : "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});

const request = "I want my money back.";
const turn = await new Ledger().session(ticket).turn("message-1", request);
const messages: ModelMessage[] | undefined = existsSync(saved)
  ? await resumeMessages<ModelMessage>(turn, JSON.parse(readFileSync(saved, "utf8")))
  : [{ role: "user", content: request }];

if (messages) {
  const settings = { model, messages, tools: { refund }, stopWhen: stepCountIs(5) };
  const result = await generateText(await withInterlog(turn, settings, { wait: !pause }));
  if (result.finishReason === "tool-calls")
    writeFileSync(saved, JSON.stringify([...messages, ...result.response.messages]));
  console.log(result.text || `waiting at ${turn.session.link()}`);
} else {
  console.log(`waiting at ${turn.session.link()}`);
}
