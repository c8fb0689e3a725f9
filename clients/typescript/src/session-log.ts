import { hasReason, LedgerError } from "./errors.js";
import type { Answer, NewEvent } from "./events.js";
import { addPage, applyUpdate, type ViewPage } from "./fold.js";
import type { AppendResponse, AppendResult, Feedback, LedgerEvent, Lookup, Part } from "./gen/types.js";
import type { Imported, SessionConfigured, ToolDefinition, Update, View, ViewQuery } from "./gen/types.js";
import type { Abortable, AppendOptions, WaitOptions } from "./options.js";
import { isWaiting } from "./parts.js";
import { warnOfDropped } from "./warnings.js";
import type { Connection } from "./wire/connection.js";

/** Half the server's default limit, and below the idle time of most proxies. */
const WAIT_MS = 30_000;

type Step = { type: "snapshot"; data: ViewPage } | { type: "update"; data: Update };

type WatchFrame = { epoch?: string } & (
  | Step
  | { type: "end"; data: { reason: "closed" | "erased" | "shutdown" } }
  | { type?: "caught_up" | "heartbeat" }
);

/** What a watch does when it finds that the ledger was restored. */
type OnRestore = "restart" | "throw";

/** Appends to one session and reads it. `Session` adds the turns. */
export class SessionLog {
  readonly name: string;
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.name = name;
  }

  /** The session's page, or the page on which a person answers one of its parts. */
  link(part?: number): string {
    // Chat clients end a link at the marks that `encodeURIComponent` leaves.
    const escape = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
    const page = `${this.#connection.server}/sessions/${encodeURIComponent(this.name).replace(/[!'()*]/g, escape)}`;
    return part === undefined ? page : `${page}/parts/${part}`;
  }

  /** Appends a batch, all or nothing. */
  append(events: NewEvent[], { signal, ...guards }: AppendOptions = {}): Promise<AppendResponse> {
    const batch = { ...guards, session: this.name, events };
    return this.#connection.append(batch, signal);
  }

  /** Appends one event. */
  async record(event: NewEvent, options?: AppendOptions): Promise<AppendResult> {
    const [result] = (await this.append([event], options)).results;
    if (!result) throw new LedgerError("INTERNAL", "the server's reply has no result");
    return result;
  }

  /** Sets the settings given, and leaves the others as they are. */
  async configure(settings: SessionConfigured, options?: Abortable): Promise<void> {
    await this.record({ type: "session_configured", data: settings }, options);
  }

  /**
   * Settles a part as a person. The first answer wins; a later one gets `ALREADY_SETTLED`. Where a rule of the
   * policy needs more approvals, an accept is a vote, and the result's `state` is still `pending`.
   */
  answer(part: number, answer: Answer, options?: Abortable): Promise<AppendResult> {
    return this.record({ type: "answer", data: { ...answer, part } }, options);
  }

  /** Takes back a call's approval, so that identical calls ask again. It needs a responder's token. */
  async revokeApproval(part: number, options?: Abortable): Promise<void> {
    await this.record({ type: "approval_revoked", data: { part } }, options);
  }

  /** Rates a tool or a result, whatever the turn. */
  async feedback(feedback: Feedback, options?: Abortable): Promise<void> {
    await this.record({ type: "feedback", data: feedback }, options);
  }

  /** Ends the session, which withdraws whatever still waits. */
  async close({ signal, ...data }: Abortable & { reason?: string } = {}): Promise<void> {
    const { dropped } = await this.record({ type: "session_closed", data }, { signal });
    warnOfDropped(this.name, dropped);
  }

  /** A part as it stands. */
  part(part: number, { signal }: Abortable = {}): Promise<Part> {
    return this.#waitPart(part, 0, signal);
  }

  /** A part once it stops waiting for a person, or as it stands after `timeoutMs`. */
  async wait(part: number, { signal, timeoutMs = Infinity }: WaitOptions = {}): Promise<Part> {
    const deadline = performance.now() + timeoutMs;
    for (let longestMs = WAIT_MS; ;) {
      const waitMs = Math.min(longestMs, Math.max(0, Math.ceil(deadline - performance.now())));
      try {
        const found = await this.#waitPart(part, waitMs, signal);
        if (!isWaiting(found) || performance.now() >= deadline) return found;
      } catch (error) {
        // The server's limit on one wait is a setting.
        if (!hasReason(error, "TOO_LARGE") || waitMs < 100) throw error;
        longestMs = Math.floor(waitMs / 2);
      }
    }
  }

  /** Finds a call of the current turn by tool and arguments, and the newest decision on it. `occurrence` counts from 0. */
  lookup(
    tool: string,
    args: unknown,
    { signal, ...which }: Abortable & { occurrence?: number; turn?: number } = {},
  ): Promise<Lookup> {
    return this.#read("lookup", { ...which, tool, args }, signal);
  }

  /** The built-in tools that the session's mode and settings offer. `Turn.tools` adds a way to run them. */
  async tools({ signal }: Abortable = {}): Promise<ToolDefinition[]> {
    return (await this.#read<{ tools: ToolDefinition[] }>("listTools", {}, signal)).tools;
  }

  /** The whole view, now or as of an event or a time. */
  async view({ signal, atSeq, atTime }: Abortable & ViewQuery = {}): Promise<View> {
    let view: View | undefined;
    let pageToken: string | undefined;
    do {
      const request: object = pageToken === undefined ? { atSeq, atTime } : { pageToken };
      const { view: page } = await this.#read<{ view: ViewPage }>("getSession", request, signal);
      view = addPage(view, page);
      pageToken = page.nextPageToken;
    } while (pageToken !== undefined);
    return view;
  }

  /**
   * The events after `afterSeq`, up to at least the last one stored when the reading began.
   * Each event of a session that was imported has `imported`.
   */
  async *events({
    signal,
    afterSeq = 0,
    pageSize: limit,
  }: Abortable & { afterSeq?: number; pageSize?: number } = {}): AsyncGenerator<
    LedgerEvent & { imported?: Imported }
  > {
    for (let end = Infinity; afterSeq < end;) {
      const page = await this.#read<{ events: LedgerEvent[]; lastSeq: number; imported?: Imported }>(
        "readEvents",
        { afterSeq, limit },
        signal,
      );
      end = Math.min(end, page.lastSeq);
      afterSeq = page.events.at(-1)?.seq ?? end;
      const { events, imported } = page;
      yield* imported ? events.map((event) => ({ ...event, imported })) : events;
    }
  }

  /**
   * The view at first, and a new one after each event, across reconnects, until the session is closed.
   * The session need not exist yet. A part that has not changed stays the same object.
   * If the ledger is restored meanwhile, the next view is the restored one, which may have fewer events.
   */
  watch({ signal }: Abortable = {}): AsyncGenerator<View> {
    return this.#views("restart", signal);
  }

  /** @internal As `watch`, for a reader that cannot take back what it has passed on: a restore ends it. */
  watchOneHistory({ signal }: Abortable = {}): AsyncGenerator<View> {
    return this.#views("throw", signal);
  }

  /**
   * Each event after `afterSeq` with what it changed in the view, across reconnects, until the session is closed.
   * If the ledger is restored meanwhile, it throws `INVALID_CURSOR`, since seqs now name other events.
   */
  async *updates({ signal, afterSeq = 0 }: Abortable & { afterSeq?: number } = {}): AsyncGenerator<Update> {
    for await (const step of this.#follow(afterSeq, "throw", signal)) {
      if (step.type === "update") yield step.data;
    }
  }

  async *#views(onRestore: OnRestore, signal?: AbortSignal): AsyncGenerator<View> {
    let view: View | undefined;
    for await (const step of this.#follow(undefined, onRestore, signal)) {
      if (step.type === "snapshot") yield (view = step.data);
      else if (view) yield (view = applyUpdate(view, step.data));
    }
  }

  /** One whole snapshot unless `afterSeq` is given, then each update. */
  async *#follow(
    afterSeq: number | undefined,
    onRestore: OnRestore,
    signal?: AbortSignal,
  ): AsyncGenerator<Step> {
    let epoch: string | undefined;
    let offered: string | undefined;
    let pages: View | undefined;
    const resume = (): object => {
      pages = offered = undefined;
      return { session: this.name, afterSeq, epoch };
    };
    for await (const frame of this.#connection.follow<WatchFrame>("watch", resume, signal)) {
      offered ??= frame.epoch;
      epoch ??= offered;
      if (frame.type === "update") {
        afterSeq = frame.data.event.seq;
        yield frame;
      } else if (frame.type === "snapshot") {
        if (onRestore === "throw" && afterSeq !== undefined && offered !== epoch) throw restored(this.name);
        pages = addPage(pages, frame.data);
        if (frame.data.nextPageToken !== undefined) continue;
        // Only now, or a break between pages would pair a new epoch with the old seq.
        [afterSeq, epoch] = [pages.lastSeq, offered];
        yield { type: "snapshot", data: pages };
      } else if (frame.type === "end") {
        if (frame.data.reason === "closed") return;
        if (frame.data.reason === "erased") throw new LedgerError("SESSION_ERASED", "the session was erased");
      }
    }
  }

  async #waitPart(part: number, waitMs: number, signal?: AbortSignal): Promise<Part> {
    return (await this.#read<{ part: Part }>("waitPart", { part, waitMs }, signal)).part;
  }

  #read<Reply>(
    method: Parameters<Connection["call"]>[0],
    request: object,
    signal?: AbortSignal,
  ): Promise<Reply> {
    return this.#connection.call(method, { ...request, session: this.name }, signal);
  }
}

function restored(session: string): LedgerError {
  const advice = "Drop them, and start again from seq 0 or with `watch()`";
  const message = `the ledger was restored, so the events of ${session} so far may be gone. ${advice}`;
  return new LedgerError("INVALID_CURSOR", message);
}
