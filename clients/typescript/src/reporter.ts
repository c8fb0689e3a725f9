// Telling the ledger how far a running call is, without slowing or failing the call.

import { hasReason } from "./errors.js";
import type { Part, ToolProgress } from "./gen/types.js";
import type { SessionLog } from "./session-log.js";
import { Meter, type Usage } from "./usage.js";
import { warnOfLostProgress } from "./warnings.js";
import { sleep } from "./wire/retry.js";

const PAUSE_MS = 250;
const PATIENCE_MS = 10_000;
const OUTPUT_BYTES = 1 << 20;

/**
 * Reports on one running call. No method waits for the ledger or fails because of it. Reports are joined and sent
 * four times a second at most. If the ledger refuses one, there is a warning, and the rest are dropped.
 */
export class Reporter {
  /** @internal */
  readonly meter = new Meter();
  readonly #session: SessionLog;
  readonly #call: Pick<Part, "part" | "worker">;
  readonly #over = new AbortController();
  #status: Pick<ToolProgress, "message" | "done" | "total"> = {};
  #output = "";
  #room = OUTPUT_BYTES;
  #hasNews = false;
  #sending?: Promise<void>;

  /** @internal */
  constructor(session: SessionLog, { part, worker }: Pick<Part, "part" | "worker">) {
    this.#session = session;
    this.#call = { part, worker };
  }

  /** Says what the call is doing. */
  message(message: string): void {
    this.#status = { ...this.#status, message };
    this.#sendSoon();
  }

  /** Says how much is done, and of how much if that is known. A negative or endless amount is left out. */
  amount(done: number, total?: number): void {
    const sound = (amount = NaN): number | undefined =>
      amount >= 0 && amount < Infinity ? amount : undefined;
    this.#status = { ...this.#status, done: sound(done), total: sound(total) };
    this.#sendSoon();
  }

  /** Adds to its partial output. What goes past the ledger's limit of 1 MiB a call is left out. */
  output(text: string): void {
    if (this.#room <= 0 || text === "") return;
    const bytes = new TextEncoder().encode(text);
    // As a stream, the decoder holds back a character that is cut.
    const cut = (): string => new TextDecoder().decode(bytes.subarray(0, this.#room), { stream: true });
    this.#output += bytes.length <= this.#room ? text : cut();
    this.#room -= bytes.length;
    this.#sendSoon();
  }

  /** Adds to what the call has used up. The sums are recorded with its end, also if it fails. */
  addUsage(usage: Usage): void {
    this.meter.add(usage);
  }

  /** @internal Takes no more reports, and waits a while until the last is stored. */
  async finish(): Promise<void> {
    this.#over.abort();
    if (!this.#sending) return;
    const patience = new AbortController();
    await Promise.race([this.#sending, sleep(PATIENCE_MS, patience.signal).catch(() => undefined)]);
    patience.abort();
  }

  #sendSoon(): void {
    if (this.#over.signal.aborted) return;
    this.#hasNews = true;
    this.#sending ??= this.#send();
  }

  async #send(): Promise<void> {
    try {
      // What is reported in one go goes into one event.
      await Promise.resolve();
      while (this.#hasNews) {
        const data = { ...this.#call, ...this.#status, output: this.#output || undefined };
        [this.#hasNews, this.#output] = [false, ""];
        await this.#session.record({ type: "tool_progress", data });
        await sleep(PAUSE_MS, this.#over.signal).catch(() => undefined);
      }
    } catch (error) {
      this.#over.abort();
      if (!hasReason(error, "ALREADY_SETTLED"))
        warnOfLostProgress(this.#session.name, this.#call.part, error);
    }
    this.#sending = undefined;
  }
}
