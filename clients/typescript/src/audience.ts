// Marking a turn's calls for the requester by name, in place of an `audience` on each.

import { invalid } from "./errors.js";
import type { NewEvent } from "./events.js";
import { checkOptions } from "./options.js";

/** What to open with `audience: "requester"`. */
export interface ForRequester {
  /** Calls of these tools, client tools included. The requester may approve them, unless a rule leaves that to others. */
  tools?: readonly string[];
  /** Every question, those of the built-in tools included. */
  questions?: boolean;
}

/** A string in place of the list would match each tool whose name is a piece of it. @internal */
export function checkForRequester(which: ForRequester): ForRequester {
  const { tools = [], questions = false } = checkOptions(which, ["tools", "questions"]);
  if (!Array.isArray(tools)) throw invalid("INVALID_REQUEST", "tools", "must be an array of names");
  if (typeof questions !== "boolean") throw invalid("INVALID_REQUEST", "questions", "must be a boolean");
  return which;
}

/** @internal */
export function withAudience(event: NewEvent, { tools, questions }: ForRequester): NewEvent {
  const isMeant =
    event.type === "tool_started"
      ? tools?.includes(event.data.tool)
      : event.type === "elicitation" && questions;
  return isMeant ? ({ ...event, data: { ...event.data, audience: "requester" } } as NewEvent) : event;
}
