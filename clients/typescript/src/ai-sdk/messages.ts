// A view as UI messages. The stream is built from the same pieces, so the two agree.

import { isOver } from "../chat/turns.js";
import type { Part, View } from "../gen/types.js";
import { Decimal, isNothing, isObject, stringifyJson } from "../json.js";
import { asItWasAnswered, isDenied, isRefused, isWaiting, neverRan, offersStanding } from "../parts.js";
import type { ApprovalData, DataPart, Decision, MessageMetadata, QuestionData, RenderData } from "./types.js";
import type { TextPart, ToolPart, ToolState, UIMessage } from "./types.js";

/** The name under which the policy approves. */
const LEDGER = "ledger";

/** A session as stored messages: for each turn, the user's text and one assistant message. */
export function toUIMessages(view: View): UIMessage[] {
  const byTurn = new Map<number, Part[]>(view.turns.map(({ turn }) => [turn, []]));
  for (const part of view.parts.filter(canShow)) byTurn.get(part.turn)?.push(part);
  return view.turns.flatMap(({ turn, text }) => {
    const parts = byTurn.get(turn) ?? [];
    const messages: UIMessage[] = [];
    if (text !== undefined) {
      messages.push({ id: `user-${turn}`, role: "user", parts: [{ type: "text", text, state: "done" }] });
    }
    if (parts.length > 0) messages.push(assistantMessage(view, turn, parts));
    return messages;
  });
}

/** A page would refuse a whole message for one part of a kind or channel that only a newer ledger knows. */
export function canShow({ kind, channel }: Part): boolean {
  return !([kind, channel] as unknown[]).includes("unspecified");
}

function assistantMessage(view: View, turn: number, parts: Part[]): UIMessage {
  const starts = stepStarts(parts);
  const shown = parts.flatMap((part): UIMessage["parts"] => [
    ...(starts.has(part.part) ? [{ type: "step-start" } as const] : []),
    ...(part.kind === "text" ? [textPart(part)] : [toolPart(part), ...dataParts(part)]),
  ]);
  if (isOver(view, turn) && endsInCalls(parts, starts)) shown.push({ type: "step-start" });
  return { id: messageIdOf(turn), role: "assistant", metadata: metadataOf(view, turn, parts), parts: shown };
}

export function messageIdOf(turn: number): string {
  return `turn-${turn}`;
}

export function turnOf(messageId: string): number | undefined {
  return /^turn-\d{1,15}$/.test(messageId) ? Number(messageId.slice("turn-".length)) : undefined;
}

/** A page merges this into what it has, so only a null or a list can take something away. */
export function metadataOf(
  view: View,
  turn: number,
  parts: Part[],
  errors?: ReadonlyMap<number, Record<string, string>>,
): MessageMetadata {
  const waiting = parts.filter(isWaiting).map(({ part }) => String(part));
  const gated = parts.filter(isForPeople);
  const approvals = gated.map((part) => approvalData(part, errors?.get(part.part)));
  const waitsForOthers = view.awaitingHuman && !isOver(view, turn) && waiting.length === 0;
  const seenSeq = waiting.length > 0 ? view.lastSeq : null;
  const { imported } = view;
  return { interlog: { turn, waiting, waitsForOthers, seenSeq, approvals, ...(imported && { imported }) } };
}

/** Whether a call needs or needed a person's approval. What the policy decides must not look like a person's word. */
function isForPeople(part: Part): boolean {
  return part.requireConfirmation && !isDenied(part) && part.approvedBy !== LEDGER;
}

export function approvalData(part: Part, errors?: Record<string, string>): ApprovalData {
  return {
    toolCallId: String(part.part),
    askedBy: part.openedBy,
    agent: part.agent,
    warnings: part.warnings,
    offersStanding: offersStanding(part),
    neverRan: neverRan(part),
    restoredAt: part.restoredAt,
    ...ruleData(part),
    errors,
  };
}

/** A page is not told who is in a group. */
function ruleData({ policy, votes = [], editedBy }: Part): Partial<ApprovalData> {
  if (!policy) return {};
  const { rule, outcome, approvers, approvals, message } = policy;
  return {
    policy: { rule, outcome, approvers, approvals, message },
    votes: votes.map(({ actor }) => actor),
    editedBy,
  };
}

/**
 * The parts that begin a step: the first, and each that opened once all calls of the step before were done.
 * So a call that is still open is always in the last step, which is the only one that the SDK updates freely.
 */
export function stepStarts(parts: Part[]): Set<number> {
  const starts = new Set<number>();
  let doneAt: number | undefined;
  for (const part of parts) {
    if (starts.size === 0 || (doneAt !== undefined && doneAt <= Date.parse(part.openedAt))) {
      starts.add(part.part);
      doneAt = undefined;
    }
    if (part.kind !== "text") doneAt = Math.max(doneAt ?? 0, doneTime(part));
  }
  return starts;
}

