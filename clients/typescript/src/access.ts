import { hasReason } from "./errors.js";
import type { AuditRecord, Caller, GuestToken, NewToken, TokenInfo } from "./gen/types.js";
import type { GuestTerms, RevokeTerms, RotateTerms, TokenTerms } from "./gen/types.js";
import type { Abortable, ListOptions } from "./options.js";
import { Session } from "./session.js";
import type { Connection } from "./wire/connection.js";

/** Who may reach a ledger, and who has changed what. `Ledger` adds the sessions and the policy. */
export class Access {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Who the ledger takes this client for. */
  whoami({ signal }: Abortable = {}): Promise<Caller> {
    return this.#connection.call("getCaller", {}, signal);
  }

  /**
   * Makes a token, whose secret is never shown again. It needs an admin's token, and throws `ID_CONFLICT` if an
   * active one has the name. If the reply is lost it throws `OUTCOME_UNKNOWN`, and does not try again.
   */
  createToken(name: string, { signal, ...terms }: Abortable & TokenTerms): Promise<NewToken> {
    return this.#connection.call("createToken", { ...terms, name }, signal);
  }

  /** Every token that was ever made, oldest first, without its secret. It needs an admin's token. */
  async *tokens({ signal }: Abortable = {}): AsyncGenerator<TokenInfo> {
    yield* (await this.#connection.call<{ tokens: TokenInfo[] }>("listTokens", {}, signal)).tokens;
  }

  /** Gives a token a new secret. The old one works for `overlapMs` more. A lost reply is as in `createToken`. */
  rotateToken(name: string, { signal, ...terms }: Abortable & RotateTerms = {}): Promise<NewToken> {
    return this.#connection.call("rotateToken", { ...terms, name }, signal);
  }

  /** Stops every secret of a token, and its guests. It throws `NOT_FOUND` if no active token has the name. */
  async revokeToken(name: string, { signal, ...terms }: Abortable & RevokeTerms = {}): Promise<void> {
    const revoke = (): Promise<unknown> => this.#connection.call("revokeToken", { ...terms, name }, signal);
    await revoke().catch(async (doubt: unknown) => {
      if (!hasReason(doubt, "OUTCOME_UNKNOWN")) throw doubt;
      // A token must not stay alive for a lost request, but a refusal now may be the first try's doing.
      await revoke().catch(async (refusal: unknown) => {
        signal?.throwIfAborted();
        if (!hasReason(refusal, "NOT_FOUND")) throw doubt;
        for await (const token of this.tokens({ signal })) if (token.name === name) return;
        throw refusal;
      });
    });
  }

  /** Makes a short-lived token for one person in one session. It needs a delegate's or an admin's token. */
  createGuest(
    session: string,
    person: string,
    { signal, ...terms }: Abortable & GuestTerms = {},
  ): Promise<GuestToken> {
    return this.#connection.call("createGuest", { ...terms, session, person }, signal);
  }

  /**
   * A session as this person's guest token shows it, for a backend that reads and answers in their place.
   * It shares this client's connection, and makes a new token whenever the last one has expired.
   */
  async asGuest(
    session: string,
    person: string,
    { signal, ...terms }: Abortable & GuestTerms = {},
  ): Promise<Session> {
    const unused = [await this.createGuest(session, person, { ...terms, signal })];
    const next = async (): Promise<string> =>
      (unused.pop() ?? (await this.createGuest(session, person, terms))).token;
    return new Session(this.#connection.withToken(next), session);
  }

  /** Who has changed what, newest first, or from before the record with this number. It needs an admin's token. */
  async *audit({
    signal,
    before,
    pageSize: limit,
  }: Omit<ListOptions, "sessionPrefix"> & { before?: number } = {}): AsyncGenerator<AuditRecord> {
    interface Page {
      records: AuditRecord[];
      nextBefore?: number;
    }
    do {
      const page: Page = await this.#connection.call("listAudit", { before, limit }, signal);
      yield* page.records;
      before = page.nextBefore;
    } while (before !== undefined);
  }
}
