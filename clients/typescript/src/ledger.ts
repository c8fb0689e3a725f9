import { Access } from "./access.js";
import { incomplete, invalid } from "./errors.js";
import type { Answer, TailFrame } from "./events.js";
import type { AppendResult, Form, Part, PendingQuery, QuestionKind, SessionInfo } from "./gen/types.js";
import type { PolicyTrial, PolicyVersion, SessionQuery, Stats, StatsQuery } from "./gen/types.js";
import type { Decision, DecisionQuery, PartQuery, ToolEnded, TrialQuery, View } from "./gen/types.js";
import type { Abortable, LedgerOptions, ListOptions, TailOptions, WaitOptions } from "./options.js";
import { Session } from "./session.js";
import { warnOfGap } from "./warnings.js";
import { Connection } from "./wire/connection.js";

/** A ledger. It connects on first use, and keeps no process alive while it is idle. */
export class Ledger extends Access {
  readonly #connection: Connection;

  constructor(options: LedgerOptions = {}) {
    const connection = new Connection(options);
    super(connection);
    this.#connection = connection;
  }

  /** The server's URL, with no slash at the end. */
  get server(): string {
    return this.#connection.server;
  }

  /** The session of this name, which its first event creates. */
  session(name: string): Session {
    return new Session(this.#connection, name);
  }

  /** The page on which a person answers a part. */
  link({ session, part }: Pick<Part, "session" | "part">): string {
    return this.session(session).link(part);
  }

  /** A part once it stops waiting for a person, or as it stands after `timeoutMs`. */
  wait({ session, part }: Pick<Part, "session" | "part">, options?: WaitOptions): Promise<Part> {
    return this.session(session).wait(part, options);
  }

  /** A session's view now, and after each event until the session is closed. */
  watch(session: string, options?: Abortable): AsyncGenerator<View> {
    return this.session(session).watch(options);
  }

  /**
   * Settles a part as a person. The first answer wins; a later one gets `ALREADY_SETTLED`. Where a rule of the
   * policy needs more approvals, an accept is a vote, and the result's `state` is still `pending`.
   */
  answer(part: Pick<Part, "session" | "part">, answer: Answer, options?: Abortable): Promise<AppendResult> {
    return this.session(part.session).answer(part.part, answer, options);
  }

  /** Records what became of a call whose outcome was unknown, once you have found out. */
  async resolve(
    { session, part, worker }: Pick<Part, "session" | "part" | "worker">,
    outcome: ({ output: unknown } | { error: string }) & Pick<ToolEnded, "usage">,
    options?: Abortable,
  ): Promise<void> {
    const end =
      "error" in outcome ? { ok: false, error: outcome.error } : { ok: true, output: outcome.output ?? null };
    const data = { ...end, part, worker, usage: outcome.usage };
    await this.session(session).record({ type: "tool_ended", data }, options);
  }

  /**
   * Every waiting part that meets all the conditions, oldest first unless `order` says otherwise.
   * If sessions are damaged, the others' parts come, and then `DATA_LOSS` with their names as its `fields`.
   */
  pending(options: ListOptions & PendingQuery = {}): AsyncGenerator<Part> {
    return this.#list("listPending", "parts", options);
  }

  /** How many parts `pending` would give, without reading them. It throws `DATA_LOSS` if it meets damage. */
  async countPending({ signal, ...query }: Abortable & PendingQuery = {}): Promise<number> {
    const page = await this.#connection.call<{ total: number; damagedSessions: string[] }>(
      "listPending",
      { ...query, limit: 1 },
      signal,
    );
    if (page.damagedSessions.length > 0) throw incomplete(page.damagedSessions);
    return page.total;
  }

  /** People's answers that meet all the conditions, newest first. Damage ends it as it does `pending`. */
  decisions(options: ListOptions & DecisionQuery = {}): AsyncGenerator<Decision> {
    return this.#list("listDecisions", "decisions", options);
  }

  /** The calls and questions that meet all the conditions, as they stand now, newest first. Damage ends it as it does `pending`. */
  parts(options: ListOptions & PartQuery = {}): AsyncGenerator<Part> {
    return this.#list("listParts", "parts", options);
  }

