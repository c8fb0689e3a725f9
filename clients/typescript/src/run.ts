// Running a tool at most once, and never unapproved.

import {
  Declined,
  hasReason,
  LedgerError,
  NotRun,
  OutcomeUnknown,
  ResultNotRecorded,
  samePart,
  ToolFailed,
} from "./errors.js";
import type { AppendResult, Part } from "./gen/types.js";
import { idempotencyKey, randomId } from "./ids.js";
import { isNothing, type JsonValue } from "./json.js";
import { checkOptions, RUN_OPTIONS, type RunOptions } from "./options.js";
import { isWaiting } from "./parts.js";
import { snapshot, type NewCall, type OpenCall, type Replay } from "./replay.js";
import { Reporter } from "./reporter.js";
import { jsonSchemaOf, validate } from "./schema.js";
import type { SessionLog } from "./session-log.js";
import { asStored, endWithError, endWithResult } from "./tool-end.js";
import { warnOfOtherArgs } from "./warnings.js";
import { sleep } from "./wire/retry.js";

const GRACE_MS = 5_000;
const POLL_MS = 200;

/** What a function is told beside its arguments. */
export interface Claim {
  /** Names this call for good. Pass it to a service that can drop a repeated request. */
  idempotencyKey: string;
  /** The call's part. */
  part: number;
  /** The caller's signal. Once the function has started, stopping is up to it. */
  signal?: AbortSignal;
}

/** A `Claim`, with a way to say how far the call is. */
export interface RunningCall extends Claim {
  /** Takes its progress, its partial output and its usage. */
  progress: Reporter;
}

/** A call that waits for a person, and the page on which they can settle it. */
export interface Pending {
  waiting: true;
  link: string;
  part: Part;
}

/** What a call that does not wait returns: its result, or where a person can settle it. */
export type Progress<T> = { waiting: false; value: T } | Pending;

type Work = (args: never, call: RunningCall) => unknown;

/** See `Turn.run`. */
export async function run(
  replay: Replay,
  tool: string,
  args: unknown,
  work: Work,
  options: RunOptions,
): Promise<Progress<JsonValue>> {
  const { onArgsDiffer = warnOfOtherArgs }: RunOptions = checkOptions(options, RUN_OPTIONS);
  if (typeof onArgsDiffer !== "function") throw new TypeError("onArgsDiffer must be a function");
  const given = snapshot(args ?? {}, "args");
  return replay.open(newCall(tool, given, options), async (open) => {
    if (open.result.argsDiffer) await onArgsDiffer(open.part);
    return complete(replay.session, open, given, work, options);
  });
}

/** Takes a call that is open through its approval, its claim and its run. @internal */
export async function complete(
  session: SessionLog,
  open: OpenCall,
  given: JsonValue,
  work: Work,
  options: RunOptions,
): Promise<Progress<JsonValue>> {
  const { signal, wait = true, graceMs = wait ? GRACE_MS : 0 } = options;
  let { part } = open;
  if (wait && isWaiting(part)) part = samePart(part, await session.wait(part.part, { signal }));
  if (isWaiting(part)) return { waiting: true, link: session.link(part.part), part };
  const call = part.state === "approved" ? await claim(session, part, signal) : { ...open, part };
  if (call.result?.mayRun)
    return {
      waiting: false,
      value: await perform(session, call.part, argsToRun(call.part, given), work, options),
    };
  if (call.result) await refuseOlderLedger(session, call.part, call.result);
  return { waiting: false, value: valueOf(await awaitEnd(session, call.part, graceMs, signal)) };
}

/** @internal */
export function newCall(tool: string, args: JsonValue, options: RunOptions): NewCall {
  const { confirm, inputSchema, signal, wait, graceMs, onArgsDiffer, callId = randomId(), ...rest } = options;
  const gate = { requireConfirmation: confirm, inputSchema: inputSchema && jsonSchemaOf(inputSchema) };
  const data = { ...rest, ...gate, callId, tool, args, obeyPolicy: true };
  return { type: "tool_started", data, signal, beginsOnOpen: !confirm };
}

