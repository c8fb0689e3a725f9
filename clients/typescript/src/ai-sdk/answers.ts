// The way back: what a person did on the page becomes answers in the ledger.

import { faultsOf, isLate, isRefusal, optionalText } from "../chat/answers.js";
import { hasReason, invalid } from "../errors.js";
import type { Answer, NewEvent } from "../events.js";
import type { AppendResult, Part } from "../gen/types.js";
import { isObject } from "../json.js";
import { isWaiting, offersStanding } from "../parts.js";
import type { Session } from "../session.js";
import { toolPart } from "./messages.js";
import { hasOtherInput, seenSeqOf, unsentAnswers, type PageTool } from "./page.js";
import type { PageMessage } from "./types.js";

/** What became of a page's answers. */
export interface Submitted {
  /** The parts that were settled just now. */
  settled: number[];
  /** The calls, if any, that took an approval as a vote and still wait for others. */
  voted?: number[];
  /** For each answer that was refused, what is wrong with it, by field. Its part still waits. */
  errors: Map<number, Record<string, string>>;
}

/** What a page says beside its message. */
export interface SubmitOptions {
  /** The `toolCallId`s whose approval, as the person was told, covers identical calls too. Any other is given once. */
  standing?: readonly string[];
  /** The person whose answers these are, if the session has a delegate's token. */
  onBehalfOf?: string;
}

/**
 * Records the approval responses and tool outputs in a page's message. An answer that comes second is
 * dropped, since the first one stands. The session needs a token that may answer.
 */
export async function submitAnswers(
  session: Session,
  message: PageMessage,
  { standing = [], onBehalfOf }: SubmitOptions = {},
): Promise<Submitted> {
  const seenSeq = seenSeqOf(message);
  const submitted: Submitted = { settled: [], errors: new Map() };
  for (const [number, tool] of unsentAnswers(message)) {
    try {
      const part = await session.part(number);
      if (!isWaiting(part)) continue;
      const event = part.requireConfirmation
        ? decision(part, tool, standing.includes(String(number)), seenSeq)
        : result(part, tool, seenSeq);
      if (!event) continue;
      const { state } = await record(session, event, onBehalfOf);
      (isWaiting({ state }) ? (submitted.voted ??= []) : submitted.settled).push(number);
    } catch (error) {
      if (isRefusal(error)) submitted.errors.set(number, faultsOf(error));
      else if (!isLate(error)) throw error;
    }
  }
  return submitted;
}

/** A guest or a delegate may not close a part, so what their page could not handle is dismissed instead. */
async function record(session: Session, event: NewEvent, onBehalfOf?: string): Promise<AppendResult> {
  try {
    return await (event.type === "answer"
      ? session.answer(event.data.part, { ...event.data, onBehalfOf })
      : session.record(event));
  } catch (error) {
    if (event.type !== "part_closed" || !hasReason(error, "PERMISSION_DENIED")) throw error;
    return session.answer(event.data.part, { action: "cancel", message: event.data.reason, onBehalfOf });
  }
}

/** Only an approval response decides a gated call. A tool output must never pass for one. */
function decision(part: Part, tool: PageTool, stands: boolean, seenSeq?: number): NewEvent | undefined {
  const { approved, reason } = tool.approval ?? {};
  if (tool.state !== "approval-responded" || typeof approved !== "boolean") return undefined;
  const message = optionalText(reason);
  if (!approved) return answer(part, { action: "decline", message });
  if (hasOtherInput(tool, toolPart(part).input)) {
    const fault =
      part.editedArgs === undefined
        ? "is not the call's, and an approval response cannot change it"
        : "has been edited; look at it again";
    throw invalid("INVALID_ANSWER", "input", fault);
  }
  return answer(part, { action: "accept", message, seenSeq, once: !(stands && offersStanding(part)) });
}

/** What the page made of a question or a client tool. */
function result(part: Part, tool: PageTool, seenSeq?: number): NewEvent | undefined {
  if (tool.state === "approval-responded") return undefined;
  if (tool.state === "output-error") {
    const state = part.kind === "tool" ? "not_handled" : "degraded";
    return { type: "part_closed", data: { part: part.part, state, reason: optionalText(tool.errorText) } };
  }
  // A client tool has run by now. To refuse its output as stale would make the page run it again.
  if (part.kind === "tool") return answer(part, { action: "accept", content: tool.output ?? null });
  // The ledger checks the action and the content, and its refusal goes back to the page.
  const { action = null, content, message } = isObject(tool.output) ? tool.output : {};
  return answer(part, {
    action: action as Answer["action"],
    content,
    message: optionalText(message),
    seenSeq,
  });
}

function answer({ part }: Part, data: Answer): NewEvent {
  return { type: "answer", data: { ...data, part } };
}
