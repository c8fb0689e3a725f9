// The ledger decides which call is which. What is left to a client is to count identical calls.

import { withAudience, type ForRequester } from "./audience.js";
import { CallError, hasReason, invalid, OutcomeUnknown } from "./errors.js";
import type { NewEvent } from "./events.js";
import type { AppendResult, Elicitation, Part, ToolStarted } from "./gen/types.js";
import { fingerprint } from "./ids.js";
import { isNothing, parseJson, stringifyJson, withSortedKeys, type JsonValue } from "./json.js";
import type { SessionLog } from "./session-log.js";
import { jsonText } from "./wire/codec.js";
import { unlessAborted } from "./wire/retry.js";

/** A call or question about to be opened. It is counted unless it has a `key` or an `occurrence`. */
export type NewCall = {
  signal?: AbortSignal;
  /** It may count as begun once it is stored, so an abort while it opens could leave it unknown. */
  beginsOnOpen?: boolean;
} & ({ type: "tool_started"; data: ToolStarted } | { type: "elicitation"; data: Elicitation });

/** A call's part, and what the ledger said to the event that opened or found it. */
export interface OpenCall {
  part: Part;
  result: AppendResult;
}

/** The calls with one tool, the same arguments and the same effect key. */
interface IdenticalCalls {
  /** The occurrences that are in use or have had their outcome. */
  taken: Set<number>;
  /** The ledger refuses occurrence 1 before it has occurrence 0, so identical calls open one at a time. */
  opened: Promise<unknown>;
}

/** What one `Turn` object has done so far, by which it finds what an earlier one did. */
export class Replay {
  forRequester: ForRequester = {};
  readonly #calls = new Map<string, IdenticalCalls>();
  /** The parts behind the occurrences that are taken, each with the calls that it is counted among. */
  readonly #takenParts = new Map<number, Set<number>>();
  readonly #openings = new Set<Promise<unknown>>();
  readonly #eventCounts = new Map<string, number>();

  constructor(
    readonly session: SessionLog,
    readonly turn: number,
  ) {}

  /** Appends an event unless the turn is over. */
  record(event: NewEvent, signal?: AbortSignal): Promise<AppendResult> {
    return this.session.record(withAudience(event, this.forRequester), { turn: this.turn, signal });
  }

  /** As `record`, but gives nothing if the id is taken by other content or another token. */
  async recordOnce(
    event: NewEvent & { id: string },
    signal?: AbortSignal,
  ): Promise<AppendResult | undefined> {
    try {
      return await this.record(event, signal);
    } catch (error) {
      if (hasReason(error, "ID_CONFLICT")) return undefined;
      throw error;
    }
  }

  /** Appends the nth event with this content, unless an earlier replay has. */
  async recordCounted(event: NewEvent, signal?: AbortSignal): Promise<void> {
    await this.recordOnce({ ...event, id: this.nextId(event) }, signal);
  }

  /** The id that every replay gives to the nth event with this content. */
  nextId(content: unknown): string {
    const digest = fingerprint(jsonText(content, "event"));
    const nth = this.#eventCounts.get(digest) ?? 0;
    this.#eventCounts.set(digest, nth + 1);
    return `once:${this.turn}:${digest}:${nth}`;
  }