/** The SDK's own `sendAutomaticallyWhen` rules would post such a message for ever, unless a step follows. */
export function endsInCalls(parts: Part[], starts: Set<number>): boolean {
  const last = parts.findLastIndex(({ part }) => starts.has(part));
  return parts.slice(last).some(({ kind }) => kind !== "text");
}

function doneTime(part: Part): number {
  const time = isOpen(part) ? undefined : (part.endedAt ?? part.settledAt);
  return time === undefined ? Infinity : Date.parse(time);
}

function isOpen(part: Part): boolean {
  return isWaiting(part) || part.state === "approved" || part.state === "running";
}

export function textPart({ part, channel = "text", text = "" }: Part): TextPart {
  return { type: channel, text, state: "done", providerMetadata: { interlog: { part } } };
}

/** Call ids are reused, so the part's number is the `toolCallId`. */
export function toolPart(part: Part): ToolPart {
  const args = part.approvedArgs ?? part.editedArgs ?? part.args;
  const input = isNothing(args) ? {} : forPage(args);
  return { type: `tool-${part.tool ?? ""}`, toolCallId: String(part.part), input, ...toolState(part) };
}

function toolState(part: Part): ToolState {
  const id = String(part.part);
  const decision = <Approved extends boolean>(approved: Approved, reason?: string): Decision<Approved> =>
    reason === undefined ? { id, approved } : { id, approved, reason };
  const approved = part.approvedAt && isForPeople(part) ? { approval: decision(true) } : undefined;
  if (isForPeople(part)) {
    if (isWaiting(part)) return { state: "approval-requested", approval: { id } };
    if (isRefused(part)) return { state: "output-denied", approval: decision(false, part.reason) };
  }
  if (isOpen(part))
    return approved ? { state: "approval-responded", ...approved } : { state: "input-available" };
  const output = resultOf(part);
  if (output !== undefined) return { state: "output-available", output: forPage(output), ...approved };
  const error = errorOf(part);
  const errorText = neverRan(part) ? `Approved, never ran. ${error}` : error;
  return { state: "output-error", errorText, ...approved };
}

/** The output, if a page should take it for a result. A person's action always is one. */
function resultOf(part: Part): unknown {
  if (part.client && isRefused(part)) {
    return { action: part.state === "declined" ? "decline" : "cancel", message: part.error };
  }
  if (part.kind !== "tool") return part.output;
  const hasResult = part.state === "succeeded" || part.state === "submitted" || part.state === "skipped";
  return hasResult ? (part.output ?? null) : undefined;
}

/** Why a part has no result. A guest may be told no more than its state. */
export function errorOf({ error, output, state = "unknown" }: Part): string {
  if (error !== undefined) return error;
  if (output === undefined) return `It has no result, and its state is ${state}.`;
  return isObject(output) && typeof output.message === "string" ? output.message : stringifyJson(output);
}

/** The siblings of a tool part. Each has the part's number as its id, so a later one replaces it. */
export function dataParts(part: Part, errors?: Record<string, string>): DataPart[] {
  const {
    kind,
    openedBy: askedBy,
    agent,
    message,
    context,
    url,
    warnings,
    render: shown,
  } = asItWasAnswered(part);
  const toolCallId = String(part.part);
  const parts: DataPart[] = [];
  if (shown) {
    const safe = forPage(shown);
    const render = (isObject(safe) ? safe : { kind: shown.kind }) as RenderData["render"];
    parts.push({ type: "data-render", id: toolCallId, data: { toolCallId, render } });
  }
  if (kind !== "tool" && kind !== "text") {
    const fields = part.fields.map((field) => mapValues(field, forPage));
    const faults =
      errors && Object.fromEntries(Object.entries(errors).filter(([name]) => name !== "__proto__"));
    const data = {
      toolCallId,
      kind,
      askedBy,
      agent,
      message,
      context,
      url,
      fields,
      warnings,
      restoredAt: part.restoredAt,
      errors: faults,
    };
    parts.push({ type: "data-question", id: toolCallId, data: data as unknown as QuestionData });
  }
  return parts;
}

/**
 * A value that the page's parser will neither change nor refuse. It would round a big number, and a person
 * would approve what they never saw, so those go as strings. It throws on keys that could pollute a
 * prototype, so a value with one goes as its JSON text.
 */
function forPage(value: unknown): unknown {
  return hasRefusedKey(value) ? stringifyJson(value) : withoutBigNumbers(value);
}

function hasRefusedKey(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasRefusedKey);
  if (!isObject(value)) return false;
  const refused = ([key, member]: [string, unknown]): boolean =>
    key === "__proto__" ||
    (key === "constructor" && isObject(member) && Object.hasOwn(member, "prototype")) ||
    hasRefusedKey(member);
  return Object.entries(value).some(refused);
}

function withoutBigNumbers(value: unknown): unknown {
  if (typeof value === "bigint" || value instanceof Decimal) return value.toString();
  if (Array.isArray(value)) return value.map(withoutBigNumbers);
  return isObject(value) ? mapValues(value, withoutBigNumbers) : value;
}

function mapValues(object: object, map: (value: unknown) => unknown): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
}
