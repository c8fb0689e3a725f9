// The routes behind a `useChat` page.

import { Chat, handlerOf, type HandlerOptions } from "../chat/chat.js";
import { HttpError, readJson } from "../chat/http.js";
import { hasReason } from "../errors.js";
import { randomId } from "../ids.js";
import { submitAnswers } from "./answers.js";
import { toUIMessages, turnOf } from "./messages.js";
import { isPageMessage, textOf } from "./page.js";
import { streamTurn, type StreamOptions } from "./stream.js";
import type { PageMessage, Version } from "./types.js";

/** What an agent is told beside its turn. */
export interface ChatContext {
  request: Request;
  /** The user's message. The ledger keeps its text; any files are here only. */
  text: string;
  /** The page's messages, which it can forge. `toUIMessages` gives the ledger's. */
  messages: PageMessage[];
}

/** How the routes reach the ledger and the agent. */
export interface ChatOptions extends HandlerOptions<ChatContext> {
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

/**
 * One handler for a chat's routes: `POST {api}` takes messages and answers, `GET {api}/{chatId}/stream`
 * resumes, and `GET {api}/{chatId}/messages` returns the stored messages.
 */
export function chatHandler(options: ChatOptions): (request: Request) => Promise<Response> {
  return handlerOf(options, async (request) => {
    if (request.method === "POST") return post(options, request);
    if (request.method === "GET") return get(options, request);
    return new Response("Use GET or POST.", { status: 405, headers: { allow: "GET, POST" } });
  });
}

async function get(options: ChatOptions, request: Request): Promise<Response> {
  const [chatId, route] = new URL(request.url).pathname.split("/").slice(-2);
  if (!chatId || (route !== "stream" && route !== "messages")) {
    throw new HttpError(404, "Use {api}/{chatId}/stream or {api}/{chatId}/messages.");
  }
  const chat = await Chat.enter(options, request, unlessItThrows(() => decodeURIComponent(chatId)) ?? chatId);
  if (route === "stream") return stream(chat, { version: options.version });
  const messages = await chat.shown.view().then(toUIMessages, (error: unknown) => {
    if (hasReason(error, "SESSION_NOT_FOUND")) return [];
    throw error;
  });
  return Response.json(messages, { headers: { "cache-control": "no-store" } });
}

async function post(options: ChatOptions, request: Request): Promise<Response> {
  const posted = await readPost(request);
  const chat = await Chat.enter(options, request, posted.id);
  const { messages, last, trigger } = posted;
  const { version } = options;
  // A person may answer and then type a new message without sending the answer first.
  const answered = messages.findLast(({ role }) => role === "assistant");
  const submitted = answered && (await submitAnswers(await chat.responder(), answered, posted));
  if (last.role === "user") {
    const context = contextOf(request, messages);
    const id = trigger === "regenerate-message" ? `${last.id}:${randomId()}` : last.id;
    const turn = await chat.send(id, context.text, context).catch((error: unknown) => {
      if (answered && hasReason(error, "AWAITING_CLAIM")) resume(chat, messages, answered);
      throw error;
    });
    return stream(chat, { version, turn });
  }
  const turn = turnOf(last.id);
  if (turn === undefined) {
    throw new HttpError(400, "The last message is neither the user's nor one from this chat's ledger.");
  }
  if (submitted?.settled.length) resume(chat, messages, last);
  return stream(chat, { version, turn, message: last, errors: submitted?.errors });
}

async function readPost(request: Request): Promise<Post> {
  const { id, messages, trigger, standing } = await readJson(request);
  if (typeof id === "string" && Array.isArray(messages) && messages.every(isPageMessage)) {
    const last = messages.at(-1);
    const ids = Array.isArray(standing) ? standing.filter((each) => typeof each === "string") : [];
    if (last) return { id, messages, last, trigger, standing: ids };
  }
  throw new HttpError(400, "Send what useChat sends: JSON with the chat's id and at least one message.");
}

function contextOf(request: Request, messages: PageMessage[]): ChatContext {
  const user = messages.findLast(({ role }) => role === "user");
  return { request, messages, text: user ? textOf(user) : "" };
}

/** Replays the turn of an answered message, with the chat as it was up to there. */
function resume(chat: Chat<ChatContext>, messages: PageMessage[], answered: PageMessage): void {
  const turn = turnOf(answered.id);
  const context = contextOf(chat.request, messages.slice(0, messages.indexOf(answered) + 1));
  if (turn !== undefined) chat.resume(turn, context);
}

function stream(
  { shown, onError, hasFailed, request }: Chat<ChatContext>,
  what: StreamOptions,
): Promise<Response> {
  return streamTurn(shown, { ...what, onError, hasFailed, signal: request.signal });
}

function unlessItThrows<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
