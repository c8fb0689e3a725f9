// The events that bring a client's copy of a turn up to date.

import { canShow } from "../ai-sdk/messages.js";
import type { Part, View } from "../gen/types.js";
import { callOf, messageIdOf, resultIdOf, resultOf, toAgUiMessages } from "./messages.js";

export type AgUiEvent = { type: string } & Record<string, unknown>;

/** Knows what one client has of one turn. */
export class TurnSync {
  /** For each message that the client has: its text, or its call's arguments. */
  readonly #sent = new Map<string, string>();
  /** A part that has not changed is the same object in the next view. */
  readonly #synced = new WeakSet<Part>();
  #closing: AgUiEvent[] = [];
  #streaming?: string;

  constructor(private readonly turn: number) {}

  partsOf(view: View): Part[] {
    return view.parts.filter((part) => part.turn === this.turn && canShow(part));
  }

  /** The earlier turns, and as much of this one as the client has. The rest is left to come as events. */
  snapshot(view: View, known: ReadonlySet<string>): AgUiEvent {
    const coming = new Set<string>();
    for (const part of this.partsOf(view)) {
      const [id, resultId] = [messageIdOf(part), resultIdOf(part)];
      if (known.has(id))
        this.#sent.set(id, part.kind === "text" ? (part.text ?? "") : callOf(part).function.arguments);
      else coming.add(id);
      if (known.has(id) && known.has(resultId)) this.#sent.set(resultId, resultOf(part)?.content ?? "");
      else coming.add(resultId);
    }
    const turns = view.turns.filter(({ turn }) => turn <= this.turn);
    const messages = toAgUiMessages({ ...view, turns }).filter(({ id }) => !coming.has(id));
    return { type: "MESSAGES_SNAPSHOT", messages };
  }

  *update(view: View): Generator<AgUiEvent> {
    for (const part of this.partsOf(view)) {
      if (this.#synced.has(part)) continue;
      this.#synced.add(part);
      yield* part.kind === "text" ? this.#text(part) : this.#call(part);
    }
  }

  /** The ledger has no end of a text, so one ends when something else comes, and starts again if it grows. */
  *endText(): Generator<AgUiEvent> {
    yield* this.#closing;
    [this.#closing, this.#streaming] = [[], undefined];
  }

  *#text(part: Part): Generator<AgUiEvent> {
    const [messageId, text] = [messageIdOf(part), part.text ?? ""];
    const had = this.#sent.get(messageId);
    if (had?.length === text.length) return;
    const isThought = part.channel === "reasoning";
    const event = (type: string, more?: object): AgUiEvent => ({ type, messageId, ...more });
    const kind = isThought ? "REASONING_MESSAGE" : "TEXT_MESSAGE";
    if (this.#streaming !== messageId) {
      yield* this.endText();
      if (isThought) yield event("REASONING_START");
      yield event(`${kind}_START`, { role: isThought ? "reasoning" : "assistant" });
      this.#streaming = messageId;
      this.#closing = [event(`${kind}_END`), ...(isThought ? [event("REASONING_END")] : [])];
    }
    this.#sent.set(messageId, text);
    if (text) yield event(`${kind}_CONTENT`, { delta: text.slice(had?.length) });
  }

  *#call(part: Part): Generator<AgUiEvent> {
    const { id: toolCallId, function: call } = callOf(part);
    const parentMessageId = messageIdOf(part);
    // A call that is sent again has its arguments replaced, as an edit needs.
    if (this.#sent.get(parentMessageId) !== call.arguments) {
      this.#sent.set(parentMessageId, call.arguments);
      yield* this.endText();
      yield { type: "TOOL_CALL_START", toolCallId, toolCallName: call.name, parentMessageId };
      yield { type: "TOOL_CALL_ARGS", toolCallId, delta: call.arguments };
      yield { type: "TOOL_CALL_END", toolCallId };
    }
    const result = resultOf(part);
    if (result && this.#sent.get(result.id) !== result.content) {
      this.#sent.set(result.id, result.content);
      const { id: messageId, ...rest } = result;
      yield { type: "TOOL_CALL_RESULT", messageId, ...rest };
    }
  }
}
