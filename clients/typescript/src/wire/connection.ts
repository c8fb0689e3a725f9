// The connection that every call shares: plain objects in and out, with retries.

import type { DescMessage, MessageShape } from "@bufbuild/protobuf";
import type { CallOptions } from "@connectrpc/connect";
import { platform } from "#platform";
import { invalid, Unavailable } from "../errors.js";
import type { NewEvent } from "../events.js";
import type { AppendResponse } from "../gen/types.js";
import { randomId } from "../ids.js";
import type { LedgerOptions, TokenSource } from "../options.js";
import { decode, encode } from "./codec.js";
import { Credential, type AuthHeaders } from "./credential.js";
import { Endpoint, METHODS } from "./endpoint.js";
import { Pipeline, type PipelineTarget } from "./pipeline.js";
import { Retry, streamEnded, unlessAborted } from "./retry.js";

const RETRY_MS = 30_000;
const TIMEOUT_MS = 30_000;
/** A timer overflows at 2^31 ms, and a wait is added to this. */
const LONGEST_TIMEOUT_MS = 2 ** 30;

/** A second try of these would be refused for what the first one did, or do it twice. Each has its advice. */
const UNREPEATABLE: Partial<Record<Unary, string>> = {
  createToken: "The token may have been made. If `tokens()` lists it, rotate it to get a secret",
  rotateToken: "The token may have a new secret that nobody has. Rotate it again before the old one ends",
  revokeToken: "The token may still work",
};

type Method = keyof typeof METHODS;
type Streaming = "watch" | "tail";
type Unary = Exclude<Method, Streaming | "appendStream">;
type Call<Reply> = (request: MessageShape<DescMessage>, options: CallOptions) => Reply;

export class Connection implements PipelineTarget {
  readonly server: string;
  readonly retryMs: number;
  readonly timeoutMs: number;
  readonly credential: Credential;
  readonly #endpoint: Endpoint;
  readonly #pipeline = platform.duplex ? new Pipeline(this) : undefined;

  constructor(options: LedgerOptions, shared?: Endpoint) {
    const { token, retryMs = RETRY_MS, timeoutMs = TIMEOUT_MS } = options;
    if (!(retryMs >= 0)) throw invalid("INVALID_REQUEST", "retryMs", "must be 0 or more");
    if (!(timeoutMs > 0)) throw invalid("INVALID_REQUEST", "timeoutMs", "must be more than 0");
    this.timeoutMs = Math.min(Math.ceil(timeoutMs), LONGEST_TIMEOUT_MS);
    this.retryMs = retryMs;
    this.credential = new Credential(token ?? platform.variable("INTERLOG_TOKEN"), this.timeoutMs);
    this.#endpoint = shared ?? new Endpoint(options);
    this.server = this.#endpoint.server;
  }

  /** Another caller over the same transport. To close one is to close both. */
  withToken(token: TokenSource): Connection {
    return new Connection({ token, retryMs: this.retryMs, timeoutMs: this.timeoutMs }, this.#endpoint);
  }

  get isClosed(): boolean {
    return this.#endpoint.closing.signal.aborted;
  }

  close(): void {
    this.#endpoint.closing.abort();
  }

  readonly openAppendStream: PipelineTarget["openAppendStream"] = (requests, options) => {
    this.#checkOpen();
    return this.#endpoint.client.appendStream(requests, options);
  };

  /** The headers of the next try. */
  async authorize(signal?: AbortSignal): Promise<AuthHeaders> {
    signal?.throwIfAborted();
    this.#checkOpen();
    const headers = await unlessAborted(this.credential.headers(), signal);
    signal?.throwIfAborted();
    this.#checkOpen();
    return headers;
  }

  /** Appends a batch. Events get their ids here, before the first try, so retries store nothing twice. */
  async append(batch: { events: NewEvent[] }, signal?: AbortSignal): Promise<AppendResponse> {
    signal?.throwIfAborted();
    const events = batch.events.map((event) => ({ ...event, id: event.id ?? randomId() }));
    if (!this.#pipeline) return this.call("append", { ...batch, events }, signal);
    const { input, output } = METHODS.append;
    return decode(
      output,
      await this.#pipeline.send(encode(input, { ...batch, events }), signal),
    ) as AppendResponse;
  }

  /** Makes a call until it has an answer or the time is up. */
  async call<Reply>(method: Unary, request: Record<string, unknown>, signal?: AbortSignal): Promise<Reply> {
    const { input, output } = METHODS[method];
    let message = encode(input, request);
    const send = this.#endpoint.client[method] as Call<Promise<MessageShape<typeof output>>>;
    const timeoutMs = this.timeoutMs + Number(request.waitMs ?? 0);
    const ifInDoubt = UNREPEATABLE[method];
    const writes = method === "append" || method === "putPolicy" || ifInDoubt !== undefined;
    const retry = new Retry(this, { writes, ifInDoubt, signal });
    for (;;) {
      const headers = await this.authorize(signal);
      const reply = await send(message, { headers, signal, timeoutMs }).catch((thrown: unknown) =>
        retry.failed(thrown, headers),
      );
      if (reply) return decode(output, reply) as Reply;
      // A new token that expired during another long wait would look like one that never worked.
      if (retry.hasRenewed && request.waitMs) message = encode(input, { ...request, waitMs: 0 });
    }
  }

  /**
   * A stream's frames for ever. After a break it opens the stream again with what `resume` then returns.
   * The caller stops it by leaving the loop or through the signal.
   */
  async *follow<Frame>(method: Streaming, resume: () => object, signal?: AbortSignal): AsyncGenerator<Frame> {
    const { input, output } = METHODS[method];
    const open = this.#endpoint.client[method] as Call<AsyncIterable<MessageShape<typeof output>>>;
    const retry = new Retry(this, { signal });
    for (;;) {
      const headers = await this.authorize(signal);
      signal?.throwIfAborted();
      // Connect keeps a stream open when its reader leaves, unless it is aborted.
      const stream = new AbortController();
      const stop = (): void => stream.abort();
      signal?.addEventListener("abort", stop);
      try {
        for await (const frame of open(encode(input, resume()), { headers, signal: stream.signal })) {
          retry.succeeded();
          yield decode(output, frame) as Frame;
          signal?.throwIfAborted();
        }
        throw streamEnded();
      } catch (thrown) {
        await retry.failed(thrown, headers);
      } finally {
        signal?.removeEventListener("abort", stop);
        stop();
      }
    }
  }

  #checkOpen(): void {
    if (this.isClosed) throw new Unavailable("UNAVAILABLE", "the client has been closed");
  }
}
