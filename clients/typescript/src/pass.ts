// One pass through a turn: what makes a second pass find the first one's calls.

import { CallError, hasReason, invalid } from "./errors.js";
import type { AppendResult, EventData, NewEvent } from "./events.js";
import { fingerprint, randomId } from "./ids.js";
import { isObject, parseJson, stringifyJson, type JsonValue } from "./json.js";
import type { Session } from "./session.js";
import type { Part } from "./views.js";
import { jsonText } from "./wire/codec.js";
import { unlessAborted } from "./wire/retry.js";

/** Holds a call's `key`, under the same name in every SDK. */
const KEY_ATTRIBUTE = "interlog.key";

/** A call or question about to be opened. Its `occurrence` is counted unless it states one or has a `key`. */
export type Opening = { key?: string; signal?: AbortSignal } & (
  | { type: "tool_started"; data: EventData["tool_started"] }
  | { type: "elicitation"; data: EventData["elicitation"] }
);

/** A call's part, and how this attempt came by it. */
export interface Opened {
  part: Part;
  /** It was there already, or this attempt's event was sent twice. */
  duplicate: boolean;
  /** The id of this attempt's event. */
  id: string;
}

/** What a pass knows of the calls with one tool and the same arguments. */
interface Identical {
  /** The occurrences that the pass has made. */
  taken: Set<number>;
  /** The ledger refuses occurrence 1 before it has occurrence 0, so identical calls take turns. */
  idle: Promise<unknown>;
}

export class Pass {
  readonly #calls = new Map<string, Identical>();
  readonly #notes = new Map<string, number>();
  readonly #parts = new Set<number>();

  constructor(
    readonly session: Session,
    readonly turn: number,
  ) {}

  /** Appends an event unless the turn is over. */
  record(event: NewEvent, signal?: AbortSignal): Promise<AppendResult> {
    return this.session.record(event, { turn: this.turn, signal });
  }

  /** Appends an event unless its id is taken, as it is if another token sent it first. */
  async recordOnce(event: NewEvent & { id: string }, signal?: AbortSignal): Promise<void> {
    try {
      await this.record(event, signal);
    } catch (error) {
      if (!hasReason(error, "ID_CONFLICT")) throw error;
    }
  }

  /** An id that another pass also gives to the nth event with this content. */
  nextId(content: unknown): string {
    const digest = fingerprint(jsonText(content, "event"));
    const nth = this.#notes.get(digest) ?? 0;
    this.#notes.set(digest, nth + 1);
    return `once:${this.turn}:${digest}:${nth}`;
  }

  /**
   * Opens a call, or finds the one that an earlier pass opened, and hands it to `use`. If that leaves it
   * without an outcome, the next identical call finds it again: a retry loop must not pay twice.
   */
  async open<T>(call: Opening, use: (opened: Opened) => Promise<T>): Promise<T> {
    call.signal?.throwIfAborted();
    if (call.data.occurrence !== undefined) {
      if (call.key !== undefined) throw invalid("INVALID_REQUEST", "key", "excludes `occurrence`");
      const { seq, duplicate, id } = await this.#append(call, call.data.occurrence);
      return use({ part: await this.session.part(seq, { signal: call.signal }), duplicate, id });
    }
    const same = this.#identical(call);
    const placing = unlessAborted(same.idle, call.signal).then(() => this.#place(call, same));
    same.idle = Promise.allSettled([same.idle, placing]).then(() => undefined);
    const [nth, opened] = await placing;
    try {
      return await use(opened);
    } catch (error) {
      const state = error instanceof CallError ? error.part.state : "unknown";
      if (state === "running" || state === "unknown") {
        same.taken.delete(nth);
        this.#parts.delete(opened.part.part);
      }
      throw error;
    }
  }

  #identical(call: Opening): Identical {
    const values = call.type === "elicitation" ? call.data.payload : call.data.args;
    const name = stringifyJson([call.data.tool, sorted(values)]);
    const same = this.#calls.get(name) ?? { taken: new Set(), idle: Promise.resolve() };
    this.#calls.set(name, same);
    return same;
  }

  async #place(call: Opening, { taken }: Identical): Promise<[number, Opened]> {
    const isCounted = call.key === undefined;
    for (let nth = 0; ; nth += 1) {
      if (isCounted && taken.has(nth)) continue;
      const { seq, duplicate, id } = await this.#append(call, nth);
      // Only the ledger knows which spellings of the arguments are one call. A part that comes back a
      // second time shows that this pass has made the call in another spelling.
      if (isCounted && this.#parts.has(seq)) continue;
      if (isCounted) this.#parts.add(seq);
      const part = await this.session.part(seq, { signal: call.signal }).catch((error: unknown) => {
        if (isCounted) this.#parts.delete(seq);
        throw error;
      });
      if (part.attributes[KEY_ATTRIBUTE] !== call.key) continue;
      taken.add(nth);
      return [nth, { part, duplicate, id }];
    }
  }

  async #append(
    { type, data, key, signal }: Opening,
    occurrence: number,
  ): Promise<AppendResult & { id: string }> {
    const id = randomId();
    const attributes = key === undefined ? data.attributes : { ...data.attributes, [KEY_ATTRIBUTE]: key };
    const event = { id, type, data: { ...data, attributes, occurrence } } as NewEvent;
    return { ...(await this.record(event, signal)), id };
  }
}

/** A value as the ledger will hold it, out of reach of later changes to the original. */
export function snapshot(value: unknown, field: string): JsonValue {
  return parseJson(jsonText(value, field));
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}
