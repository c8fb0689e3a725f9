// A view as AG-UI messages. The stream is built from the same pieces, so the two agree.

import { canShow, dataParts, toolPart, errorOf } from "../ai-sdk/messages.js";
import type { Part, View } from "../gen/types.js";
import { isNothing, stringifyJson } from "../json.js";

/** A stored message. It fits AG-UI's `Message`. */
export type AgUiMessage = { id: string } & (
  | { role: "user" | "reasoning"; content: string }
  | { role: "assistant"; content?: string; toolCalls?: ToolCall[] }
  | ToolMessage
);

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

interface ToolMessage {
  id: string;
  role: "tool";
  toolCallId: string;
  content: string;
  metadata: { interlog: object };
}

/** A session as messages: for each turn, the user's text, and a message for each text, call and result. */
export function toAgUiMessages(view: View): AgUiMessage[] {
  const byTurn = new Map<number, Part[]>(view.turns.map(({ turn }) => [turn, []]));
  for (const part of view.parts.filter(canShow)) byTurn.get(part.turn)?.push(part);
  return view.turns.flatMap(({ turn, text }): AgUiMessage[] => [
    ...(text === undefined ? [] : [{ id: userIdOf(turn), role: "user", content: text } as const]),
    ...(byTurn.get(turn) ?? []).flatMap(messagesOf),
  ]);
}

export function userIdOf(turn: number): string {
  return `user-${turn}`;
}

export function messageIdOf({ part }: Part): string {
  return `part-${part}`;
}

export function resultIdOf({ part }: Part): string {
  return `result-${part}`;
}

/** Call ids are reused, so the part's number is the call's id. The arguments are text, so no number is rounded. */
export function callOf(part: Part): ToolCall {
  const args = part.approvedArgs ?? part.editedArgs ?? part.args;
  const call = { name: part.tool ?? "", arguments: isNothing(args) ? "{}" : stringifyJson(args) };
  return { id: String(part.part), type: "function", function: call };
}

/** There is none until the part has ended. AG-UI's event has no field for a failure, so the metadata says it. */
export function resultOf(part: Part): ToolMessage | undefined {
  const shown = toolPart(part);
  if (!shown.state.startsWith("output-")) return undefined;
  const ok = shown.state === "output-available";
  const output = ok
    ? part.client
      ? shown.output
      : (part.output ?? null)
    : "errorText" in shown
      ? shown.errorText
      : errorOf(part);
  return {
    id: resultIdOf(part),
    role: "tool",
    toolCallId: String(part.part),
    content: typeof output === "string" ? output : stringifyJson(output),
    metadata: { interlog: { state: part.state, ok, ...renderOf(part) } },
  };
}

export function renderOf(part: Part): { render?: object } {
  const hint = dataParts(part).find((each) => each.type === "data-render");
  return hint ? { render: hint.data.render } : {};
}

function messagesOf(part: Part): AgUiMessage[] {
  const id = messageIdOf(part);
  if (part.kind === "text") {
    return [{ id, role: part.channel === "reasoning" ? "reasoning" : "assistant", content: part.text ?? "" }];
  }
  const result = resultOf(part);
  return [{ id, role: "assistant", toolCalls: [callOf(part)] }, ...(result ? [result] : [])];
}
