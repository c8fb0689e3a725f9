// Streaming text into a turn.

import { invalid } from "./errors.js";
import { randomId } from "./ids.js";
import type { StreamTextOptions } from "./options.js";
import type { Replay } from "./replay.js";
import { TextReplay } from "./text-replay.js";
import { endsInHalf } from "./wire/surrogates.js";

/** In UTF-16 units, each at most three bytes: well within the limit on one event. */
const DELTA_UNITS = 1 << 18;

/**
 * Text on its way into one part. One delta is in flight at a time, and what is written meanwhile joins the
 * next, so the order holds across retries and a fast model costs few events. Get one from `Turn.writer`.
 */
export class TextWriter {
  #unsent = "";
  #sending?: Promise<void>;
  #failure?: { error: unknown };
  #isClosed = false;
  readonly #send: (delta: string) => Promise<unknown>;

  /** @internal */
  constructor(replay: Replay, { signal, id, messageId = id ?? randomId(), ...rest }: StreamTextOptions) {
    const about = { ...rest, messageId };
    if (id === undefined) {
      this.#send = (delta) => replay.record({ type: "text", data: { ...about, delta } }, signal);
    } else if (typeof id === "string" && id !== "") {
      // A retry must have the same content, whichever SDK sends it and whether or not it names the default.
      const text = new TextReplay(replay, id, { ...about, channel: about.channel ?? "text" }, signal);
      this.#send = (delta) => text.send(delta);
    } else {
      throw invalid("INVALID_REQUEST", "id", "must be a string that is not empty");
    }
  }

  /** Queues more text. It throws if an earlier piece could not be stored; nothing is stored behind a gap. */
  write(text: string): void {
    if (this.#failure) throw this.#failure.error;
    if (this.#isClosed) throw invalid("INVALID_REQUEST", "text", "cannot be written after close()");
    if (typeof text !== "string") throw invalid("INVALID_REQUEST", "text", "must be a string");
    this.#unsent += text;
    this.#start();
  }

  /** Ends the text, and resolves once all of it is stored. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.flush();
  }

  /** Resolves once everything written so far is stored. */
  async flush(): Promise<void> {
    this.#start();
    await this.#sending;
    if (this.#failure) throw this.#failure.error;
  }

  #start(): void {
    if (!this.#sending && !this.#failure && this.#ready() > 0) this.#sending = this.#drain();
  }

  async #drain(): Promise<void> {
    try {
      for (let length = this.#ready(); length > 0; length = this.#ready()) {
        const delta = this.#unsent.slice(0, length);
        this.#unsent = this.#unsent.slice(length);
        await this.#send(delta);
      }
    } catch (error) {
      this.#failure = { error };
    }
    this.#sending = undefined;
  }

  /** How much can go now. The first half of a surrogate pair waits for the second. */
  #ready(): number {
    const isLast = this.#isClosed && this.#unsent.length <= DELTA_UNITS;
    return isLast ? this.#unsent.length : wholeLength(this.#unsent);
  }
}

/** A finished text in pieces that each fit an event. */
export function* pieces(text: string): Generator<string> {
  let rest = text;
  while (rest.length > DELTA_UNITS) {
    const length = wholeLength(rest);
    yield rest.slice(0, length);
    rest = rest.slice(length);
  }
  if (rest) yield rest;
}

function wholeLength(text: string): number {
  const length = Math.min(text.length, DELTA_UNITS);
  return endsInHalf(text.charAt(length - 1)) ? length - 1 : length;
}
