// The way back: a client's `resume` becomes answers in the ledger.

import { faultsOf, isLate, isRefusal, optionalText } from "../chat/answers.js";
import { hasReason, invalid, LedgerError } from "../errors.js";
import type { Answer } from "../events.js";
import type { Part } from "../gen/types.js";
import { isObject } from "../json.js";
import { isWaiting, offersStanding } from "../parts.js";
import type { Session } from "../session.js";
import type { RunInput } from "./input.js";
import { readInterruptId } from "./interrupts.js";

type Entry = RunInput["resume"][number];

/** What became of a resume. */
export interface Resumed {
  /** The turn in which a part was settled just now. */
  turn?: number;
  /** The parts that have changed since the client saw them, and are to be shown again. */
  stale: Map<number, Record<string, string>>;
  /** The first answer that was refused. Its part still waits, and the other answers stand. */
  refusal?: { code: string; message: string };
}

export async function submitResume(session: Session, entries: Entry[], mayEdit: boolean): Promise<Resumed> {
  const resumed: Resumed = { stale: new Map() };
  for (const entry of entries) {
    const named = readInterruptId(entry.interruptId);
    try {
      if (!named) throw new LedgerError("PART_NOT_FOUND", "");
      const part = await session.part(named.part);
      if (!isWaiting(part)) continue;
      const answer = answerOf(part, entry, named.seenSeq);
      if (!mayEdit && part.requireConfirmation && answer.content !== undefined) {
        throw invalid("INVALID_ANSWER", "editedArgs", "is not for a guest to give");
      }
      const { state } = await session.answer(part.part, answer);
      if (!isWaiting({ state })) resumed.turn = part.turn;
    } catch (error) {
      const refuse = (code: string, fault: string): void => {
        resumed.refusal ??= {
          code,
          message: `The answer to interrupt ${entry.interruptId.slice(0, 40)} was refused. ${fault}`,
        };
      };
      if (hasReason(error, "PART_NOT_FOUND", "SESSION_NOT_FOUND"))
        refuse("PART_NOT_FOUND", "This thread has no such interrupt.");
      else if (!isRefusal(error)) {
        if (!isLate(error)) throw error;
      } else if (named && error.reason === "STALE_ANSWER") resumed.stale.set(named.part, faultsOf(error));
      else
        refuse(
          error.reason,
          Object.entries(faultsOf(error))
            .map((fault) => fault.join(": "))
            .join("; "),
        );
    }
  }
  return resumed;
}

function answerOf(part: Part, { status, payload }: Entry, seenSeq: number): Answer {
  if (status === "cancelled") return { action: "cancel" };
  // A client tool has run by now. To refuse its output as stale would make the client run it again.
  if (part.client) return { action: "accept", content: payload ?? null };
  if (part.kind !== "tool" && part.fields.length > 0) return { action: "accept", content: payload, seenSeq };
  const { approved, reason, editedArgs, standing } = isObject(payload) ? payload : {};
  if (typeof approved !== "boolean") throw invalid("INVALID_ANSWER", "approved", "must be true or false");
  const message = optionalText(reason);
  if (!approved) return { action: "decline", message };
  if (part.kind !== "tool") return { action: "accept", message, seenSeq };
  // The ledger reads null as no edit, and would approve the arguments that were to be changed.
  if (editedArgs !== undefined && !isObject(editedArgs))
    throw invalid("INVALID_ANSWER", "editedArgs", "must be an object");
  return {
    action: "accept",
    content: editedArgs,
    message,
    seenSeq,
    once: !(standing === true && offersStanding(part)),
  };
}