/** Tries for an approved call. The ledger checks the very value that the function will get. */
async function claim(
  session: SessionLog,
  part: Part,
  signal?: AbortSignal,
): Promise<Pick<OpenCall, "part"> & Partial<OpenCall>> {
  // A claim that is abandoned halfway may have won, so the signal has its say only before it.
  signal?.throwIfAborted();
  const data = { part: part.part, args: part.approvedArgs, worker: randomId() };
  const result = await session.record({ type: "tool_claimed", data }).catch((error: unknown) => {
    if (hasReason(error, "ALREADY_CLAIMED", "NOT_APPROVED", "ALREADY_SETTLED", "SESSION_CLOSED"))
      return undefined;
    throw error;
  });
  if (result?.mayRun) return { part: { ...part, state: result.state, worker: data.worker }, result };
  return { part: samePart(part, await session.part(part.part)), result };
}

/** A ledger that begins a call and does not let it run knows no `mayRun`. Nobody else will end that call. */
async function refuseOlderLedger(session: SessionLog, part: Part, result: AppendResult): Promise<void> {
  if (result.duplicate || result.state !== "running") return;
  const error = "The call was not run, since the ledger's server is older than this SDK and must be upgraded";
  const data = { part: part.part, worker: part.worker, ok: false, skipped: true, error };
  await session.record({ type: "tool_ended", data }).catch(() => undefined);
  throw new LedgerError("INVALID_REQUEST", error);
}

/** The stored arguments. Where there are none, the function gets them as its own caller spells that. */
function argsToRun({ approvedArgs, args }: Part, given: JsonValue): JsonValue {
  const stored = approvedArgs ?? args ?? {};
  if (!isNothing(stored)) return stored;
  return isNothing(given) ? given : {};
}

/** Returns what was stored, not what the function returned, so that a replay cannot differ from the first run. */
async function perform(
  session: SessionLog,
  part: Part,
  args: JsonValue,
  work: Work,
  options: RunOptions,
): Promise<JsonValue> {
  const progress = new Reporter(session, part);
  let result: unknown;
  try {
    const edit = part.edited && options.inputSchema ? await validate(options.inputSchema, args) : undefined;
    if (edit?.fields) throw new Error(`not run, since the edited arguments do not fit: ${edit.summary}`);
    result = await work(args as never, {
      idempotencyKey: idempotencyKey(part),
      part: part.part,
      signal: options.signal,
      progress,
    });
  } catch (cause) {
    await progress.finish();
    const failed = await endWithError(session, part, cause, progress.meter);
    throw new ToolFailed(await asStored(session, failed), { cause });
  }
  await progress.finish();
  return valueOf(await endWithResult(session, part, result, progress.meter), result);
}

/** A worker that is slow looks like one that died, so it gets some time to record its end. */
async function awaitEnd(
  session: SessionLog,
  part: Part,
  graceMs: number,
  signal?: AbortSignal,
): Promise<Part> {
  const deadline = performance.now() + graceMs;
  while (part.state === "running" && performance.now() < deadline) {
    await sleep(Math.min(deadline - performance.now(), POLL_MS), signal);
    part = samePart(part, await session.part(part.part, { signal }));
  }
  return part;
}

/** A call's result, or the error for its outcome. */
function valueOf(part: Part, result?: unknown): JsonValue {
  switch (part.outcome) {
    case "succeeded":
      return part.output ?? null;
    case "result_lost":
      throw new ResultNotRecorded(part, { result });
    case "failed":
      throw new ToolFailed(part);
    case "declined":
      throw new Declined(part);
    case "not_run":
      throw new NotRun(part);
    default:
      throw new OutcomeUnknown(part);
  }
}
