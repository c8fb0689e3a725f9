// Appends over one AppendStream. The stream is open only while there is work, so it never keeps Node alive.

import { hasReason } from "../errors.js";
import type { AppendRequest, AppendResponse, AppendStreamResponse } from "../gen/interlog/v1/ledger_pb.js";
import type { AuthHeaders } from "./credential.js";
import {
  streamEnded,
  isTransient,
  readError,
  refusalIn,
  Retry,
  unlessAborted,
  type RetryTarget,
} from "./retry.js";

/** How long an empty stream stays open for the next batch. */
const LINGER_MS = 25;

/** What a pipeline needs of its connection. */
export interface PipelineTarget extends RetryTarget {
  readonly timeoutMs: number;
  authorize(): Promise<AuthHeaders>;
  openAppendStream(
    requests: AsyncIterable<{ batch: AppendRequest }>,
    options: { headers: AuthHeaders; signal: AbortSignal },
  ): AsyncIterable<AppendStreamResponse>;
}

interface Batch {
  request: AppendRequest;
  signal?: AbortSignal;
  /** It was in flight when some batch proved too large, so nothing follows it until it has its reply. */
  mayBeTooLarge?: boolean;
  resolve: (reply: AppendResponse) => void;
  reject: (error: unknown) => void;
}

/** Sends batches in order without waiting for replies, and the unacknowledged ones again after a reconnect. */
export class Pipeline {
  /** Not yet acknowledged, oldest first. */
  #queue: Batch[] = [];
  #stream?: Stream;
  #running = false;

  constructor(private readonly connection: PipelineTarget) {}

  /** The reply to a batch whose events all have ids. */
  send(request: AppendRequest, signal?: AbortSignal): Promise<AppendResponse> {
    const reply = new Promise<AppendResponse>((resolve, reject) => {
      this.#queue.push({ request, signal, resolve, reject });
    });
    this.#stream?.wake();
    if (!this.#running) void this.#run();
    return unlessAborted(reply, signal);
  }

  async #run(): Promise<void> {
    this.#running = true;
    const retry = new Retry(this.connection, { writes: true });
    try {
      while (this.#dropAborted() > 0) {
        const headers = await this.connection.authorize();
        if (this.#dropAborted() === 0) return;
        const stream = new Stream(this.#queue, headers, this.connection.timeoutMs);
        await this.#sendOver(stream, retry).catch((thrown: unknown) => this.#recover(thrown, stream, retry));
      }
    } catch (error) {
      for (const batch of this.#queue.splice(0)) batch.reject(error);
    } finally {
      this.#running = false;
    }
  }

  #dropAborted(): number {
    this.#queue = this.#queue.filter(({ signal }) => !signal?.aborted);
    return this.#queue.length;
  }

  /** Works through one stream, until it fails or has been idle for a moment. */
  async #sendOver(stream: Stream, retry: Retry): Promise<void> {
    this.#stream = stream;
    const { headers, signal } = stream;
    try {
      for await (const { outcome } of this.connection.openAppendStream(stream.requests(), {
        headers,
        signal,
      })) {
        this.#acknowledge(outcome, stream);
        retry.succeeded();
      }
      if (stream.unanswered > 0 || !stream.isDrained) throw streamEnded();
    } finally {
      this.#stream = undefined;
      stream.stop();
    }
  }

  #acknowledge(outcome: AppendStreamResponse["outcome"], stream: Stream): void {
    if (outcome.case === undefined) throw streamEnded();
    if (outcome.case === "reply") return stream.answered()?.resolve(outcome.value);
    const error = readError(outcome.value);
    if (isTransient(error) || error.reason === "UNAUTHENTICATED") throw error;
    stream.answered()?.reject(error);
  }

  async #recover(thrown: unknown, stream: Stream, retry: Retry): Promise<void> {
    const refusal = refusalIn(thrown);
    if (hasReason(refusal, "TOO_LARGE") && stream.unanswered > 0) {
      // A message too large to decode ends the stream, and may take the replies to earlier ones with it.
      if (stream.unanswered === 1) this.#queue.shift()?.reject(refusal);
      else for (const batch of this.#queue.slice(0, stream.unanswered)) batch.mayBeTooLarge = true;
    } else if (this.#queue.length > 0) {
      await retry.failed(thrown, stream.headers);
    }
  }
}

/** One stream's place in the queue. */
class Stream {
  /** How many batches at the head of the queue have been sent. */
  unanswered = 0;
  /** The requests have ended for lack of work. */
  isDrained = false;
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;
  readonly #watchdog: ReturnType<typeof setInterval>;
  #hasProgressed = false;
  wake: () => void = () => undefined;

  constructor(
    private readonly queue: Batch[],
    readonly headers: AuthHeaders,
    timeoutMs: number,
  ) {
    this.#watchdog = setInterval(() => {
      if (!this.#hasProgressed) this.#abort.abort(new Error(`no reply in ${timeoutMs} ms`));
      this.#hasProgressed = false;
    }, timeoutMs);
  }

  async *requests(): AsyncGenerator<{ batch: AppendRequest }> {
    while (!this.signal.aborted) {
      const next = this.queue[this.unanswered - 1]?.mayBeTooLarge ? undefined : this.queue[this.unanswered];
      if (next) {
        this.unanswered += 1;
        yield { batch: next.request };
      } else if (await this.#staysIdle()) {
        this.isDrained = true;
        return;
      }
    }
  }

  /** Takes the batch that the next reply belongs to. */
  answered(): Batch | undefined {
    const batch = this.queue.shift();
    this.unanswered -= 1;
    this.#hasProgressed = true;
    if (this.unanswered === 0) this.wake();
    return batch;
  }

  stop(): void {
    clearInterval(this.#watchdog);
    this.#abort.abort();
    this.wake();
  }

  /** Waits for news. True if the queue is empty and has stayed so. */
  async #staysIdle(): Promise<boolean> {
    const timer = this.queue.length === 0 ? setTimeout(() => this.wake(), LINGER_MS) : undefined;
    await new Promise<void>((resolve) => (this.wake = resolve));
    clearTimeout(timer);
    return timer !== undefined && this.queue.length === 0;
  }
}
