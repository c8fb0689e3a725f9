// The part of the AI SDK's protocol that the ledger speaks. These types fit `UIMessage` in v6 and v7.

import type { Field, Imported, Judgement, QuestionKind } from "../gen/types.js";

/** The major version of `ai` on the page. What is sent for 6 works on 7 too, with less detail on approvals. */
export type Version = 6 | 7;

/** On each assistant message. */
export interface MessageMetadata {
  interlog: {
    turn: number;
    /** The `toolCallId`s that wait for a person. */
    waiting: string[];
    /** The turn waits for a person, on a part that this page is not shown. */
    waitsForOthers?: boolean;
    /** The session was imported, so this ledger did not witness what it says. A guest is not told by whom. */
    imported?: Imported;
    /** The session's seq as of this message, while a part waits. The page's answers are given to that. */
    seenSeq?: number | null;
    /** One for each call that needs or needed a person's approval. */
    approvals?: ApprovalData[];
  };
}

/** What to show with a call's approval. */
export interface ApprovalData {
  toolCallId: string;
  /** The name of the token that asks. It is empty for a guest. */
  askedBy: string;
  /** Which agent asks, by the runtime's own word. */
  agent?: string;
  /** What is wrong with the arguments. */
  warnings: string[];
  /** The approval may cover identical calls too, if the page says so and names the call in `standing`. */
  offersStanding: boolean;
  /** It was approved, and ended before it ran. */
  neverRan: boolean;
  /** It was already waiting when the ledger was restored at this time, so it may have been answered and run since. */
  restoredAt?: string;
  /** What the policy says of the call, if a rule matched it. */
  policy?: Pick<Judgement, "rule" | "outcome" | "approvers" | "approvals" | "message">;
  /** Under a rule: the people who have accepted the input as it stands. For a guest, the names of others are empty. */
  votes?: string[];
  /** Under a rule: who last edited the input. */
  editedBy?: string;
  /** Why the page's last answer was refused, by field. */
  errors?: Record<string, string>;
}

/** How to show the tool part with this id. */
export interface RenderData {
  toolCallId: string;
  render: { kind: string } & Record<string, unknown>;
}

/** A question as the ledger read it, so that the page parses no schema. */
export interface QuestionData {
  toolCallId: string;
  kind: QuestionKind;
  /** The name of the token that asks. */
  askedBy?: string;
  /** Which agent asks, by the runtime's own word. */
  agent?: string;
  message?: string;
  context?: string;
  url?: string;
  fields: Field[];
  warnings: string[];
  /** It was already waiting when the ledger was restored at this time, so it may have been answered and run since. */
  restoredAt?: string;
  /** What was wrong with the page's last answer, by field. */
  errors?: Record<string, string>;
}

/** The data parts, by name. Use it as `UIMessage<MessageMetadata, DataParts>`. */
// eslint-disable-next-line @typescript-eslint/consistent-type-definitions -- an interface is no `Record`
export type DataParts = { render: RenderData; question: QuestionData };

export type DataPart =
  | { type: "data-render"; id: string; data: RenderData }
  | { type: "data-question"; id: string; data: QuestionData };

/** A tool part's state, with what belongs to it. */
export type ToolState =
  | { state: "input-available" }
  | { state: "approval-requested"; approval: { id: string } }
  | { state: "approval-responded"; approval: Decision<true> }
  | { state: "output-denied"; approval: Decision<false> }
  | { state: "output-available"; output: unknown; approval?: Decision<true> }
  | { state: "output-error"; errorText: string; approval?: Decision<true> };

export interface Decision<Approved extends boolean = boolean> {
  id: string;
  approved: Approved;
  reason?: string;
}

export type ToolPart = ToolState & { type: `tool-${string}`; toolCallId: string; input: unknown };

export interface TextPart {
  type: "text" | "reasoning";
  text: string;
  state: "done";
  providerMetadata?: { interlog: { part: number } };
}

/** A stored message. */
export interface UIMessage {
  id: string;
  role: "user" | "assistant";
  metadata?: MessageMetadata;
  parts: (TextPart | ToolPart | DataPart | { type: "step-start" })[];
}

/** A message from a page. Nothing in it is trusted beyond this shape. */
export interface PageMessage {
  id: string;
  role: string;
  metadata?: unknown;
  parts: readonly object[];
}

/** One chunk of a UI message stream. */
export type Chunk = { type: string } & Record<string, unknown>;
