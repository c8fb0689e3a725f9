// Recording how a function ended. An end names no turn, since a late one still settles its part.

import { hasReason, messageOf, ResultNotRecorded } from "./errors.js";
import { parseJson, stringifyJson } from "./json.js";
import type { Session } from "./session.js";
import type { Part } from "./views.js";

/** Far below the limit on an event, so that no error is too large to record. */
const ERROR_CHARS = 10_000;
/** Begins the `error` of a success that has no output. Every SDK writes and reads the same words. */
const NOT_KEPT = "The call ran to its end, but its result could not be recorded";

/** Records a success. One whose result cannot be kept is still a success, or a model would try it again. */
export async function endWithResult(session: Session, part: Part, result: unknown): Promise<Part> {
  let fault: unknown;
  try {
    return await end(session, part, { ok: true, output: parseJson(stringifyJson(result)) }, result);
  } catch (error) {
    fault = error instanceof ResultNotRecorded ? error.cause : error;
    if (fault !== error && !hasReason(fault, "TOO_LARGE", "INVALID_EVENT")) throw error;
  }
  return end(session, part, { ok: true, error: `${NOT_KEPT}: ${errorText(fault)}` }, result);
}

/** Records a failure. */
export function endWithError(session: Session, part: Part, thrown: unknown): Promise<Part> {
  return end(session, part, { ok: false, error: errorText(thrown) });
}

/** Whether a call succeeded with a result that could not be kept. */
export function lacksResult(part: Part): boolean {
  return part.state === "succeeded" && part.error?.startsWith(NOT_KEPT) === true;
}

async function end(
  session: Session,
  part: Part,
  outcome: { ok: boolean } & Pick<Part, "output" | "error">,
  result?: unknown,
): Promise<Part> {
  try {
    const data = { ...outcome, part: part.part, worker: part.worker };
    const { state, guidance } = await session.record({ type: "tool_ended", data });
    return { ...part, state, guidance, output: outcome.output, error: outcome.error };
  } catch (cause) {
    throw new ResultNotRecorded(part, { result, cause });
  }
}

function errorText(thrown: unknown): string {
  return messageOf(thrown).slice(0, ERROR_CHARS);
}
