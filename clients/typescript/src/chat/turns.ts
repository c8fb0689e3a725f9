// How a turn stands, for a page.

import type { View } from "../gen/types.js";

/** A turn that ends for this reason shows as an error on the page. */
export const ERROR_REASON = "error";

/** Whether a turn has ended, or can no longer go on. */
export function isOver(view: View, turn: number): boolean {
  return view.closed || view.turn > turn || view.turns.some((known) => known.turn === turn && known.endedAt);
}

export function isActive(view: View): boolean {
  return view.turns.length > 0 && !isOver(view, view.turn);
}

export function endedInError(view: View, turn: number): boolean {
  return view.turns.some((known) => known.turn === turn && known.endReason === ERROR_REASON);
}
