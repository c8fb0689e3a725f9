// The way back: what a person did on the page becomes answers in the ledger.

import { hasReason } from "../errors.js";
import type { Answer, NewEvent } from "../events.js";
import type { Part } from "../gen/types.js";
import { isObject } from "../json.js";
import { isWaiting } from "../parts.js";
import type { Session } from "../session.js";
import { unsentAnswers, type PageTool } from "./page.js";
import type { PageMessage } from "./types.js";

/** What became of a page's answers. */
export interface Submitted {
  /** The parts that were settled just now. */
  settled: number[];
  /** For each answer that was refused, what is wrong with it, by field. Its part still waits. */
  errors: Map<number, Record<string, string>>;
}

/**
 * Records the approval responses and tool outputs in a page's message. An answer that comes second is
 * dropped, since the first one stands. The session needs a token that may answer.
 */
export async function submitAnswers(session: Session, message: PageMessage): Promise<Submitted> {
  const submitted: Submitted = { settled: [], errors: new Map() };
  for (const [number, tool] of unsentAnswers(message)) {
    try {
      const part = await session.part(number);
      const event = isWaiting(part) ? eventFor(part, tool) : undefined;
      if (!event) continue;
      await session.record(event);
      submitted.settled.push(number);
    } catch (error) {
      if (hasReason(error, "ALREADY_SETTLED", "SESSION_CLOSED")) continue;
      if (!hasReason(error, "INVALID_ANSWER", "INVALID_EVENT", "TOO_LARGE")) throw error;
      submitted.errors.set(
        number,
        Object.keys(error.fields).length > 0 ? error.fields : { content: error.message },
      );
    }
  }
  return submitted;
}

function eventFor({ part, kind, requireConfirmation }: Part, tool: PageTool): NewEvent | undefined {
  const answer = (data: Answer): NewEvent => ({ type: "answer", data: { ...data, part } });
  // Only an approval response decides a gated call. A tool output must never pass for one.
  if (requireConfirmation !== (tool.state === "approval-responded")) return undefined;
  if (requireConfirmation) {
    const { approved, reason } = tool.approval ?? {};
    if (typeof approved !== "boolean") return undefined;
    return answer({ action: approved ? "accept" : "decline", message: optionalText(reason) });
  }
  if (tool.state === "output-error") {
    const state = kind === "tool" ? "not_handled" : "degraded";
    return { type: "part_closed", data: { part, state, reason: optionalText(tool.errorText) } };
  }
  if (kind === "tool") return answer({ action: "accept", content: tool.output ?? null });
  // The ledger checks the action and the content, and its refusal goes back to the page.
  const { action = null, content, message } = isObject(tool.output) ? tool.output : {};
  return answer({ action: action as Answer["action"], content, message: optionalText(message) });
}

function optionalText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}
