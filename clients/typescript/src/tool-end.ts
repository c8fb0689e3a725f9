// Recording how a function ended. An end names no turn, since a late one still settles its part.

import { hasReason, messageOf, ResultNotRecorded } from "./errors.js";
import type { Outcome, Part, ToolEnded } from "./gen/types.js";
import { parseJson, stringifyJson, type JsonValue } from "./json.js";
import type { SessionLog } from "./session-log.js";
import { withUsage, type Meter } from "./usage.js";

/** Far below the limit on an event, so that no error is too large to record. */
const ERROR_CHARS = 10_000;

/** Records a success. One whose result cannot be kept is still a success, or a model would try it again. */
export async function endWithResult(
  session: SessionLog,
  part: Part,
  result: unknown,
  meter: Meter,
): Promise<Part> {
  let fault: unknown;
  try {
    const output = parseJson(stringifyJson(result));
    return await end(session, part, "succeeded", { ok: true, output }, meter, result);
  } catch (error) {
    fault = error instanceof ResultNotRecorded ? error.cause : error;
    if (fault !== error && !hasReason(fault, "TOO_LARGE", "INVALID_EVENT")) throw error;
  }
  const data = { ok: true, resultLost: true, error: errorText(fault) };
  return asStored(session, await end(session, part, "result_lost", data, meter, result));
}

/** A part to throw with, in the ledger's wording for a model. If it cannot be read, as it is known. */
export function asStored(session: SessionLog, ended: Part): Promise<Part> {
  return session.part(ended.part).catch(() => ended);
}

/** Records a failure. */
export function endWithError(session: SessionLog, part: Part, thrown: unknown, meter: Meter): Promise<Part> {
  return end(session, part, "failed", { ok: false, error: errorText(thrown) }, meter);
}

/** The part as this end leaves it, without another read. */
async function end(
  session: SessionLog,
  part: Part,
  outcome: Outcome,
  ending: ToolEnded<JsonValue>,
  meter: Meter,
  result?: unknown,
): Promise<Part> {
  try {
    const data = { ...ending, part: part.part, worker: part.worker };
    const { state, guidance } = await withUsage(meter, (usage) =>
      session.record({ type: "tool_ended", data: { ...data, usage } }),
    );
    return { ...part, state, outcome, guidance, output: ending.output, error: ending.error };
  } catch (cause) {
    throw new ResultNotRecorded({ ...part, outcome: undefined }, { result, cause });
  }
}

function errorText(thrown: unknown): string {
  return messageOf(thrown).slice(0, ERROR_CHARS);
}