  /**
   * Opens a call, or finds it, and hands it to `use`. If that leaves it without an outcome, the next
   * identical call finds it again: a retry loop must not run it twice.
   */
  async open<T>(call: NewCall, use: (open: OpenCall) => Promise<T>): Promise<T> {
    const { key, occurrence } = call.data;
    const signal = call.beginsOnOpen ? undefined : call.signal;
    call.signal?.throwIfAborted();
    if (key !== undefined && occurrence !== undefined) {
      throw invalid("INVALID_REQUEST", "key", "excludes `occurrence`");
    }
    const withPart = async (result: AppendResult, part?: Part): Promise<T> =>
      use({ part: part ?? (await openedPart(this.session, call, result, signal)), result });
    if (key !== undefined || occurrence !== undefined)
      return withPart(await this.#append(call, occurrence, signal));

    const calls = this.#identicalCalls(call);
    const opening = unlessAborted(calls.opened, signal).then(() => this.#openNext(call, calls, signal));
    calls.opened = Promise.allSettled([calls.opened, opening]).then(() => undefined);
    const { result, part, place } = await opening;
    // A function may outlive its signal, and the caller may try again meanwhile.
    if (call.signal?.aborted) place.giveBack();
    call.signal?.addEventListener("abort", place.giveBack);
    try {
      const value = await withPart(result, part);
      place.take();
      return value;
    } catch (error) {
      if (isOutcome(error)) place.take();
      else place.giveBack();
      throw error;
    } finally {
      call.signal?.removeEventListener("abort", place.giveBack);
    }
  }

  #identicalCalls(call: NewCall): IdenticalCalls {
    const values = call.type === "elicitation" ? call.data.payload : call.data.args;
    const name = stringifyJson([
      call.data.tool,
      isNothing(values) ? {} : withSortedKeys(values),
      effectKeyOf(call),
    ]);
    const calls = this.#calls.get(name) ?? { taken: new Set(), opened: Promise.resolve() };
    this.#calls.set(name, calls);
    return calls;
  }

  async #openNext(
    call: NewCall,
    { taken }: IdenticalCalls,
    signal?: AbortSignal,
  ): Promise<{ result: AppendResult; part?: Part; place: Place }> {
    for (let nth = 0; ; nth += 1) {
      if (taken.has(nth)) continue;
      // An aborted call may have ended meanwhile, and taken this very place again. This call is its retry.
      const take = ({ seq }: AppendResult): Place | undefined =>
        effectKeyOf(call) === undefined && (this.#takenParts.get(seq) ?? taken) !== taken
          ? undefined
          : new Place(taken, nth, this.#takenParts, seq);
      const opening = this.#append(call, nth, signal).then((result) => ({
        result,
        place: result.mayRun || !result.duplicate ? take(result) : undefined,
      }));
      this.#openings.add(opening);
      const { result, place } = await opening.finally(() => this.#openings.delete(opening));
      if (place) return { result, place };
      // Only the ledger knows which spellings of the arguments are one call. Another spelling may have made
      // this one, or be about to hear that it has. An occurrence also counts the calls with a key.
      await unlessAborted(Promise.allSettled(this.#openings), signal);
      const part = await this.session.part(result.seq, { signal });
      const isKeyed = effectKeyOf(call) === undefined && (part.key ?? part.effectKey) !== undefined;
      const found = isKeyed ? undefined : take(result);
      if (found) return { result, part, place: found };
      taken.add(nth);
    }
  }

  #append({ type, data }: NewCall, occurrence?: number, signal?: AbortSignal): Promise<AppendResult> {
    return this.record({ type, data: { ...data, occurrence } } as NewEvent, signal);
  }
}

/** One call's hold on an occurrence and its part. */
class Place {
  #isTaken = false;

  constructor(
    private readonly occurrences: Set<number>,
    private readonly occurrence: number,
    private readonly parts: Map<number, Set<number>>,
    private readonly part: number,
  ) {
    this.take();
  }

  take(): void {
    this.#isTaken = true;
    this.occurrences.add(this.occurrence);
    this.parts.set(this.part, this.occurrences);
  }

  /** A second time does nothing, since another call may have the place by then. */
  readonly giveBack = (): void => {
    if (!this.#isTaken) return;
    this.#isTaken = false;
    this.occurrences.delete(this.occurrence);
    this.parts.delete(this.part);
  };
}

/**
 * The part that a call opened or found. One that may run at once is as it was sent, and is not read back. It then
 * has this machine's time, and lacks what only the ledger knows, such as the actor.
 */
export async function openedPart(
  session: SessionLog,
  call: NewCall,
  { seq, turn, state, mayRun }: AppendResult,
  signal?: AbortSignal,
): Promise<Part> {
  if (!mayRun || call.type !== "tool_started") return session.part(seq, { signal });
  const { callId, tool, args, agent, via, attributes = {}, key, effectKey } = call.data;
  return {
    ...{ session: session.name, part: seq, turn, kind: "tool", state },
    ...{ callId, tool, args: args as JsonValue, agent, via, attributes, key, effectKey },
    ...{ openedAt: new Date().toISOString(), openedBy: "" },
    ...{ argKeys: [], options: [], fields: [], warnings: [], guidance: [] },
    ...{ client: false, valuesDropped: false, requireConfirmation: false, edited: false },
  };
}

/** A value as the ledger will hold it, out of reach of later changes to the original. */
export function snapshot(value: unknown, field: string): JsonValue {
  return parseJson(jsonText(value, field));
}

/** Whether an error reports an ending that the ledger has recorded. */
function isOutcome(error: unknown): boolean {
  return error instanceof CallError && !(error instanceof OutcomeUnknown) && error.part.outcome !== undefined;
}

function effectKeyOf(call: NewCall): string | undefined {
  return call.type === "tool_started" ? call.data.effectKey : undefined;
}
