// Asking a person.

import { LedgerError, samePart } from "./errors.js";
import type { Part, QuestionKind } from "./gen/types.js";
import { randomId } from "./ids.js";
import { isObject, type JsonValue } from "./json.js";
import type { AskOptions, RecordOptions } from "./options.js";
import { isRefused, isWaiting } from "./parts.js";
import { snapshot, type NewCall, type Replay } from "./replay.js";
import { validate, type Schema } from "./schema.js";

/** What has become of a question. */
export type Reply<T> = ({ accepted: true; value: T } | { accepted: false; value?: undefined }) & {
  /** It still waits for a person. Only with `wait: false`. */
  waiting: boolean;
  /** A person said no, or dismissed the question. */
  declined?: boolean;
  /** The person's words, or the reason for which the question was closed. */
  message?: string;
  /** An accepted answer as it is stored, before any schema has parsed it. */
  content?: JsonValue;
  /** The page on which a person answers. */
  link: string;
  /** Its `state` tells a refusal from an expiry, and its `output` or `error` is the result for a model. */
  part: Part;
};

/** A multiple-choice question. */
export interface Question {
  /** Keep it to 12 characters. Up to 100 are shown, with a warning. */
  header: string;
  question: string;
  /** Two to four. */
  options: { label: string; description: string; preview?: string }[];
  multiSelect?: boolean;
}

/** The answer to a multiple-choice question. */
export interface Selection {
  header: string;
  question: string;
  selectedLabels: string[];
  otherText?: string;
}

const VALUE_KEYS = { form: "content", url: "content", prompt: "answer", questions: "answers" } as const;

/** Opens a question or finds it again, and waits unless told not to. */
export async function elicit<T>(
  replay: Replay,
  kind: QuestionKind,
  payload: unknown,
  { signal, wait, callId = randomId(), ...rest }: AskOptions & { tool?: string },
): Promise<Reply<T>> {
  const data = { ...rest, callId, kind, payload: snapshot(payload, "payload") };
  const part = await openAndWait(replay, { type: "elicitation", data, signal }, wait);
  return reply(replay, part, (isObject(part.output) ? part.output[VALUE_KEYS[kind]] : undefined) ?? {});
}

/** As `elicit`, for a tool that a UI fulfils. */
export async function askClient(
  replay: Replay,
  tool: string,
  args: unknown,
  { signal, wait, callId = randomId(), ...rest }: AskOptions & RecordOptions,
): Promise<Reply<JsonValue>> {
  const data = { ...rest, callId, tool, args: snapshot(args ?? {}, "args"), client: true };
  const part = await openAndWait(replay, { type: "tool_started", data, signal }, wait);
  return reply(replay, part, part.output);
}

/** The reply with its value as the schema gives it. */
export async function parseReply<T>(schema: Schema, raw: Reply<JsonValue>): Promise<Reply<T>> {
  if (!raw.accepted) return raw;
  const parsed = await validate(schema, raw.value);
  if (!parsed.fields) return { ...raw, value: parsed.value as T };
  const message = `the ledger took the answer, but the schema refuses it (${parsed.summary}); ask again`;
  throw new LedgerError("INVALID_ANSWER", message, { part: raw.part, fields: parsed.fields });
}

function openAndWait(replay: Replay, call: NewCall, wait = true): Promise<Part> {
  return replay.open(call, async ({ part }) =>
    wait && isWaiting(part)
      ? samePart(part, await replay.session.wait(part.part, { signal: call.signal }))
      : part,
  );
}

function reply<T>(replay: Replay, part: Part, value: unknown): Reply<T> {
  const link = replay.session.link(part.part);
  const about = { waiting: isWaiting(part), declined: isRefused(part), message: part.reason, link, part };
  return part.state === "submitted"
    ? { ...about, accepted: true, value: value as T, content: value as JsonValue }
    : { ...about, accepted: false };
}
