// Events as plain objects. proto/interlog/v1/events.proto documents each field.

import type { JsonValue } from "./json.js";
import type { Field, Guidance, PartState, PermissionOption, QuestionKind, Settings, Time } from "./views.js";

/** A person's decision. */
export type Action = "accept" | "decline" | "cancel";

/** How a person settles a question, an approval or a client tool. */
export interface Answer<Json = unknown> {
  action: Action;
  /** Field values, edited arguments, or a client tool's result. */
  content?: Json;
  /** The id of the chosen option. */
  option?: string;
  /** The person's words to the model. */
  message?: string;
}

/** A rating from an agent or a person. */
export interface Feedback {
  rating: "worked" | "partly" | "failed";
  tool?: string;
  part?: number;
  note?: string;
}

/** A tool that the agent missed. */
export interface ToolRequest {
  name: string;
  description: string;
  exampleCall?: string;
}

/** Names a call: exactly by its part, or as the newest with a call id. */
export interface CallReference {
  part?: number;
  callId?: string;
}

/** What calls and questions have in common. */
export interface Opening {
  callId: string;
  agent?: string;
  attributes?: Record<string, string>;
  expiresInMs?: number;
  occurrence?: number;
}

/** The data of each type of event. */
export interface EventData<Json = unknown> {
  session_configured: Partial<Settings>;
  turn_started: { text?: string; supersede?: boolean; attributes?: Record<string, string> };
  turn_ended: { reason?: string };
  text: { messageId: string; delta: string; channel?: "text" | "reasoning"; agent?: string };
  render_hint: CallReference & { render: Json };
  tool_started: Opening & {
    tool: string;
    args?: Json;
    argKeys?: string[];
    via?: string;
    render?: Json;
    client?: boolean;
    requireConfirmation?: boolean;
    inputSchema?: Json;
    options?: PermissionOption[];
    reuseApproval?: boolean;
  };
  tool_claimed: CallReference & { args?: Json; worker?: string };
  tool_ended: CallReference & {
    ok: boolean;
    skipped?: boolean;
    cancelled?: boolean;
    output?: Json;
    error?: string;
    durationMs?: number;
    worker?: string;
  };
  elicitation: Opening & { kind: QuestionKind; payload?: Json; tool?: string };
  answer: Answer<Json> & { part: number };
  part_closed: { part: number; state: PartState; reason?: string };
  feedback: Feedback;
  tool_requested: ToolRequest;
  session_closed: { reason?: string };
}

/** The name of a type of event. */
export type EventType = keyof EventData;

type Typed<Json> = { [T in EventType]: { type: T; data: EventData<Json>[T] } }[EventType];

/** An event on its way in. Without an `id` it gets a random one before the first try. */
export type NewEvent = Typed<unknown> & { id?: string };

/** An event as it is stored. */
export type LedgerEvent = Typed<JsonValue> & {
  id: string;
  session: string;
  seq: number;
  turn: number;
  time: Time;
  actor: string;
  part?: number;
  /** The part's state once this event has happened. */
  state?: PartState;
  /** The next event was committed together with this one. */
  continues: boolean;
  ruling?: Ruling;
};

/** What the ledger worked out about an event on entry. */
export interface Ruling {
  form?: Form;
  output?: JsonValue;
  error?: string;
  expiresAt?: Time;
  reusedFrom?: number;
  approvedBy?: string;
  durationMs?: number;
  guidance: Guidance[];
  valuesDropped: boolean;
  settings?: Settings;
  edited: boolean;
}

/** A question as the ledger read it. */
export interface Form {
  message: string;
  context?: string;
  url?: string;
  fields: Field[];
  warnings: string[];
}

/** What became of one event. */
export interface AppendResult {
  seq: number;
  turn: number;
  part?: number;
  /** The part's state at the time of the reply. */
  state?: PartState;
  /** Nothing was appended: its id or its occurrence was already there. */
  duplicate: boolean;
  guidance: Guidance[];
}

/** A batch is stored. */
export interface AppendResponse {
  results: AppendResult[];
  lastSeq: number;
}

/** One frame of the feed. Its `cursor` resumes after it. */
export type TailFrame = { cursor: string } & (
  | { type: "event"; data: LedgerEvent }
  | { type: "erased"; data: { session: string; time: Time; actor: string } }
  | { type: "caught_up" | "heartbeat" }
);
