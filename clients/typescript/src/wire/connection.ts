// The connection that every call shares: plain objects in and out, with retries.

import type { DescMessage, MessageShape } from "@bufbuild/protobuf";
import { createClient, type CallOptions, type Client } from "@connectrpc/connect";
import { platform } from "#platform";
import { invalid } from "../errors.js";
import type { AppendResponse, NewEvent } from "../events.js";
import { LedgerService } from "../gen/interlog/v1/ledger_pb.js";
import { randomId } from "../ids.js";
import type { LedgerOptions } from "../options.js";
import { decode, encode } from "./codec.js";
import { Pipeline } from "./pipeline.js";
import { cutOff, Retry } from "./retry.js";

const DEFAULT_SERVER = "http://127.0.0.1:7420";
const RETRY_MS = 30_000;
/** How long one try may go unanswered, beyond any wait that it asks for. */
const REPLY_MS = 30_000;

type Method = keyof typeof LedgerService.method;
type Streaming = "watch" | "tail";
type Unary = Exclude<Method, Streaming | "appendStream">;
type Call<Reply> = (request: MessageShape<DescMessage>, options: CallOptions) => Reply;

export class Connection {
  readonly server: string;
  readonly retryMs: number;
  readonly client: Client<typeof LedgerService>;
  // A getter keeps the token out of anything that prints a ledger, a session or a turn.
  readonly #headers: Record<string, string>;
  readonly #pipeline = platform.duplex ? new Pipeline(this, REPLY_MS) : undefined;

  constructor({ server, token, caCert, retryMs = RETRY_MS }: LedgerOptions) {
    if (!(retryMs >= 0)) throw invalid("INVALID_REQUEST", "retryMs", "must be 0 or more");
    this.retryMs = retryMs;
    this.server = serverUrl(server ?? platform.variable("INTERLOG_SERVER") ?? DEFAULT_SERVER);
    this.#headers = authorization(token ?? platform.variable("INTERLOG_TOKEN"));
    const trusted = this.server.startsWith("https:")
      ? (caCert ?? platform.variable("INTERLOG_CA_CERT"))
      : undefined;
    this.client = createClient(LedgerService, platform.transport(this.server, trusted));
  }

  get headers(): Record<string, string> {
    return this.#headers;
  }

  /** Appends a batch. Events get their ids here, before the first try, so retries store nothing twice. */
  async append(batch: { events: NewEvent[] }, signal?: AbortSignal): Promise<AppendResponse> {
    signal?.throwIfAborted();
    const events = batch.events.map((event) => ({ ...event, id: event.id ?? randomId() }));
    if (!this.#pipeline) return this.call("append", { ...batch, events }, signal);
    const { input, output } = LedgerService.method.append;
    return decode(
      output,
      await this.#pipeline.send(encode(input, { ...batch, events }), signal),
    ) as AppendResponse;
  }

  /** Makes a call until it has an answer or the time is up. */
  async call<Reply>(method: Unary, request: Record<string, unknown>, signal?: AbortSignal): Promise<Reply> {
    const { input, output } = LedgerService.method[method];
    const message = encode(input, request);
    const send = this.client[method] as Call<Promise<MessageShape<typeof output>>>;
    const timeoutMs = REPLY_MS + Number(request.waitMs ?? 0);
    const retry = new Retry(this, { writes: method === "append", signal });
    for (;;) {
      signal?.throwIfAborted();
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
    const { input, output } = LedgerService.method[method];
    const open = this.client[method] as Call<AsyncIterable<MessageShape<typeof output>>>;
    const retry = new Retry(this, { signal });
    for (;;) {
      signal?.throwIfAborted();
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
        throw cutOff();
      } catch (thrown) {
        await retry.failed(thrown);
      } finally {
        signal?.removeEventListener("abort", stop);
        stop();
      }
    }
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
