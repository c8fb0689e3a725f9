// Streaming a text that a replay does not repeat.

import type { Text } from "./gen/types.js";
import type { Replay } from "./replay.js";
import { wellFormed } from "./wire/surrogates.js";

/**
 * The deltas of a text with an id. Those that repeat the stored text are skipped, and those that go on
 * from its end are appended. Once they differ from it, or another worker writes it, none is recorded.
 */
export class TextReplay {
  readonly #id: string;
  /** The stored text that the deltas have not reached yet. Absent before the first delta. */
  #ahead?: string;
  /** The length of the part in UTF-8 bytes, which every SDK counts alike. */
  #offset = 0;
  #hasStopped = false;

  constructor(
    private readonly replay: Replay,
    id: string,
    private readonly about: Omit<Text, "delta">,
    private readonly signal?: AbortSignal,
  ) {
    this.#id = `text:${replay.turn}:${id}`;
  }

  /** Takes the next delta. The one before must be done. */
  async send(given: string): Promise<void> {
    const ahead = this.#ahead ?? (await this.#open());
    const delta = wellFormed(given);
    this.#hasStopped ||= !ahead.startsWith(delta) && !delta.startsWith(ahead);
    this.#ahead = ahead.slice(delta.length);
    const rest = delta.slice(ahead.length);
    if (this.#hasStopped || rest === "") return;
    await this.#record(`${this.#offset}:${this.#id}`, rest);
    this.#offset += utf8Length(rest);
  }

  /** Opens the part or finds it, and returns its text. */
  async #open(): Promise<string> {
    const found = await this.#record(this.#id, "");
    if (found === undefined) return "";
    const { text = "" } = await this.replay.session.part(found, { signal: this.signal });
    this.#offset = utf8Length(text);
    return text;
  }

  /** The number of the part, if the delta was there already. */
  async #record(id: string, delta: string): Promise<number | undefined> {
    const result = await this.replay.recordOnce(
      { id, type: "text", data: { ...this.about, delta } },
      this.signal,
    );
    this.#hasStopped ||= !result;
    return result?.duplicate ? result.part : undefined;
  }
}

function utf8Length(text: string): number {
  return new TextEncoder().encode(text).length;
}
