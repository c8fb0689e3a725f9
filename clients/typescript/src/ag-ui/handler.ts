// The endpoint behind an AG-UI client. A thread is a session, and a run is a stretch of a turn.

import { Chat, handlerOf, type HandlerOptions } from "../chat/chat.js";
import { serverSentEvents } from "../chat/sse.js";
import { endedInError, isActive, isOver } from "../chat/turns.js";
import { hasReason, LedgerError } from "../errors.js";
import type { View } from "../gen/types.js";
import { isWaiting } from "../parts.js";
import { readInput, textOf, type RunInput } from "./input.js";
import { interruptOf } from "./interrupts.js";
import { userIdOf } from "./messages.js";
import { submitResume, type Resumed } from "./resume.js";
import { TurnSync, type AgUiEvent } from "./sync.js";

/** What an agent is told beside its turn. */
export interface AgUiContext {
  request: Request;
  /** The user's message. The ledger keeps its text; any files are in `input` only. */
  text: string;
  /** All that the client sent, which it can forge. `toAgUiMessages` gives the ledger's messages. */
  input: RunInput;
}

/** How the endpoint reaches the ledger and the agent. The `chatId` of `authorize` is the thread's id. */
export type AgUiOptions = HandlerOptions<AgUiContext>;

/** The handler to which an AG-UI client posts its runs: a new message, a resume, or neither, to catch up. */
export function agUiHandler(options: AgUiOptions): (request: Request) => Promise<Response> {
  return handlerOf(options, async (request) => {
    if (request.method !== "POST")
      return new Response("Use POST.", { status: 405, headers: { allow: "POST" } });
    const input = await readInput(request);
    return new Run(await Chat.enter(options, request, input.threadId), input).respond();
  });
}

class Run {
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  #resumed: Resumed = { stale: new Map() };

  constructor(
    private readonly chat: Chat<AgUiContext>,
    private readonly input: RunInput,
  ) {
    this.#signal = AbortSignal.any([chat.request.signal, this.#stop.signal]);
  }

  async respond(): Promise<Response> {
    const { resume } = this.input;
    if (resume.length > 0)
      this.#resumed = await submitResume(await this.chat.responder(), resume, !this.chat.isGuest);
    const before = await this.#viewOrNone();
    const { turn: answered, refusal } = this.#resumed;
    const started = refusal ? undefined : await this.#sendAnyMessage(before);
    if (started === undefined && before) {
      if (answered === before.turn) this.#resume(before);
      else if (before.resumeDue) this.#pickUp(before);
    }
    return serverSentEvents(this.#events(started ?? before?.turn), this.#stop);
  }

  async #viewOrNone(): Promise<View | undefined> {
    return this.chat.shown.view({ signal: this.#signal }).catch((error: unknown) => {
      if (hasReason(error, "SESSION_NOT_FOUND")) return undefined;
      throw error;
    });
  }

  /** A snapshot gives the user's message the ledger's id, by which a later run is not taken for a new message. */
  async #sendAnyMessage(view: View | undefined): Promise<number | undefined> {
    const last = this.input.messages.at(-1);
    if (last?.role !== "user") return undefined;
    const text = textOf(last.content);
    if (view?.turns.some((known) => userIdOf(known.turn) === last.id && known.text === text))
      return undefined;
    return this.chat.send(last.id, text, this.#context(text)).catch((error: unknown) => {
      if (view && hasReason(error, "AWAITING_CLAIM")) this.#resume(view);
      throw error;
    });
  }

  #resume({ turn, turns }: View): void {
    this.chat.resume(turn, this.#context(turns.find((known) => known.turn === turn)?.text ?? ""));
  }

  /**
   * Moves the agent on after an answer given elsewhere. It gets this request, so a guest who only watches may not.
   * The ledger tells a guest who the requester is only if it is them.
   */
  #pickUp(view: View): void {
    if (!this.chat.isGuest || view.settings.requester !== undefined) this.#resume(view);
  }

  #context(text: string): AgUiContext {
    return { request: this.chat.request, text, input: this.input };
  }

  async *#events(turn: number | undefined): AsyncGenerator<AgUiEvent[]> {
    const { threadId, runId } = this.input;
    yield [{ type: "RUN_STARTED", threadId, runId }];
    const { refusal } = this.#resumed;
    if (refusal) yield [{ type: "RUN_ERROR", ...refusal }];
    else if (turn === undefined) yield [{ type: "MESSAGES_SNAPSHOT", messages: [] }, this.#finished()];
    else yield* this.#turn(turn);
  }

  async *#turn(turn: number): AsyncGenerator<AgUiEvent[]> {
    const sync = new TurnSync(turn);
    try {
      const last = yield* this.#follow(turn, sync);
      yield [...sync.endText(), await this.#ending(last, turn, sync)];
    } catch (error) {
      if (this.#signal.aborted) return;
      this.chat.onError(error);
      const code = error instanceof LedgerError ? error.reason : "INTERNAL";
      yield [
        ...sync.endText(),
        { type: "RUN_ERROR", code, message: `The ledger's stream broke off: ${code}.` },
      ];
    }
  }

  /** Streams the turn until it is over or waits for this user, and returns the last view. */
  async *#follow(turn: number, sync: TurnSync): AsyncGenerator<AgUiEvent[], View> {
    let last: View | undefined;
    for await (const view of this.chat.shown.watchOneHistory({ signal: this.#signal })) {
      if (!last) yield [sync.snapshot(view, new Set(this.input.messages.map(({ id }) => id)))];
      yield [...sync.update(view)];
      if (isOver(view, turn) || sync.partsOf(view).some(isWaiting)) return view;
      // A guest is not shown what waits for others, so the run stays open until they have answered.
      if (view.awaitingHuman !== (last?.awaitingHuman ?? false)) {
        yield [
          ...sync.endText(),
          { type: "CUSTOM", name: "interlog.waitsForOthers", value: view.awaitingHuman },
        ];
        if (!view.awaitingHuman && isActive(view)) this.#pickUp(view);
      }
      last = view;
    }
    throw new LedgerError("SESSION_ERASED", "the session's stream has ended before its turn");
  }

  async #ending(view: View, turn: number, sync: TurnSync): Promise<AgUiEvent> {
    if (isOver(view, turn)) {
      const hasFailed = endedInError(view, turn) || (await this.chat.hasFailed(turn));
      return hasFailed
        ? { type: "RUN_ERROR", code: "AGENT_FAILED", message: "The agent failed." }
        : this.#finished(view);
    }
    const interrupts = sync
      .partsOf(view)
      .filter(isWaiting)
      .map((part) => interruptOf(part, view.lastSeq, !this.chat.isGuest, this.#resumed.stale.get(part.part)));
    return this.#finished(view, { type: "interrupt", interrupts });
  }

  #finished(view?: View, outcome: object = { type: "success" }): AgUiEvent {
    const { threadId, runId } = this.input;
    const metadata = view?.imported && { interlog: { imported: view.imported } };
    return { type: "RUN_FINISHED", threadId, runId, outcome, metadata };
  }
}
