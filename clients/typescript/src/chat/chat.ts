// What every protocol's handler does: let the user in, start a turn, and run the agent.

import { checkForRequester, type ForRequester } from "../audience.js";
import { hasReason, invalid, LedgerError, NotRun, OutcomeUnknown, type Reason } from "../errors.js";
import { fingerprint } from "../ids.js";
import type { Ledger } from "../ledger.js";
import type { Session, Turn } from "../session.js";
import { admit, becomeRequester, type Guest, type GuestOptions } from "./guest.js";
import { forbidden, HttpError } from "./http.js";
import { endedInError, ERROR_REASON } from "./turns.js";

const STATUSES: Partial<Record<Reason, number>> = {
  INVALID_REQUEST: 400,
  INVALID_EVENT: 400,
  PART_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  AWAITING_CLAIM: 409,
  SESSION_CLOSED: 409,
  SESSION_ERASED: 410,
  TOO_LARGE: 413,
};

/** How a handler reaches the ledger and the agent. */
export interface HandlerOptions<Context> {
  /** Starts turns, and reads unless there is `guest`. With tokens, give it the `agent` role. */
  ledger: Ledger;
  /**
   * Makes the chat's user a guest of its session, who sees its turns, its text and what is meant for the requester,
   * and answers only that. Without it, they see all of the session. It excludes `responder`.
   */
  guest?: GuestOptions;
  /** What the turns given to `onMessage` and `onAnswer` open with `audience: "requester"`. */
  forRequester?: ForRequester;
  /** Records answers, under its token's name. With tokens, give it the `responder` role. Defaults to `ledger`. */
  responder?: Ledger | ((request: Request) => Ledger | Promise<Ledger>);
  /** The name of the session behind a chat, or nothing to refuse the request. Without `guest`, whoever passes can approve calls. */
  authorize: (request: Request, chatId: string) => string | undefined | Promise<string | undefined>;
  /** Runs the agent on a new message, or hands it to a worker. Whoever runs it ends the turn. */
  onMessage?: (turn: Turn, context: Context) => unknown;
  /** Replays the agent after an answer. For agents that use `wait: false`; one that waits needs none. */
  onAnswer?: (turn: Turn, context: Context) => unknown;
  /** Refuse a new message with 409 while an approved call has yet to run, where that call would be dropped. */
  keepApproved?: boolean;
  /** Hears what the page is not told. Defaults to `console.error`. */
  onError?: (error: unknown) => void;
}

/** Checks the options, and makes a response of each refusal. */
export function handlerOf<Context>(
  options: HandlerOptions<Context>,
  serve: (request: Request) => Promise<Response>,
): (request: Request) => Promise<Response> {
  if (options.guest && options.responder) {
    throw invalid(
      "INVALID_REQUEST",
      "responder",
      "excludes `guest`, since a guest answers with their own token",
    );
  }
  checkForRequester(options.forRequester ?? {});
  return async (request) => {
    try {
      return await serve(request);
    } catch (error) {
      if (error instanceof HttpError) return new Response(error.message, { status: error.status });
      if (!(error instanceof LedgerError)) throw error;
      const status = STATUSES[error.reason];
      if (status && !options.guest) return new Response(`${error.reason}: ${error.message}`, { status });
      if (!status || status === 400) (options.onError ?? console.error)(error);
      // The message may have been written for the agent's token, so a guest gets none.
      if (status) return new Response(error.reason, { status });
      return new Response(`The ledger did not serve the request: ${error.reason}.`, { status: 502 });
    }
  };
}

/** A chat, for one request of a user who has been let in. */
export class Chat<Context> {
  /** The session from which all that goes to the page is read. */
  readonly shown: Session;
  readonly onError: (error: unknown) => void;

  private constructor(
    private readonly options: HandlerOptions<Context>,
    readonly request: Request,
    /** As the agent has it. */
    private readonly session: Session,
    private readonly guest?: Guest,
  ) {
    this.shown = guest?.session ?? session;
    this.onError = options.onError ?? console.error;
  }

  static async enter<Context>(
    options: HandlerOptions<Context>,
    request: Request,
    chatId: string,
  ): Promise<Chat<Context>> {
    const name = await options.authorize(request, chatId);
    if (typeof name !== "string") throw forbidden();
    const guest = options.guest && (await admit(options.guest, request, name));
    return new Chat(options, request, options.ledger.session(name), guest);
  }

  get isGuest(): boolean {
    return this.guest !== undefined;
  }

  /** The session in which the user's answers are recorded. */
  async responder(): Promise<Session> {
    if (this.guest) return this.guest.session;
    const { responder = this.options.ledger } = this.options;
    return (typeof responder === "function" ? await responder(this.request) : responder).session(
      this.session.name,
    );
  }

  /** Starts the agent on a message, and gives its turn. History is never rewritten, so an edited message is a new turn. */
  async send(messageId: string, text: string, context: Context): Promise<number> {
    if (this.guest) await becomeRequester(this.guest, this.session);
    const start = (id: string): Promise<Turn> =>
      this.session.turn(id, { text, supersede: true, keepApproved: this.options.keepApproved });
    const turn = await start(messageId).catch((error: unknown) => {
      if (hasReason(error, "ID_CONFLICT")) return start(`${messageId}:${fingerprint(text)}`);
      throw error;
    });
    void this.#run(this.options.onMessage, turn, context);
    return turn.number;
  }

  /** Replays a turn in which something has been answered. */
  resume(turn: number, context: Context): void {
    void this.#run(this.options.onAnswer, this.session.replay(turn), context);
  }

  /** A guest is not told why a turn ended, but a page must not take a failure for an empty reply. */
  readonly hasFailed = async (turn: number): Promise<boolean> =>
    this.isGuest && endedInError(await this.session.view({ signal: this.request.signal }), turn);

  /** An agent that throws ends its turn, or the page would wait for ever. */
  async #run(agent: HandlerOptions<Context>["onMessage"], turn: Turn, context: Context): Promise<void> {
    const report = (error: unknown): void => {
      if (!hasReason(error, "STALE_TURN")) this.onError(error);
    };
    turn.showToRequester(this.options.forRequester ?? {});
    try {
      await agent?.(turn, context);
    } catch (error) {
      const isOutcome = error instanceof NotRun;
      if (!isOutcome) report(error);
      // Another attempt may still be running that call, and the turn is its to end.
      if (error instanceof OutcomeUnknown) return;
      await turn.end({ reason: isOutcome ? error.part.state : ERROR_REASON }).catch(report);
    }
  }
}
