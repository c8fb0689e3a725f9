// The routes behind a `useChat` page.

import { checkForRequester, type ForRequester } from "../audience.js";
import { hasReason, invalid, LedgerError, NotRun, OutcomeUnknown, type Reason } from "../errors.js";
import { fingerprint, randomId } from "../ids.js";
import type { Ledger } from "../ledger.js";
import type { TurnOptions } from "../options.js";
import type { Session, Turn } from "../session.js";
import { submitAnswers } from "./answers.js";
import { admit, becomeRequester, type Guest, type GuestOptions } from "./guest.js";
import { forbidden, HttpError, readPost, type Post } from "./http.js";
import { toUIMessages, turnOf } from "./messages.js";
import { textOf } from "./page.js";
import { endedInError, ERROR_REASON, streamTurn, type StreamOptions } from "./stream.js";
import type { PageMessage, Version } from "./types.js";

const STATUSES: Partial<Record<Reason, number>> = {
  INVALID_REQUEST: 400,
  INVALID_EVENT: 400,
  PART_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  AWAITING_CLAIM: 409,
  SESSION_CLOSED: 409,
  SESSION_ERASED: 410,
  TOO_LARGE: 413,
};

/** What an agent is told beside its turn. */
export interface ChatContext {
  request: Request;
  /** The user's message. The ledger keeps its text; any files are here only. */
  text: string;
  /** The page's messages, which it can forge. `toUIMessages` gives the ledger's. */
  messages: PageMessage[];
}

/** How the routes reach the ledger and the agent. */
export interface ChatOptions {
  /** Starts turns, and reads unless there is `guest`. With tokens, give it the `agent` role. */
  ledger: Ledger;
  /**
   * Makes the chat's user a guest of its session, who sees its turns, its text and what is meant for the requester,
   * and answers only that. Without it, they see all of the session. It excludes `responder`.
   */
  guest?: GuestOptions;
  /** What the turns given to `onMessage` and `onAnswer` open with `audience: "requester"`. */
  forRequester?: ForRequester;
  /** Records answers, under its token's name. With tokens, give it the `responder` role. Defaults to `ledger`. */
  responder?: Ledger | ((request: Request) => Ledger | Promise<Ledger>);
  /** The name of the session behind a chat, or nothing to refuse the request. Without `guest`, whoever passes can approve calls. */
  authorize: (request: Request, chatId: string) => string | undefined | Promise<string | undefined>;
  /** Runs the agent on a new message, or hands it to a worker. Whoever runs it ends the turn. */
  onMessage?: (turn: Turn, context: ChatContext) => unknown;
  /** Replays the agent after an answer. For agents that use `wait: false`; one that waits needs none. */
  onAnswer?: (turn: Turn, context: ChatContext) => unknown;
  /** Refuse a new message with 409 while an approved call has yet to run, where that call would be dropped. */
  keepApproved?: boolean;
  /** Hears what the page is not told. Defaults to `console.error`. */
  onError?: (error: unknown) => void;
  /** The major version of `ai` on the page. Defaults to 6. */
  version?: Version;
}

/**
 * One handler for a chat's routes: `POST {api}` takes messages and answers, `GET {api}/{chatId}/stream`
 * resumes, and `GET {api}/{chatId}/messages` returns the stored messages.
 */
export function chatHandler(options: ChatOptions): (request: Request) => Promise<Response> {
  if (options.guest && options.responder) {
    throw invalid(
      "INVALID_REQUEST",
      "responder",
      "excludes `guest`, since a guest answers with their own token",
    );
  }
  checkForRequester(options.forRequester ?? {});
  const withDefaults = { ...options, onError: options.onError ?? console.error };
  return async (request) => {
    try {
      const chat = new ChatRequest(withDefaults, request);
      if (request.method === "POST") return await chat.post();
      if (request.method === "GET") return await chat.get();
      return new Response("Use GET or POST.", { status: 405, headers: { allow: "GET, POST" } });
    } catch (error) {
      if (error instanceof HttpError) return new Response(error.message, { status: error.status });
      if (!(error instanceof LedgerError)) throw error;
      const status = STATUSES[error.reason];
      if (status && !options.guest) return new Response(`${error.reason}: ${error.message}`, { status });
      if (!status || status === 400) withDefaults.onError(error);
      // The message may have been written for the agent's token, so a guest gets none.
      if (status) return new Response(error.reason, { status });
      return new Response(`The ledger did not serve the request: ${error.reason}.`, { status: 502 });
    }
  };
}

/** One request. */
class ChatRequest {
  #guest?: Guest;

  constructor(
    private readonly options: ChatOptions & Required<Pick<ChatOptions, "onError">>,
    private readonly request: Request,
  ) {}

