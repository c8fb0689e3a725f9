// The routes behind a `useChat` page.

import { hasReason, LedgerError, messageOf, NotRun, OutcomeUnknown, type Reason } from "../errors.js";
import { fingerprint, randomId } from "../ids.js";
import { isObject, parseJson } from "../json.js";
import type { Ledger } from "../ledger.js";
import type { TurnOptions } from "../options.js";
import type { Session, Turn } from "../session.js";
import { submitAnswers } from "./answers.js";
import { toUIMessages, turnOf } from "./messages.js";
import { isPageMessage, textOf } from "./page.js";
import { ERROR_REASON, streamTurn, type StreamOptions } from "./stream.js";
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
  /** Starts turns and reads. With tokens, give it the `agent` role. */
  ledger: Ledger;
  /** Records answers, under its token's name. With tokens, give it the `responder` role. Defaults to `ledger`. */
  responder?: Ledger | ((request: Request) => Ledger | Promise<Ledger>);
  /** The name of the session behind a chat, or nothing to refuse the request. Whoever passes can approve calls. */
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

interface Post {
  id: string;
  messages: PageMessage[];
  last: PageMessage;
  trigger?: unknown;
  standing: string[];
}

/** A refusal that the page may read. */
class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * One handler for a chat's routes: `POST {api}` takes messages and answers, `GET {api}/{chatId}/stream`
 * resumes, and `GET {api}/{chatId}/messages` returns the stored messages.
 */
export function chatHandler(options: ChatOptions): (request: Request) => Promise<Response> {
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
      if (status) return new Response(`${error.reason}: ${error.message}`, { status });
      withDefaults.onError(error);
      return new Response(`The ledger did not serve the request: ${error.reason}.`, { status: 502 });
    }
  };
}

/** One request. */
class ChatRequest {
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
    const messages = await session.view().then(toUIMessages, (error: unknown) => {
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

  async #session(chatId: string): Promise<Session> {
    const name = await this.options.authorize(this.request, chatId);
    if (typeof name !== "string") throw new HttpError(403, "You may not use this chat.");
    return this.options.ledger.session(name);
  }

  async #responder({ name }: Session): Promise<Session> {
    const { responder = this.options.ledger } = this.options;
    return (typeof responder === "function" ? await responder(this.request) : responder).session(name);
  }

  #stream(session: Session, what: StreamOptions = {}): Promise<Response> {
    const { version, onError } = this.options;
    return streamTurn(session, { ...what, version, onError, signal: this.request.signal });
  }

  /** An agent that throws ends its turn, or the page would wait for ever. */
  async #run(agent: ChatOptions["onMessage"], turn: Turn, context: ChatContext): Promise<void> {
    const report = (error: unknown): void => {
      if (!hasReason(error, "STALE_TURN")) this.options.onError(error);
    };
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

async function readPost(request: Request): Promise<Post> {
  // A form on another site cannot send this type, so it cannot approve a call with a visitor's cookies.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError(415, "Send application/json.");
  }
  const body = parseBody(await request.text());
  const { id, messages, trigger, standing }: Record<string, unknown> = isObject(body) ? body : {};
  if (typeof id === "string" && Array.isArray(messages) && messages.every(isPageMessage)) {
    const last = messages.at(-1);
    const ids = Array.isArray(standing) ? standing.filter((each) => typeof each === "string") : [];
    if (last) return { id, messages, last, trigger, standing: ids };
  }
  throw new HttpError(400, "Send what useChat sends: JSON with the chat's id and at least one message.");
}

function parseBody(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${messageOf(error)}`);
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
