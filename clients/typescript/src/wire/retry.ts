// When to try again, and what to say on giving up.

import { Code, ConnectError } from "@connectrpc/connect";
import { platform } from "#platform";
import {
  AlreadyVoted,
  ApprovalRequired,
  AwaitingClaim,
  hasReason,
  LedgerError,
  messageOf,
  NotAnApprover,
  PolicyDenied,
  StaleAnswer,
  StaleTurn,
  Unavailable,
} from "../errors.js";
import type { ErrorDetails, Reason } from "../errors.js";
import { ErrorSchema, type Error as ErrorMessage } from "../gen/interlog/v1/errors_pb.js";
import { decode } from "./codec.js";
import type { AuthHeaders, Credential } from "./credential.js";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2_000;

/** What a status means if the ledger did not make it. Any other code is taken for a broken connection. */
const REASONS: Partial<Record<Code, Reason>> = {
  [Code.OutOfRange]: "TOO_LARGE",
  [Code.ResourceExhausted]: "RESOURCE_EXHAUSTED",
  [Code.Unauthenticated]: "UNAUTHENTICATED",
  [Code.PermissionDenied]: "PERMISSION_DENIED",
  [Code.Unimplemented]: "NOT_FOUND",
};

const CLASSES: Partial<Record<string, typeof LedgerError>> = {
  ALREADY_VOTED: AlreadyVoted,
  APPROVAL_REQUIRED: ApprovalRequired,
  AWAITING_CLAIM: AwaitingClaim,
  NOT_AN_APPROVER: NotAnApprover,
  POLICY_DENIED: PolicyDenied,
  STALE_ANSWER: StaleAnswer,
  STALE_TURN: StaleTurn,
};

/** The ledger's own error. */
export function readError(error: ErrorMessage): LedgerError {
  const plain = decode(ErrorSchema, error) as ErrorDetails & { reason: Reason | "UNSPECIFIED" };
  const Class = CLASSES[plain.reason] ?? LedgerError;
  return new Class(plain.reason === "UNSPECIFIED" ? "INTERNAL" : plain.reason, error.message, plain);
}

/** The refusal behind a failed try, or nothing if the try got no answer. */
export function refusalIn(thrown: unknown): LedgerError | undefined {
  if (thrown instanceof LedgerError) return thrown;
  const status = ConnectError.from(thrown);
  const [own] = status.findDetails(ErrorSchema);
  if (own) return readError(own);
  const reason = status.rawMessage.startsWith("protocol error") ? undefined : REASONS[status.code];
  return reason && new LedgerError(reason, status.rawMessage, { cause: thrown });
}

/** Whether a later try may do better. */
export function isTransient(error: LedgerError): boolean {
  return hasReason(error, "UNAVAILABLE", "OUTCOME_UNKNOWN", "RESOURCE_EXHAUSTED");
}

/** A stream ended without saying why. */
export function streamEnded(): ConnectError {
  return new ConnectError("the stream ended", Code.Unavailable);
}

/** The ledger to retry at, and for how long. */
export interface RetryTarget {
  readonly server: string;
  readonly retryMs: number;
  readonly isClosed: boolean;
  readonly credential: Credential;
}

interface RetryOptions {
  writes?: boolean;
  /** For a request that must not be sent again once it may have taken effect: what to do then. */
  ifInDoubt?: string;
  signal?: AbortSignal;
}

/** A series of failures of one request. */
export class Retry {
  #since?: number;
  #pauseMs = FIRST_PAUSE_MS;
  #inDoubt = false;
  /** How many more tokens to try, once the ledger has refused one. */
  #tokensLeft?: number;

  constructor(
    private readonly target: RetryTarget,
    private readonly options: RetryOptions,
  ) {}

  get hasRenewed(): boolean {
    return this.#tokensLeft !== undefined;
  }

  /** The next failure starts a new series. */
  succeeded(): void {
    this.#since = undefined;
    this.#pauseMs = FIRST_PAUSE_MS;
    this.#inDoubt = false;
    this.#tokensLeft = undefined;
  }

  /** Pauses before the next try, or throws the error to give up with. */
  async failed(thrown: unknown, sent: AuthHeaders): Promise<void> {
    const { writes = false, ifInDoubt, signal } = this.options;
    signal?.throwIfAborted();
    const refusal = refusalIn(thrown);
    if (refusal?.reason === "UNAUTHENTICATED" && this.#renews(sent)) return;
    if (refusal && !isTransient(refusal)) throw refusal;
    this.#inDoubt ||= refusal ? refusal.reason === "OUTCOME_UNKNOWN" : writes && !platform.isUnsent(thrown);
    this.#since ??= performance.now();
    const leftMs = this.target.retryMs - (performance.now() - this.#since);
    if (leftMs <= 0 || this.target.isClosed || (this.#inDoubt && ifInDoubt))
      throw this.#giveUp(thrown, refusal);
    // Jitter keeps the clients of a restarted server from coming back in step.
    await sleep(Math.min(this.#pauseMs * (0.5 + Math.random() / 2), leftMs), signal);
    this.#pauseMs = Math.min(this.#pauseMs * 2, LONGEST_PAUSE_MS);
  }

  /** Whether to try another token. The refusal of a fresh one is final. */
  #renews(refused: AuthHeaders): boolean {
    const { credential } = this.target;
    if (!credential.isRenewable) return false;
    const isNextFresh = credential.drop(refused);
    // One that another request fetched meanwhile may have expired too.
    this.#tokensLeft ??= isNextFresh ? 1 : 2;
    return this.#tokensLeft-- > 0;
  }

  #giveUp(cause: unknown, refusal?: LedgerError): LedgerError {
    const { server, isClosed } = this.target;
    const said = (refusal?.message ?? (ConnectError.from(cause).rawMessage || messageOf(cause))).trim();
    const failure = refusal
      ? `got no service from the ledger at ${server}: ${said}. Try again later, or see the server's log`
      : `cannot reach the ledger at ${server}: ${said}. ${platform.advice(cause)}`;
    const message = isClosed ? `the client of the ledger at ${server} has been closed` : failure;
    if (!this.#inDoubt) return new Unavailable(refusal?.reason ?? "UNAVAILABLE", message, { cause });
    const doubt =
      this.options.ifInDoubt ??
      "What was sent may have been stored; sending it again, with the same ids, is safe";
    return new Unavailable("OUTCOME_UNKNOWN", `${message}. ${doubt}`, { cause });
  }
}

/** A pause that an abort cuts short. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** The promise's outcome, or the signal's reason if that comes first. */
export function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
