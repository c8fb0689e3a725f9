// A turn as a UI message stream.

import { serverSentEvents } from "../chat/sse.js";
import { endedInError, isActive, isOver } from "../chat/turns.js";
import { invalid, LedgerError } from "../errors.js";
import type { Part, View } from "../gen/types.js";
import type { Abortable } from "../options.js";
import type { Session } from "../session.js";
import { canShow, messageIdOf, metadataOf } from "./messages.js";
import { MessageSync } from "./message-sync.js";
import type { Chunk, PageMessage, Version } from "./types.js";

const FORMAT = { headers: { "x-vercel-ai-ui-message-stream": "v1" }, lastLine: "[DONE]" };

/** What to stream. */
export interface StreamOptions extends Abortable {
  /** The major version of `ai` on the page. Defaults to 6. */
  version?: Version;
  /** Without it, the current turn, or 204 if that is over. */
  turn?: number;
  /** The page's copy of the turn's message. The stream continues it, and repeats none of its text. */
  message?: PageMessage;
  /** From `submitAnswers`. Each goes to the page in the `errors` of its question or approval. */
  errors?: ReadonlyMap<number, Record<string, string>>;
  /** Hears why the stream broke off. The page is told only the reason's name. */
  onError?: (error: unknown) => void;
  /** @internal Whether a turn that is over has failed, where the view does not say. */
  hasFailed?: (turn: number) => Promise<boolean>;
}

/** Streams a turn until it is over or a part of it waits for a person. */
export async function streamTurn(session: Session, options: StreamOptions = {}): Promise<Response> {
  const stop = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stop.signal]) : stop.signal;
  const views = session.watchOneHistory({ signal });
  const first = await views.next();
  if (first.done || (options.turn === undefined && !isActive(first.value))) {
    await views.return(undefined);
    return new Response(null, { status: 204 });
  }
  if (options.turn !== undefined && !first.value.turns.some(({ turn }) => turn === options.turn)) {
    await views.return(undefined);
    throw invalid("INVALID_REQUEST", "turn", `the session has no turn ${options.turn}`);
  }
  const chunks = follow(first.value, views, { ...options, signal });
  return serverSentEvents(chunks, stop, FORMAT);
}

/** The chunks for each view. */
async function* follow(
  first: View,
  later: AsyncGenerator<View>,
  options: StreamOptions,
): AsyncGenerator<Chunk[]> {
  const { turn = first.turn, version = 6, message, errors = new Map(), signal, onError } = options;
  const sync = new MessageSync(version, message?.parts ?? [], errors);
  const isShown = (part: Part): boolean => part.turn === turn && canShow(part);
  let view = first;
  let parts = view.parts.filter(isShown);
  try {
    yield [{ type: "start", messageId: messageIdOf(turn) }, ...sync.begin(parts), ...sync.update(parts)];
    while (!isOver(view, turn) && !view.awaitingHuman) {
      const next = await later.next();
      if (next.done) break;
      view = next.value;
      parts = view.parts.filter(isShown);
      yield [...sync.update(parts)];
    }
    const hasFailed = isOver(view, turn) && (endedInError(view, turn) || (await options.hasFailed?.(turn)));
    const finishReason = hasFailed ? "error" : isOver(view, turn) ? "stop" : "tool-calls";
    yield [
      ...sync.endTexts(),
      ...(isOver(view, turn) ? sync.endTurn(parts) : []),
      { type: "finish", finishReason, messageMetadata: metadataOf(view, turn, parts, errors) },
      ...(hasFailed ? [{ type: "error", errorText: "The agent failed." }] : []),
    ];
  } catch (error) {
    if (signal?.aborted) return;
    onError?.(error);
    const reason = error instanceof LedgerError ? error.reason : "INTERNAL";
    yield [...sync.endTexts(), { type: "error", errorText: `The ledger's stream broke off: ${reason}.` }];
  } finally {
    await later.return(undefined);
  }
}
