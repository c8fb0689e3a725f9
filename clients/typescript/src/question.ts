// Asking a person.

import { LedgerError } from "./errors.js";
import { randomId } from "./ids.js";
import { isObject, type JsonValue } from "./json.js";
import type { AskOptions, RecordOptions } from "./options.js";
import { snapshot, type Opening, type Pass } from "./pass.js";
import { check, type Schema } from "./schema.js";
import { isWaiting, type Part, type QuestionKind } from "./views.js";

/** What has become of a question. */
export type Reply<T> = ({ accepted: true; value: T } | { accepted: false; value?: undefined }) & {
  /** It still waits for a person. Only with `wait: false`. */
  waiting: boolean;
  /** The page on which a person answers. */
  link: string;
  /** Its `state` tells a refusal from an expiry, and its `output` or `error` is the result for a model. */
  part: Part;
};

/** A multiple-choice question. */
export interface Question {
  /** At most 12 characters. */
  header: string;
  question: string;
  /** Two to four. */
  options: { label: string; description: string }[];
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
  pass: Pass,
  kind: QuestionKind,
  payload: unknown,
  { key, signal, wait, callId = randomId(), ...rest }: AskOptions & { tool?: string },
): Promise<Reply<T>> {
  const data = { ...rest, callId, kind, payload: snapshot(payload, "payload") };
  const part = await settle(pass, { type: "elicitation", data, key, signal }, wait);
  return reply(pass, part, (isObject(part.output) ? part.output[VALUE_KEYS[kind]] : undefined) ?? {});
}

/** As `elicit`, for a tool that a UI fulfils. */
export async function delegate(
  pass: Pass,
  tool: string,
  args: unknown,
  { key, signal, wait, callId = randomId(), ...rest }: AskOptions & RecordOptions,
): Promise<Reply<JsonValue>> {
  const data = { ...rest, callId, tool, args: snapshot(args ?? {}, "args"), client: true };
  const part = await settle(pass, { type: "tool_started", data, key, signal }, wait);
  return reply(pass, part, part.output);
}

/** The reply with its value as the schema gives it. */
export async function parsed<T>(schema: Schema, raw: Reply<JsonValue>): Promise<Reply<T>> {
  if (!raw.accepted) return raw;
  const verdict = await check(schema, raw.value);
  if (!verdict.fields) return { ...raw, value: verdict.value as T };
  const message = `the ledger took the answer, but the schema refuses it (${verdict.summary}); ask again`;
  throw new LedgerError("INVALID_ANSWER", message, { part: raw.part, fields: verdict.fields });
}

function settle(pass: Pass, opening: Opening, wait = true): Promise<Part> {
  return pass.open(opening, async ({ part }) =>
    wait && isWaiting(part) ? pass.session.wait(part.part, { signal: opening.signal }) : part,
  );
}

function reply<T>(pass: Pass, part: Part, value: unknown): Reply<T> {
  const about = { waiting: isWaiting(part), link: pass.session.link(part.part), part };
  return part.state === "submitted"
    ? { ...about, accepted: true, value: value as T }
    : { ...about, accepted: false };
}