  /**
   * Every session that meets all the conditions, by name unless `order` says otherwise. In a search for `text`,
   * each has a `hit` that says where. Damage ends it as it does `pending`.
   */
  sessions(options: ListOptions & SessionQuery = {}): AsyncGenerator<SessionInfo> {
    return this.#list("listSessions", "sessions", options);
  }

  /** Counts calls, questions, decisions, degradations, feedback, tool requests and usage over a range of time. */
  stats({ signal, ...query }: Abortable & StatsQuery = {}): Promise<Stats> {
    return this.#connection.call("getStats", query, signal);
  }

  /** The policy in force, or an earlier version. It is version 0 on a ledger that has never had one. */
  async policy({ signal, ...which }: Abortable & { version?: number } = {}): Promise<PolicyVersion> {
    return (await this.#connection.call<{ policy: PolicyVersion }>("getPolicy", which, signal)).policy;
  }

  /**
   * Puts a policy in force, given as TOML. It needs an admin's token, and throws `SEQ_CONFLICT` if
   * `expectedVersion` is given and another version is in force.
   */
  async putPolicy(
    text: string,
    { signal, ...guard }: Abortable & { expectedVersion?: number } = {},
  ): Promise<PolicyVersion> {
    const request = { ...guard, text: toml(text) };
    return (await this.#connection.call<{ policy: PolicyVersion }>("putPolicy", request, signal)).policy;
  }

  /** Every version, newest first, with only its number, its hash, and who applied it and when. */
  async *policies({
    signal,
    pageSize: limit,
  }: Omit<ListOptions, "sessionPrefix"> = {}): AsyncGenerator<PolicyVersion> {
    let beforeVersion: number | undefined;
    while (beforeVersion !== 1) {
      const { versions } = await this.#connection.call<{ versions: PolicyVersion[] }>(
        "listPolicies",
        { beforeVersion, limit },
        signal,
      );
      beforeVersion = versions.at(-1)?.version ?? 1;
      yield* versions;
    }
  }

  /** What a policy would have said of recorded calls. It changes nothing, and needs an admin's token. */
  async tryPolicy(text: string, { signal, ...query }: Abortable & TrialQuery = {}): Promise<PolicyTrial> {
    return this.#connection.call("tryPolicy", { ...query, text: toml(text) }, signal);
  }

  /**
   * Follows all sessions, with no gap or repeat across reconnects. `caught_up` comes once.
   * Entries that cannot be read give a `DamageWarning`, and a heartbeat with `damaged`.
   */
  async *tail({ signal, follow = true, ...request }: TailOptions = {}): AsyncGenerator<TailFrame> {
    let isCaughtUp = false;
    for await (const frame of this.#connection.follow<TailFrame>("tail", () => request, signal)) {
      const { cursor } = frame;
      request.cursor = cursor;
      if (frame.type === "event" || frame.type === "erased") {
        yield frame;
      } else {
        const isNews: boolean = frame.type === "caught_up" && !isCaughtUp;
        isCaughtUp ||= isNews;
        const { damaged } = frame;
        if (damaged) warnOfGap(damaged, cursor);
        yield { cursor, type: isNews ? "caught_up" : "heartbeat", ...(damaged && { damaged }) };
        if (isCaughtUp && !follow) return;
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

  /** Closes the connection for good, which fails every call and stream. A program that simply exits need not. */
  close(): void {
    this.#connection.close();
  }

  async *#list<Item>(
    method: "listPending" | "listDecisions" | "listParts" | "listSessions",
    key: "parts" | "decisions" | "sessions",
    { signal, pageSize: limit, ...filter }: ListOptions,
  ): AsyncGenerator<Item> {
    type Page = Record<typeof key, Item[]> & { nextPageToken?: string; damagedSessions: string[] };
    const damaged = new Set<string>();
    let pageToken: string | undefined;
    do {
      const page = await this.#connection.call<Page>(method, { ...filter, limit, pageToken }, signal);
      yield* page[key];
      for (const name of page.damagedSessions) damaged.add(name);
      pageToken = page.nextPageToken;
    } while (pageToken !== undefined);
    if (damaged.size > 0) throw incomplete([...damaged]);
  }
}

/** `undefined` would be sent as an empty file, which lifts every rule. */
function toml(text: unknown): string {
  if (typeof text === "string") return text;
  throw invalid("INVALID_REQUEST", "text", "must be the text of a TOML file");
}
