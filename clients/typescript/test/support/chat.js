// The real `ai` packages, talking to a handler as a page would.

import assert from "node:assert/strict";
import * as v6 from "ai-v6";
import * as v7 from "ai-v7";
import { hasAnswers } from "interlog/ai-sdk";

export const SDKS = [
  [6, v6],
  [7, v7],
];

export function transportTo(ai, handler) {
  return new ai.DefaultChatTransport({
    api: "http://page.test/api/chat",
    fetch: (url, init) => handler(new Request(url, init)),
  });
}

export async function storedMessages(handler, id) {
  return (await handler(new Request(`http://page.test/api/chat/${encodeURIComponent(id)}/messages`))).json();
}

/** What `useChat` wraps. */
export function newChat(ai, handler, { messages = [], ...init }) {
  const state = {
    status: "ready",
    messages,
    pushMessage: (message) => (state.messages = [...state.messages, structuredClone(message)]),
    popMessage: () => (state.messages = state.messages.slice(0, -1)),
    replaceMessage: (index, message) =>
      (state.messages = state.messages.with(index, structuredClone(message))),
    snapshot: (value) => structuredClone(value),
  };
  let finished = () => undefined;
  const chat = new (class extends ai.AbstractChat {})({
    state,
    transport: transportTo(ai, handler),
    sendAutomaticallyWhen: hasAnswers,
    onFinish: () => setImmediate(finished),
    ...init,
  });
  /** Does something that sends an answer, and waits for the response. */
  chat.after = async (act) => {
    await Promise.all([new Promise((resolve) => (finished = resolve)), act()]);
    assert.ifError(chat.error);
  };
  chat.find = (type) => chat.lastMessage.parts.findLast((part) => part.type === type);
  return chat;
}

/** The message that the real parser makes of a response. */
export async function parse(ai, response) {
  const stream = await transportTo(ai, () => response).reconnectToStream({ chatId: "c" });
  let message;
  for await (message of ai.readUIMessageStream({ stream, terminateOnError: true }));
  return message;
}

/** A message without what differs between a stream and storage. */
export function essence({ id, metadata, parts }) {
  const bare = ({ providerExecuted, id, ...part }) => part;
  return JSON.parse(JSON.stringify({ id, metadata, parts: parts.map(bare) }));
}
