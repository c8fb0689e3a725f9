// Recording any tool's start and end, with no approval and no replay.

import { endWithError, endWithResult } from "./ending.js";
import { randomId } from "./ids.js";
import { parseJson, stringifyJson, type JsonValue } from "./json.js";
import { only, RECORD_OPTIONS, type RecordOptions } from "./options.js";
import type { Pass } from "./pass.js";

/** See `Turn.recorded`. */
export async function runRecorded<T>(
  pass: Pass,
  tool: string,
  args: unknown,
  work: () => T,
  options: RecordOptions,
): Promise<Awaited<T>> {
  const { session } = pass;
  const { signal, callId = randomId(), ...about } = only(options, RECORD_OPTIONS);
  const data = { ...about, callId, tool, args: jsonIfAny(args) };
  const part = await session.part((await pass.record({ type: "tool_started", data }, signal)).seq);
  let result: Awaited<T>;
  try {
    result = await work();
  } catch (thrown) {
    await endWithError(session, part, thrown);
    throw thrown;
  }
  await endWithResult(session, part, result);
  return result;
}

/** Recording must not break a tool whose arguments are not JSON. */
function jsonIfAny(value: unknown): JsonValue | undefined {
  try {
    return value === undefined ? undefined : parseJson(stringifyJson(value));
  } catch {
    return undefined;
  }
}
