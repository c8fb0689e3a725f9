// Questions that readers ask of a part.

import type { Part } from "./gen/types.js";

/** Whether a part waits for a person. */
export function isWaiting(part: Pick<Part, "state">): boolean {
  return part.state === "pending" || part.state === "parked";
}

/** Whether a person said no to a part or dismissed it, or the policy denied it. */
export function isRefused(part: Part): boolean {
  if (part.outcome) return part.outcome === "declined";
  // A question has no outcome. A call that was abandoned is `cancelled` too, but has an end.
  return part.state === "declined" || (part.state === "cancelled" && !part.endedAt && !part.approvedAt);
}

/** Whether the policy denied a call, so that no person was asked. */
export function isDenied({ state, policy }: Part): boolean {
  return state === "declined" && policy?.outcome === "deny";
}

/** Whether a call was approved, and ended before any worker claimed it. */
export function neverRan({ approvedBy, approvedAt, state }: Part): boolean {
  // A guest is told when another person approved, and not who.
  const wasApproved = (approvedBy ?? approvedAt) !== undefined;
  return wasApproved && (state === "expired" || state === "superseded" || state === "withdrawn");
}

/** Whether a plain approval is meant to cover identical calls too. Tell the person so, or answer with `once`. */
export function offersStanding({ reuseApproval = false, options }: Part): boolean {
  return reuseApproval && options.length === 0;
}

/** A part with the render that its answer was given to, which a later hint does not change. */
export function asItWasAnswered(part: Part): Part {
  if (!part.asAnswered) return part;
  const { render } = part.asAnswered;
  return { ...part, render, renderKind: render?.kind };
}
