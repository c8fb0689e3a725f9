// What a developer should hear of, though it is no error. None names a value, since warnings end up in logs.

import { platform } from "#platform";
import { LedgerError, namesOf } from "./errors.js";
import type { Damage, Part } from "./gen/types.js";

/** An effect key found a call with other arguments. */
export function warnOfOtherArgs({ tool, part, session }: Part): void {
  const found = `${String(tool)} (part ${part} of ${session}) has this effect key and other arguments`;
  platform.warn("ArgsDifferWarning", `${found}. Those stand; give \`onArgsDiffer\` to handle this yourself`);
}

/** The feed has a gap, which a reader that looks only at events would miss. */
export function warnOfGap({ entries, sessions }: Damage, cursor: string): void {
  const gap = `the feed has a gap before the cursor ${cursor}: ${entries} of its entries cannot be read`;
  const known = sessions.length > 0 ? `. These sessions lost events: ${namesOf(sessions)}` : "";
  platform.warn("DamageWarning", gap + known);
}

/** One warning for each approved call that the end of a turn dropped. */
export function warnOfDropped(session: string, parts: readonly number[] = []): void {
  for (const part of parts) {
    platform.warn(
      "DroppedCallWarning",
      `part ${part} of ${session} was approved, but its turn ended before it ran`,
    );
  }
}

/** A call goes on, but nobody will see how far it is. */
export function warnOfLostProgress(session: string, part: number, error: unknown): void {
  const reason = error instanceof LedgerError ? `: ${error.reason}` : "";
  platform.warn("ProgressWarning", `the progress of part ${part} of ${session} is not recorded${reason}`);
}

/** A call or a turn has ended all the same. */
export function warnOfLostUsage(fault: string): void {
  platform.warn("UsageWarning", `some usage is not recorded: ${fault}`);
}
