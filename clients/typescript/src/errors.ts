import type { ErrorReason } from "./gen/interlog/v1/errors_pb.js";
import type { Part } from "./gen/types.js";
import { idempotencyKey } from "./ids.js";
import { isDenied } from "./parts.js";

const MOST_NAMED = 10;

/** Why a request failed, such as `ALREADY_SETTLED`. */
export type Reason = Exclude<keyof typeof ErrorReason, "UNSPECIFIED">;

/** What an error says beside its reason and message. */
export interface ErrorDetails {
  part?: Part;
  fields?: Record<string, string>;
  event?: number;
  cause?: unknown;
}

/** The base of this package's errors. */
export class InterlogError extends Error {}

/** The ledger refused a request or was out of reach. Unless the reason is `OUTCOME_UNKNOWN`, it stored nothing. */
export class LedgerError extends InterlogError {
  override readonly name = "LedgerError";
  /** The part concerned, as it stands. Large values are left out. */
  readonly part?: Part;
  /** Field name to what is wrong with it. */
  readonly fields: Record<string, string>;
  /** The index in the batch of the event at fault. */
  readonly event?: number;

  constructor(
    readonly reason: Reason,
    message: string,
    details: ErrorDetails = {},
  ) {
    super(message, details);
    this.part = details.part;
    this.fields = details.fields ?? {};
    this.event = details.event;
  }
}

/** The ledger gave no service for as long as the client retried. */
export class Unavailable extends LedgerError {}

/** A later turn has begun. Stop working on this one. */
export class StaleTurn extends LedgerError {}

/** What the person saw has changed since `seenSeq`. The part still waits, so show it again. */
export class StaleAnswer extends LedgerError {}

/** A turn with `keepApproved` would drop an approved call. Run or withdraw that call first. */
export class AwaitingClaim extends LedgerError {}

/** The policy asks for an approval, and the sender would not have waited for it. Use `run`. */
export class ApprovalRequired extends LedgerError {}

/** The policy denies an edit, or a call that was not made through `run`. */
export class PolicyDenied extends LedgerError {}

/** The call's rule leaves it to other people. `part.policy` names them. */
export class NotAnApprover extends LedgerError {}

/** This person has accepted these arguments already. The call waits for someone else. */
export class AlreadyVoted extends LedgerError {}

/** A call has no result. Its `part` says why, and `part.error` says it to a model. */
export abstract class CallError extends InterlogError {
  constructor(
    readonly part: Part,
    whatHappened: string,
    options?: ErrorOptions,
  ) {
    const denial = isDenied(part) ? part.error : undefined;
    super(denial ?? `${String(part.tool)} (part ${part.part} of ${part.session}) ${whatHappened}`, options);
  }
}

/** The call was closed without running. `part.state` says how: `expired`, say. */
export class NotRun extends CallError {
  override readonly name: string = "NotRun";
  /** The person's words, the message of the rule that denied the call, or why it was closed. */
  readonly reason?: string;

  constructor(part: Part) {
    super(part, `was not run: it is ${String(part.state)}${part.reason ? `: ${part.reason}` : ""}`);
    this.reason = part.reason;
  }
}

/** A person rejected or dismissed the call, or the policy denied it. A denial's message is for the model. */
export class Declined extends NotRun {
  override readonly name = "Declined";
}

/** The function threw, now or in an earlier attempt. In the attempt that ran it, `cause` is what it threw. */
export class ToolFailed extends CallError {
  override readonly name = "ToolFailed";

  constructor(part: Part, options?: ErrorOptions) {
    super(part, `failed: ${part.error ?? "no reason given"}`, options);
  }
}

/** Another attempt began the call and has recorded no end: it died, or it still runs. It is not run again. */
export class OutcomeUnknown extends CallError {
  override readonly name = "OutcomeUnknown";
  /** The key that the function was offered. */
  readonly idempotencyKey: string;

  constructor(part: Part) {
    const advice = "Find out whether it took effect, and record that with `Ledger.resolve`";
    super(part, `was begun by another attempt and has no recorded end. ${advice}`);
    this.idempotencyKey = idempotencyKey(part);
  }
}

/** The function ran, but the ledger does not have its result. Do not run it again. */
export class ResultNotRecorded extends CallError {
  override readonly name = "ResultNotRecorded";
  /** What the function returned, if it ran in this attempt. */
  readonly result: unknown;

  constructor(part: Part, options: ErrorOptions & { result?: unknown } = {}) {
    super(
      part,
      `ran, but its result is not in the ledger: ${messageOf(options.cause ?? part.error)}`,
      options,
    );
    this.result = options.result;
  }
}

/** A request is not a notice that can be trusted. Answer it with a 400, and do not act on it. */
export class InvalidNotice extends InterlogError {
  override readonly name = "InvalidNotice";

  constructor(
    readonly reason: "MISSING_HEADER" | "BAD_SIGNATURE" | "BAD_TIMESTAMP" | "BAD_BODY",
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Whether this is the ledger's error with one of these reasons. */
export function hasReason(error: unknown, ...reasons: Reason[]): error is LedgerError {
  return error instanceof LedgerError && reasons.includes(error.reason);
}

/** An error about one field. */
export function invalid(reason: Reason, field: string, fault: string): LedgerError {
  return new LedgerError(reason, `${field}: ${fault}`, { fields: { [field]: fault } });
}

/** A part that was read again. After a restore its number may belong to another, with another answer. */
export function samePart(known: Part, found: Part): Part {
  if (found.openedAt === known.openedAt) return found;
  const message = `the ledger was restored, and part ${known.part} of ${known.session} is another part now`;
  throw new LedgerError("PART_NOT_FOUND", message);
}

/** The end of a list that lacks these sessions. */
export function incomplete(damaged: string[]): LedgerError {
  const message = `this is not complete, since stored events of these sessions are damaged: ${namesOf(damaged)}`;
  const fields = Object.fromEntries(damaged.toSorted().map((name) => [name, "is damaged"]));
  return new LedgerError("DATA_LOSS", message, { fields });
}

/** The first few of these sessions, for a message. */
export function namesOf(sessions: string[]): string {
  const names = sessions.toSorted().map((name) => JSON.stringify(name));
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

/** What a thrown value says, whatever it is. */
export function messageOf(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return thrown.message || thrown.name;
    return typeof thrown === "object"
      ? JSON.stringify(thrown)
      : (thrown as { toString(): string }).toString();
  } catch {
    return "an error that cannot be shown";
  }
}
