// Running a tool at most once, and never unapproved.

import { endWithError, endWithResult, lacksResult } from "./ending.js";
import { Declined, hasReason, NotRun, OutcomeUnknown, ResultNotRecorded, ToolFailed } from "./errors.js";
import { idempotencyKey, randomId } from "./ids.js";
import type { JsonValue } from "./json.js";
import { only, RUN_OPTIONS, type RunOptions } from "./options.js";
import { snapshot, type Opened, type Opening, type Pass } from "./pass.js";
import { check, jsonSchemaOf } from "./schema.js";
import type { Session } from "./session.js";
import { isRefused, isWaiting, type Part } from "./views.js";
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

/** What a call that does not wait returns: its result, or where a person can settle it. */
export type Progress<T> = { waiting: false; value: T } | { waiting: true; link: string; part: Part };

type Work = (args: never, claim: Claim) => unknown;

/** See `Turn.run`. */
export async function run(
  pass: Pass,
  tool: string,
  args: unknown,
  work: Work,
  options: RunOptions,
): Promise<Progress<JsonValue>> {
  const { session } = pass;
  const { signal, wait = true, graceMs = wait ? GRACE_MS : 0 } = only(options, RUN_OPTIONS);
  signal?.throwIfAborted();
  return pass.open(opening(tool, args, options), async (opened) => {
    const part =
      wait && isWaiting(opened.part) ? await session.wait(opened.part.part, { signal }) : opened.part;
    if (isWaiting(part)) return { waiting: true, link: session.link(part.part), part };
    const own =
      part.state === "approved" ? await claim(session, part, signal) : await ownPlainCall(session, opened);
    const value = own
      ? await perform(session, own, work, options)
      : outcome(await ended(session, part, graceMs, signal));
    return { waiting: false, value };
  });
}

function opening(tool: string, args: unknown, options: RunOptions): Opening {
  const { confirm, inputSchema, key, signal, wait, graceMs, callId = randomId(), ...rest } = options;
  const gate = { requireConfirmation: confirm, inputSchema: inputSchema && jsonSchemaOf(inputSchema) };
  const data = { ...rest, ...gate, callId, tool, args: snapshot(args ?? {}, "args") };
  // A plain call counts as begun once it is stored, so abandoning it halfway would leave it unknown.
  return { type: "tool_started", data, key, signal: confirm ? signal : undefined };
}

/** The part, if this attempt won it. The ledger checks the very value that the function will get. */
async function claim(session: Session, part: Part, signal?: AbortSignal): Promise<Part | undefined> {
  // A claim that is abandoned halfway may have won, so the signal has its say only before it.
  signal?.throwIfAborted();
  const worker = randomId();
  try {
    const { state } = await session.record({
      type: "tool_claimed",
      data: { part: part.part, args: part.approvedArgs, worker },
    });
    // A retry may hear that it won after someone has resolved the call.
    return state === "running" || state === "unknown" ? { ...part, state, worker } : undefined;
  } catch (error) {
    if (hasReason(error, "ALREADY_CLAIMED", "NOT_APPROVED", "ALREADY_SETTLED", "SESSION_CLOSED"))
      return undefined;
    throw error;
  }
}

/** A call that needs no approval has no claim: the attempt whose event opened it may run it. */
async function ownPlainCall(session: Session, { part, duplicate, id }: Opened): Promise<Part | undefined> {
  if (part.state !== "running" || part.requireConfirmation) return undefined;
  if (!duplicate) return part;
  // Either another attempt opened it, or this one did and the first reply was lost.
  const first = await session.events({ afterSeq: part.part - 1, pageSize: 1 }).next();
  return !first.done && first.value.id === id ? part : undefined;
}

/** Returns what was stored, not what the function returned, so that a replay cannot differ from the first pass. */
async function perform(session: Session, part: Part, work: Work, options: RunOptions): Promise<JsonValue> {
  const args = part.approvedArgs ?? part.args ?? {};
  let result: unknown;
  try {
    const verdict = part.edited && options.inputSchema ? await check(options.inputSchema, args) : undefined;
    if (verdict?.fields)
      throw new Error(`not run, since the edited arguments do not fit: ${verdict.summary}`);
    result = await work(args as never, {
      idempotencyKey: idempotencyKey(part),
      part: part.part,
      signal: options.signal,
    });
  } catch (cause) {
    throw new ToolFailed(await endWithError(session, part, cause), { cause });
  }
  return outcome(await endWithResult(session, part, result), result);
}

/** A worker that is slow looks like one that died, so it gets some time to record its end. */
async function ended(session: Session, known: Part, graceMs: number, signal?: AbortSignal): Promise<Part> {
  const deadline = performance.now() + graceMs;
  let part = known.state === "approved" ? await session.part(known.part, { signal }) : known;
  while (part.state === "running" && performance.now() < deadline) {
    await sleep(Math.min(deadline - performance.now(), POLL_MS), signal);
    part = await session.part(part.part, { signal });
  }
  return part;
}

function outcome(part: Part, result?: unknown): JsonValue {
  if (lacksResult(part)) throw new ResultNotRecorded(part, { result });
  if (part.state === "succeeded") return part.output ?? null;
  if (part.state === "running" || part.state === "unknown") throw new OutcomeUnknown(part);
  if (isRefused(part)) throw new Declined(part);
  const wasAbandoned =
    part.state === "cancelled" && (part.claimedAt !== undefined || !part.requireConfirmation);
  throw part.state === "failed" || wasAbandoned ? new ToolFailed(part) : new NotRun(part);
}
