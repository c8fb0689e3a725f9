// What the ledger may say to a page's answer.

import { hasReason, type LedgerError, type Reason } from "../errors.js";

/** The page is told of these, and their part still waits. */
const REFUSALS: Reason[] = [
  "INVALID_ANSWER",
  "INVALID_EVENT",
  "STALE_ANSWER",
  "TOO_LARGE",
  "NOT_AN_APPROVER",
  "ALREADY_VOTED",
  "POLICY_DENIED",
];

export function isRefusal(error: unknown): error is LedgerError {
  return hasReason(error, ...REFUSALS);
}

/** An answer that comes second is dropped, since the first one stands. */
export function isLate(error: unknown): boolean {
  return hasReason(error, "ALREADY_SETTLED", "SESSION_CLOSED");
}

/** What is wrong with an answer, by field. */
export function faultsOf(refusal: LedgerError): Record<string, string> {
  return Object.keys(refusal.fields).length > 0 ? refusal.fields : { content: refusal.message };
}

export function optionalText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}
