// What readers see, as plain objects. proto/interlog/v1/views.proto and forms.proto document each field.

import type { LedgerEvent } from "./events.js";
import type { JsonObject, JsonValue } from "./json.js";

/** RFC 3339, in UTC, to the millisecond. */
export type Time = string;

/** Where a call or question stands. */
export type PartState =
  | "pending"
  | "parked"
  | "approved"
  | "running"
  | "submitted"
  | "declined"
  | "cancelled"
  | "succeeded"
  | "failed"
  | "skipped"
  | "expired"
  | "superseded"
  | "withdrawn"
  | "unavailable"
  | "degraded"
  | "not_handled"
  | "unknown";

/** How a question is put. */
export type QuestionKind = "form" | "questions" | "prompt" | "url";

/** How to show a call. */
export type Render = JsonObject & { kind: string };

/** One text, tool call or question. */
export interface Part {
  session: string;
  /** Its number: the seq of the event that opened it. */
  part: number;
  turn: number;
  kind: "text" | "tool" | QuestionKind;
  /** Absent for text. */
  state?: PartState;
  agent?: string;
  openedAt: Time;
  openedBy: string;

  messageId?: string;
  channel?: "text" | "reasoning";
  text?: string;

  /** The runtime's name for the call. It is not unique. */
  callId?: string;
  tool?: string;
  /** The arguments as sent, or a question's payload. */
  args?: JsonValue;
  argKeys: string[];
  via?: string;
  attributes: Record<string, string>;
  renderKind?: string;
  render?: Render;
  /** A UI fulfils this call. */
  client: boolean;
  valuesDropped: boolean;

  requireConfirmation: boolean;
  inputSchema?: JsonValue;
  options: PermissionOption[];
  option?: string;
  /** The arguments that may run. */
  approvedArgs?: JsonValue;
  edited: boolean;
  approvedBy?: string;
  approvedAt?: Time;
  reusedFrom?: number;
  claimedAt?: Time;
  worker?: string;

  /** What a question asks. */
  message?: string;
  context?: string;
  url?: string;
  fields: Field[];
  warnings: string[];
  expiresAt?: Time;

  /** The result for the model. A settled part has this or `error`. */
  output?: JsonValue;
  error?: string;
  guidance: Guidance[];
  settledBy?: string;
  settledAt?: Time;
  /** The answer's message, or the reason for which it was closed. */
  reason?: string;
  waitMs?: number;
  endedAt?: Time;
  durationMs?: number;
}

/** One input of a question. */
export interface Field {
  /** Its key in an answer's `content`. */
  name: string;
  label: string;
  description?: string;
  type: "string" | "number" | "integer" | "boolean";
  format?: "date" | "date-time" | "email" | "uri" | "multiline" | "cron";
  required: boolean;
  nullable: boolean;
  default?: JsonValue;
  choices: { value: JsonValue; label: string; description?: string }[];
  multiple: boolean;
  allowOther: boolean;
  decimal: boolean;
  minimum?: JsonValue;
  maximum?: JsonValue;
  exclusiveMinimum?: JsonValue;
  exclusiveMaximum?: JsonValue;
  multipleOf?: JsonValue;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  uniqueItems: boolean;
  patterns: string[];
  hints?: JsonObject;
}

/** One way to settle an approval. */
export interface PermissionOption {
  id: string;
  name: string;
  kind: "allow_once" | "allow_always" | "reject_once" | "reject_always";
}

/** A suggestion to the model that comes with a result. */
export interface Guidance {
  tool: string;
  reason: string;
  when: string;
}

/** One turn in a view. */
export interface TurnInfo {
  turn: number;
  /** The user's message. */
  text?: string;
  startedAt?: Time;
  /** Absent while it is open. */
  endedAt?: Time;
  endReason?: string;
  renderMap: Record<string, Render>;
}

/** A session's settings. */
export interface Settings {
  title?: string;
  /** Makes this a subagent's session. */
  parent?: string;
  labels: Record<string, string>;
  /** No person is there: nothing waits and nothing is approved. */
  headless: boolean;
  capture: "full" | "keys_only";
  mode?: string;
  toolModes: Record<string, string[]>;
  metaTools: string[];
}

/** A session as of one event. */
export interface View {
  session: string;
  lastSeq: number;
  turn: number;
  /** Some part waits for a person. */
  awaitingHuman: boolean;
  /** Nothing waits for a person, and the runtime has not yet acted on a decision. */
  resumeDue: boolean;
  closed: boolean;
  settings: Settings;
  parts: Part[];
  turns: TurnInfo[];
  /** Feedback and tool requests. */
  metaEvents: LedgerEvent[];
}

/** A session in a list. */
export interface SessionInfo {
  session: string;
  title?: string;
  parent?: string;
  labels: Record<string, string>;
  lastSeq: number;
  turn: number;
  /** How many parts wait for a person. */
  waiting: number;
  closed: boolean;
  createdAt: Time;
  updatedAt: Time;
}

/** Whether a part waits for a person. */
export function isWaiting(part: Pick<Part, "state">): boolean {
  return part.state === "pending" || part.state === "parked";
}

/** Whether a person said no to a part or dismissed it. A run that was abandoned is `cancelled` too. */
export function isRefused(part: Part): boolean {
  const dismissed = part.state === "cancelled" && !part.endedAt && !part.approvedAt;
  return dismissed || part.state === "declined";
}
