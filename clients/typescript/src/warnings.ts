// What a developer should hear of, though it is no error. None names a value, since warnings end up in logs.

import { platform } from "#platform";
import type { Part } from "./gen/types.js";

/** An effect key found a call with other arguments. */
export function warnOfOtherArgs({ tool, part, session }: Part): void {
  const found = `${String(tool)} (part ${part} of ${session}) has this effect key and other arguments`;
  platform.warn("ArgsDifferWarning", `${found}. Those stand; give \`onArgsDiffer\` to handle this yourself`);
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
