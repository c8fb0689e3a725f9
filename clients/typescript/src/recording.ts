// Recording any tool's start and end, with no approval, and again in a replay.

import { randomId } from "./ids.js";
import { parseJson, stringifyJson, type JsonValue } from "./json.js";
import { checkOptions, RECORD_OPTIONS, type RecordOptions } from "./options.js";
import { openedPart, type Replay } from "./replay.js";
import { endWithError, endWithResult } from "./tool-end.js";
import { Meter } from "./usage.js";

/** In JSON as `stringifyJson` writes it, only a half that is alone has a surrogate's escape. */
const ESCAPE = /\\(?:(ud[89a-f]..)|.)/g;

/** See `Turn.recorded`. */
export async function runRecorded<T>(
  replay: Replay,
  tool: string,
  args: unknown,
  work: () => T,
  options: RecordOptions,
): Promise<Awaited<T>> {
  const { session } = replay;
  const { signal, callId = randomId(), ...about } = checkOptions(options, RECORD_OPTIONS);
  const data = { ...about, callId, tool, args: jsonIfAny(args) };
  const call = { type: "tool_started", data } as const;
  const part = await openedPart(session, call, await replay.record(call, signal));
  let result: Awaited<T>;
  try {
    result = await work();
  } catch (thrown) {
    await endWithError(session, part, thrown, new Meter());
    throw thrown;
  }
  await endWithResult(session, part, result, new Meter());
  return result;
}

/** Recording must not break a tool whose arguments are not JSON, or hold half a character. */
function jsonIfAny(value: unknown): JsonValue | undefined {
  try {
    if (value === undefined) return undefined;
    return parseJson(
      stringifyJson(value).replace(ESCAPE, (escape, half?: string) => (half ? "\uFFFD" : escape)),
    );
  } catch {
    return undefined;
  }
}
