// The shapes of events that the generated types do not have.

import type { Damage, Erasure, Imported, LedgerEvent, PartAnswer } from "./gen/types.js";
import type { ToolClaimed, ToolStarted, TypedData } from "./gen/types.js";

/** An event on its way in. Without an `id` it gets a random one before the first try. */
export type NewEvent = TypedData<unknown> & { id?: string };

/** How a person settles a question, an approval or a client tool. */
export type Answer<Json = unknown> = Omit<PartAnswer<Json>, "part">;

/** Names a call: exactly by its part, or as the newest with a call id. */
export type CallReference = Pick<ToolClaimed, "part" | "callId">;

/** @deprecated Use `ToolStarted` or `Elicitation`, which both have these fields. */
export type Opening = Pick<ToolStarted, "callId" | "agent" | "attributes" | "expiresInMs" | "occurrence">;

/** One frame of the feed. Its `cursor` resumes after it. */
export type TailFrame = { cursor: string } & (
  | {
      type: "event";
      data: LedgerEvent;
      /** Its session was imported, so this ledger did not witness it. */
      imported?: Imported;
    }
  | { type: "erased"; data: Erasure }
  | {
      type: "caught_up" | "heartbeat";
      /** On a heartbeat: entries that belong here cannot be read. */
      damaged?: Damage;
    }
);
