// Reading the messages that a page sends.

import { isObject, stringifyJson, withSortedKeys } from "../json.js";
import type { PageMessage } from "./types.js";

/** A tool part as a page holds it. */
export interface PageTool {
  state?: unknown;
  input?: unknown;
  output?: unknown;
  errorText?: unknown;
  approval?: { id?: unknown; approved?: unknown; reason?: unknown };
}

/**
 * For `useChat`'s `sendAutomaticallyWhen`: true once the person has answered something that waits. Each
 * answer is sent as it is given, and none twice.
 */
export function hasAnswers({ messages }: { messages: readonly PageMessage[] }): boolean {
  const last = messages.at(-1);
  return last !== undefined && unsentAnswers(last).size > 0;
}

/** The parts that waited when the page last heard of them, and that it has answered since. */
export function unsentAnswers(message: PageMessage): Map<number, PageTool> {
  const waiting = at(message.metadata, "interlog", "waiting");
  const isAnswered = ([part, { state }]: [number, PageTool]): boolean =>
    Array.isArray(waiting) &&
    waiting.includes(String(part)) &&
    (state === "approval-responded" || state === "output-available" || state === "output-error");
  return new Map([...toolsOf(message.parts)].filter(isAnswered));
}

/** The session's seq when the page last heard of this message. One that an earlier release sent has none. */
export function seenSeqOf(message: PageMessage): number | undefined {
  const seq = at(message.metadata, "interlog", "seenSeq");
  return typeof seq === "number" ? seq : undefined;
}

/** Whether a page has put something else in place of the input that it was sent. It may leave that out. */
export function hasOtherInput({ input }: PageTool, sent: unknown): boolean {
  // Through the native parser, as the page's copy went.
  const spelling = (value: unknown): string =>
    JSON.stringify(withSortedKeys(JSON.parse(stringifyJson(value))));
  return input !== undefined && spelling(input) !== spelling(sent);
}

/** Tool parts by the ledger's number. */
export function toolsOf(parts: readonly object[]): Map<number, PageTool> {
  const tools = new Map<number, PageTool>();
  for (const part of parts) {
    const id = at(part, "toolCallId");
    if (typeof id === "string" && /^\d{1,15}$/.test(id)) tools.set(Number(id), part);
  }
  return tools;
}

/** How much of each text the page has, by the ledger's number. */
export function textLengthsOf(parts: readonly object[]): Map<number, number> {
  const lengths = new Map<number, number>();
  for (const part of parts) {
    const [number, text] = [at(part, "providerMetadata", "interlog", "part"), at(part, "text")];
    if (typeof number === "number" && typeof text === "string") {
      lengths.set(number, (lengths.get(number) ?? 0) + text.length);
    }
  }
  return lengths;
}

/** What a person typed. */
export function textOf({ parts }: PageMessage): string {
  const texts = parts.filter((part) => at(part, "type") === "text").map((part) => at(part, "text"));
  return texts.filter((text) => typeof text === "string").join("\n");
}

export function isPageMessage(value: unknown): value is PageMessage {
  if (!isObject(value) || typeof value.id !== "string" || typeof value.role !== "string") return false;
  return Array.isArray(value.parts) && value.parts.every(isObject);
}

export function at(value: unknown, ...path: string[]): unknown {
  return path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}
