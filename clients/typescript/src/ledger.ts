import type { Answer, AppendResult, Form, TailFrame } from "./events.js";
import type { Abortable, LedgerOptions, ListOptions, TailOptions } from "./options.js";
import { Session } from "./session.js";
import type { Part, QuestionKind, SessionInfo } from "./views.js";
import { Connection } from "./wire/connection.js";

/** A ledger. It connects on first use, and keeps no process alive while it is idle. */
export class Ledger {
  readonly #connection: Connection;

  constructor(options: LedgerOptions = {}) {
    this.#connection = new Connection(options);
  }

  /** The server's URL, with no slash at the end. */
  get server(): string {
    return this.#connection.server;
  }

  /** The session of this name, which its first event creates. */
  session(name: string): Session {
    return new Session(this.#connection, name);
  }

  /** Settles a part as a person. The first answer wins; a later one gets `ALREADY_SETTLED`. */
  answer(part: Pick<Part, "session" | "part">, answer: Answer, options?: Abortable): Promise<AppendResult> {
    return this.session(part.session).answer(part.part, answer, options);
  }

  /** Records what became of a call whose outcome was unknown, once you have found out. */
  async resolve(
    { session, part, worker }: Pick<Part, "session" | "part" | "worker">,
    outcome: { output: unknown } | { error: string },
    options?: Abortable,
  ): Promise<void> {
    const end =
      "error" in outcome ? { ok: false, error: outcome.error } : { ok: true, output: outcome.output ?? null };
    await this.session(session).record({ type: "tool_ended", data: { ...end, part, worker } }, options);
  }

  /** Every part that waits for a person, oldest first. `root` keeps to one session and its subagents. */
  pending(options: ListOptions & { root?: string } = {}): AsyncGenerator<Part> {
    return this.#list("listPending", "parts", options);
  }

  /** Every session, by name unless `order` says otherwise. */
  sessions(options: ListOptions & { order?: "name" | "newest" } = {}): AsyncGenerator<SessionInfo> {
    return this.#list("listSessions", "sessions", options);
  }

  /** Follows all sessions for ever, with no gap or repeat across reconnects. `caught_up` comes once. */
  async *tail({ signal, ...request }: TailOptions = {}): AsyncGenerator<TailFrame> {
    let isCaughtUp = false;
    for await (const frame of this.#connection.follow<TailFrame>("tail", () => request, signal)) {
      const { cursor } = frame;
      request.cursor = cursor;
      if (frame.type === "event" || frame.type === "erased") {
        yield frame;
      } else {
        const isNews: boolean = frame.type === "caught_up" && !isCaughtUp;
        isCaughtUp ||= isNews;
        yield { cursor, type: isNews ? "caught_up" : "heartbeat" };
      }
    }
  }

  /** Stores a reader's place in the feed under a name. */
  async commitCheckpoint(name: string, cursor: string, { signal }: Abortable = {}): Promise<void> {
    await this.#connection.call("commitCheckpoint", { name, cursor }, signal);
  }

  /** Forgets a named place. */
  async deleteCheckpoint(name: string, { signal }: Abortable = {}): Promise<void> {
    await this.#connection.call("deleteCheckpoint", { name }, signal);
  }

  /** Says how a question would be shown, or why it would degrade. Stores nothing. */
  checkForm(
    kind: QuestionKind,
    payload: unknown,
    options?: Abortable,
  ): Promise<{ form?: Form; error?: string }> {
    return this.#connection.call("checkForm", { kind, payload }, options?.signal);
  }

  async *#list<Item>(
    method: "listPending" | "listSessions",
    key: "parts" | "sessions",
    { signal, pageSize: limit, ...filter }: ListOptions,
  ): AsyncGenerator<Item> {
    type Page = Record<typeof key, Item[]> & { nextPageToken?: string };
    let pageToken: string | undefined;
    do {
      const page = await this.#connection.call<Page>(method, { ...filter, limit, pageToken }, signal);
      yield* page[key];
      pageToken = page.nextPageToken;
    } while (pageToken !== undefined);
  }
}
