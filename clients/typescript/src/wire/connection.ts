// The connection that every call shares: plain objects in and out, with retries.

import type { DescMessage, MessageShape } from "@bufbuild/protobuf";
import { createClient, type CallOptions, type Client } from "@connectrpc/connect";
import { platform } from "#platform";
import { invalid, Unavailable } from "../errors.js";
import type { NewEvent } from "../events.js";
import { LedgerService } from "../gen/interlog/v1/ledger_pb.js";
import { PolicyService } from "../gen/interlog/v1/policy_pb.js";
import type { AppendResponse } from "../gen/types.js";
import { randomId } from "../ids.js";
import type { LedgerOptions } from "../options.js";
import { decode, encode } from "./codec.js";
import { Pipeline, type PipelineTarget } from "./pipeline.js";
import { Retry, streamEnded } from "./retry.js";

const DEFAULT_SERVER = "http://127.0.0.1:7420";
const RETRY_MS = 30_000;
const TIMEOUT_MS = 30_000;
/** A timer overflows at 2^31 ms, and a wait is added to this. */
const LONGEST_TIMEOUT_MS = 2 ** 30;
const METHODS = { ...LedgerService.method, ...PolicyService.method };

type Method = keyof typeof METHODS;
type Streaming = "watch" | "tail";
type Unary = Exclude<Method, Streaming | "appendStream">;
type Call<Reply> = (request: MessageShape<DescMessage>, options: CallOptions) => Reply;

export class Connection implements PipelineTarget {
  readonly server: string;
  readonly retryMs: number;
  readonly timeoutMs: number;
  readonly #client: Client<typeof LedgerService> & Client<typeof PolicyService>;
  readonly #closing = new AbortController();
  readonly #headers: Record<string, string>;
  readonly #pipeline = platform.duplex ? new Pipeline(this) : undefined;

  constructor({ server, token, caCert, retryMs = RETRY_MS, timeoutMs = TIMEOUT_MS }: LedgerOptions) {
    if (!(retryMs >= 0)) throw invalid("INVALID_REQUEST", "retryMs", "must be 0 or more");
    if (!(timeoutMs > 0)) throw invalid("INVALID_REQUEST", "timeoutMs", "must be more than 0");
    this.timeoutMs = Math.min(Math.ceil(timeoutMs), LONGEST_TIMEOUT_MS);
    this.retryMs = retryMs;
    this.server = serverUrl(server ?? platform.variable("INTERLOG_SERVER") ?? DEFAULT_SERVER);
    this.#headers = authorization(token ?? platform.variable("INTERLOG_TOKEN"));
    const trusted = this.server.startsWith("https:")
      ? (caCert ?? platform.variable("INTERLOG_CA_CERT"))
      : undefined;
    const transport = platform.transport(this.server, this.#closing.signal, trusted);
    this.#client = { ...createClient(LedgerService, transport), ...createClient(PolicyService, transport) };
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  close(): void {
    this.#closing.abort();
  }

  readonly openAppendStream: PipelineTarget["openAppendStream"] = (requests, signal) => {
    this.#checkOpen();
    return this.#client.appendStream(requests, { headers: this.#headers, signal });
  };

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
    const message = encode(input, request);
    const send = this.#client[method] as Call<Promise<MessageShape<typeof output>>>;
    const timeoutMs = this.timeoutMs + Number(request.waitMs ?? 0);
    const retry = new Retry(this, { writes: method === "append" || method === "putPolicy", signal });
    for (;;) {
      signal?.throwIfAborted();
      this.#checkOpen();
      const reply = await send(message, { headers: this.#headers, signal, timeoutMs }).catch(
        (thrown: unknown) => retry.failed(thrown),
      );
      if (reply) return decode(output, reply) as Reply;
    }
  }

  /**
   * A stream's frames for ever. After a break it opens the stream again with what `resume` then returns.
   * The caller stops it by leaving the loop or through the signal.
   */
  async *follow<Frame>(method: Streaming, resume: () => object, signal?: AbortSignal): AsyncGenerator<Frame> {
    const { input, output } = METHODS[method];
    const open = this.#client[method] as Call<AsyncIterable<MessageShape<typeof output>>>;
    const retry = new Retry(this, { signal });
    for (;;) {
      signal?.throwIfAborted();
      this.#checkOpen();
      // Connect keeps a stream open when its reader leaves, unless it is aborted.
      const stream = new AbortController();
      const stop = (): void => stream.abort();
      signal?.addEventListener("abort", stop);
      try {
        for await (const frame of open(encode(input, resume()), {
          headers: this.#headers,
          signal: stream.signal,
        })) {
          retry.succeeded();
          yield decode(output, frame) as Frame;
          signal?.throwIfAborted();
        }
        throw streamEnded();
      } catch (thrown) {
        await retry.failed(thrown);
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

/** A bare `host:port` means plain HTTP. */
function serverUrl(given: string): string {
  const text = given.includes("://") ? given.trim() : `http://${given.trim()}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash) {
    return url.href.replace(/\/+$/, "");
  }
  throw invalid(
    "INVALID_REQUEST",
    "server",
    `must be a URL such as ${DEFAULT_SERVER}, with no user or query`,
  );
}

function authorization(given = ""): Record<string, string> {
  const token = given.trim();
  if (!/^[!-~]*$/.test(token)) {
    throw invalid("INVALID_REQUEST", "token", "holds characters that no token has; copy it again");
  }
  return token ? { authorization: `Bearer ${token}` } : {};
}
