import { invalid } from "./errors.js";
import type { Audience, Channel, Part, PermissionOption, TailQuery, TurnStarted } from "./gen/types.js";
import type { Schema } from "./schema.js";

/** Gives a token. It is called before the first request, and again when the ledger stops taking its last one. */
export type TokenSource = () => string | Promise<string>;

/** Where the ledger is, and how hard to try to reach it. */
export interface LedgerOptions {
  /** Its URL, which may have a path. Defaults to `INTERLOG_SERVER`, then to `http://127.0.0.1:7420`. */
  server?: string;
  /** A token, or a function that fetches one that expires, such as a guest's. Defaults to `INTERLOG_TOKEN`. */
  token?: string | TokenSource;
  /** On Node, a PEM file to trust in place of the system's certificates. Defaults to `INTERLOG_CA_CERT`. */
  caCert?: string;
  /** How long to retry after a transient failure. Defaults to 30 seconds; 0 means one try. */
  retryMs?: number;
  /** How long one try may go unanswered, beyond any wait that it asks for. Defaults to 30 seconds. */
  timeoutMs?: number;
}

/** Aborting rejects the call with the signal's reason. It takes nothing back: a question stays open. */
export interface Abortable {
  signal?: AbortSignal;
}

/** How a turn starts. A replay gives the same `text`, or none. */
export interface TurnOptions extends Abortable, TurnStarted {}

/** How long to wait for a person. */
export interface WaitOptions extends Abortable {
  /** For ever unless given. The limit leaves the question open. */
  timeoutMs?: number;
}

/** Guards on a batch. */
export interface AppendOptions extends Abortable {
  /** Must be the session's last seq. */
  expectedSeq?: number;
  /** Must be the current turn. */
  turn?: number;
}

/** What any call or question may say of itself. */
export interface CallOptions extends Abortable {
  /** The runtime's name for the call. It need not be unique, or the same in a replay. */
  callId?: string;
  /** Which agent calls. */
  agent?: string;
  /**
   * Shows it, with its arguments and its result, to a guest who is the session's requester. They may also answer
   * or approve it, unless a rule of the policy leaves that to others.
   */
  audience?: Audience;
  /** Telemetry, such as `traceparent`. */
  attributes?: Record<string, string>;
}

/** How to put a question. */
export interface AskOptions extends CallOptions {
  /** With `false`, return at once, with a link if it still waits. */
  wait?: boolean;
  /** How long it may wait. */
  expiresInMs?: number;
  /** Which of the turn's identical calls this is, from 0. The `Turn` counts them unless given. */
  occurrence?: number;
  /** Tells it from identical calls in the turn, in place of counting them. */
  key?: string;
}

/** How to show a call: any JSON object with a `kind`. */
export interface RenderHint {
  kind: string;
  [key: string]: unknown;
}

/** How to record a tool call. */
export interface RecordOptions extends CallOptions {
  /** How the tool is reached, such as `mcp`. */
  via?: string;
  render?: RenderHint;
}

/** How to run a tool. */
export interface RunOptions extends AskOptions, RecordOptions {
  /** A person must approve it first, unless a rule of the policy decides it. */
  confirm?: boolean;
  /** A person's approval of the same call earlier in the session will do. */
  reuseApproval?: boolean;
  /** What a person's edit of the arguments must satisfy. */
  inputSchema?: Schema;
  /** The choices to offer with the approval. */
  options?: PermissionOption[];
  /** How long to wait for the result of another attempt that has begun the call. 5 s, or 0 with `wait: false`. */
  graceMs?: number;
  /**
   * Names the call's effect, such as the order to refund. A call of the session with this tool and effect key
   * that waits, runs, is unknown or has succeeded is this call, whatever its arguments.
   */
  effectKey?: string;
  /**
   * Hears that `effectKey` found a call with other arguments, before anything waits or runs. Throw to stop
   * there. Without it, a warning is emitted.
   */
  onArgsDiffer?: (part: Part) => unknown;
}

/** Where a text goes. */
export interface TextOptions extends Abortable {
  /** Texts with one id and channel in a turn join into one part. Each text has its own unless given. */
  messageId?: string;
  channel?: Channel;
  agent?: string;
}

/** Where a streamed text goes. */
export interface StreamTextOptions extends TextOptions {
  /** Names the text within the turn, so that a replay completes it and never repeats it. */
  id?: string;
}

/** Where to start in the feed, and what to send. */
export interface TailOptions extends Abortable, TailQuery {
  /** With `false`, end after `caught_up`. */
  follow?: boolean;
}

/** Which items of a list. */
export interface ListOptions extends Abortable {
  sessionPrefix?: string;
  /** How many to fetch at a time. */
  pageSize?: number;
}

const CALL_OPTIONS = ["signal", "callId", "agent", "audience", "attributes"] as const;
/** @internal */
export const RECORD_OPTIONS = [...CALL_OPTIONS, "via", "render"] as const;
/** @internal */
export const RUN_OPTIONS = [
  ...RECORD_OPTIONS,
  ...["wait", "expiresInMs", "occurrence", "key", "effectKey", "onArgsDiffer", "graceMs"],
  ...["confirm", "reuseApproval", "inputSchema", "options"],
] as const;

/** Refuses an option that would be ignored: a misspelt `confirm` must not let a call run ungated. @internal */
export function checkOptions<T extends object>(options: T, known: readonly string[]): T {
  if (Object(options) !== options) throw invalid("INVALID_REQUEST", "options", "must be an object");
  const stray = Object.keys(options).find((key) => !known.includes(key));
  if (stray === undefined) return options;
  throw invalid("INVALID_REQUEST", stray, `is not an option here; they are ${known.join(", ")}`);
}
