// Questions that readers ask of a part.

import type { Part } from "./gen/types.js";

/** Whether a part waits for a person. */
export function isWaiting(part: Pick<Part, "state">): boolean {
  return part.state === "pending" || part.state === "parked";
}

/** Whether a person said no to a part or dismissed it. */
export function isRefused(part: Part): boolean {
  if (part.outcome) return part.outcome === "declined";
  // A question has no outcome. A call that was abandoned is `cancelled` too, but has an end.
  return part.state === "declined" || (part.state === "cancelled" && !part.endedAt && !part.approvedAt);
}