  async get(): Promise<Response> {
    const [chatId, route] = new URL(this.request.url).pathname.split("/").slice(-2);
    if (!chatId || (route !== "stream" && route !== "messages")) {
      throw new HttpError(404, "Use {api}/{chatId}/stream or {api}/{chatId}/messages.");
    }
    const session = await this.#session(unlessItThrows(() => decodeURIComponent(chatId)) ?? chatId);
    if (route === "stream") return this.#stream(session);
    const messages = await this.#shown(session)
      .view()
      .then(toUIMessages, (error: unknown) => {
        if (hasReason(error, "SESSION_NOT_FOUND")) return [];
        throw error;
      });
    return Response.json(messages, { headers: { "cache-control": "no-store" } });
  }

  async post(): Promise<Response> {
    const post = await readPost(this.request);
    const session = await this.#session(post.id);
    const { messages, last } = post;
    const context = this.#context(messages);
    // A person may answer and then type a new message without sending the answer first.
    const answered = messages.findLast(({ role }) => role === "assistant");
    const submitted = answered && (await submitAnswers(await this.#responder(session), answered, post));
    if (last.role === "user") {
      if (this.#guest) await becomeRequester(this.#guest, session);
      const start = { text: context.text, supersede: true, keepApproved: this.options.keepApproved };
      const turn = await startTurn(session, post, start).catch((error: unknown) => {
        if (answered && hasReason(error, "AWAITING_CLAIM")) this.#resume(session, messages, answered);
        throw error;
      });
      void this.#run(this.options.onMessage, turn, context);
      return this.#stream(session, { turn: turn.number });
    }
    const turn = turnOf(last.id);
    if (turn === undefined) {
      throw new HttpError(400, "The last message is neither the user's nor one from this chat's ledger.");
    }
    if (submitted?.settled.length) this.#resume(session, messages, last);
    return this.#stream(session, { turn, message: last, errors: submitted?.errors });
  }

  #context(messages: PageMessage[]): ChatContext {
    const user = messages.findLast(({ role }) => role === "user");
    return { request: this.request, messages, text: user ? textOf(user) : "" };
  }

  /** Replays the turn of an answered message, with the chat as it was up to there. */
  #resume(session: Session, messages: PageMessage[], answered: PageMessage): void {
    const turn = turnOf(answered.id);
    const context = this.#context(messages.slice(0, messages.indexOf(answered) + 1));
    if (turn !== undefined) void this.#run(this.options.onAnswer, session.replay(turn), context);
  }

  /** Lets the user in, and gives the session as the agent has it. */
  async #session(chatId: string): Promise<Session> {
    const name = await this.options.authorize(this.request, chatId);
    if (typeof name !== "string") throw forbidden();
    if (this.options.guest) this.#guest = await admit(this.options.guest, this.request, name);
    return this.options.ledger.session(name);
  }

  /** The session from which all that goes to the page is read. */
  #shown(session: Session): Session {
    return this.#guest?.session ?? session;
  }

  async #responder({ name }: Session): Promise<Session> {
    if (this.#guest) return this.#guest.session;
    const { responder = this.options.ledger } = this.options;
    return (typeof responder === "function" ? await responder(this.request) : responder).session(name);
  }

  #stream(session: Session, what: StreamOptions = {}): Promise<Response> {
    const { version, onError } = this.options;
    const { signal } = this.request;
    // A guest is not told why a turn ended, but a page must not take a failure for an empty reply.
    const hasFailed =
      this.#guest && (async (turn: number) => endedInError(await session.view({ signal }), turn));
    return streamTurn(this.#shown(session), { ...what, version, onError, signal, hasFailed });
  }

  /** An agent that throws ends its turn, or the page would wait for ever. */
  async #run(agent: ChatOptions["onMessage"], turn: Turn, context: ChatContext): Promise<void> {
    const report = (error: unknown): void => {
      if (!hasReason(error, "STALE_TURN")) this.options.onError(error);
    };
    turn.showToRequester(this.options.forRequester ?? {});
    try {
      await agent?.(turn, context);
    } catch (error) {
      const isOutcome = error instanceof NotRun;
      if (!isOutcome) report(error);
      // Another attempt may still be running that call, and the turn is its to end.
      if (error instanceof OutcomeUnknown) return;
      await turn.end({ reason: isOutcome ? error.part.state : ERROR_REASON }).catch(report);
    }
  }
}

/** History is never rewritten, so a regenerated or edited message is a new turn. */
async function startTurn(session: Session, { last, trigger }: Post, options: TurnOptions): Promise<Turn> {
  const start = (id: string): Promise<Turn> => session.turn(id, options);
  if (trigger === "regenerate-message") return start(`${last.id}:${randomId()}`);
  return start(last.id).catch((error: unknown) => {
    if (hasReason(error, "ID_CONFLICT")) return start(`${last.id}:${fingerprint(textOf(last))}`);
    throw error;
  });
}

function unlessItThrows<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
