// The token that requests carry.

import { invalid, Unavailable } from "../errors.js";
import type { TokenSource } from "../options.js";

export type AuthHeaders = Record<string, string>;

/** A fixed token, or the latest that a function gave. */
export class Credential {
  readonly #source?: TokenSource;
  #headers?: AuthHeaders;
  #fetching?: Promise<AuthHeaders>;

  constructor(
    token: string | TokenSource | undefined,
    private readonly timeoutMs: number,
  ) {
    if (typeof token === "function") this.#source = token;
    else this.#headers = authorization(token ?? "");
  }

  get isRenewable(): boolean {
    return this.#source !== undefined;
  }

  /** Requests that need a token at the same time share one call of the function. */
  async headers(): Promise<AuthHeaders> {
    return this.#headers ?? (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined)));
  }

  /** Forgets a token that the ledger refused, unless another request has replaced it. True if the next will be fresh. */
  drop(refused: AuthHeaders): boolean {
    if (this.#headers === refused) this.#headers = undefined;
    return this.#headers === undefined;
  }

  /** A function that never returns would hold up every later request. */
  async #fetch(): Promise<AuthHeaders> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<never>((_, reject) => {
      const message = `the \`token\` function gave no token in ${this.timeoutMs} ms`;
      timer = setTimeout(() => reject(new Unavailable("UNAVAILABLE", message)), this.timeoutMs);
    });
    try {
      return (this.#headers = authorization(await Promise.race([this.#source?.(), late])));
    } finally {
      clearTimeout(timer);
    }
  }
}

function authorization(given: unknown): AuthHeaders {
  if (typeof given !== "string") {
    throw invalid("INVALID_REQUEST", "token", "must be a string, or a function that gives one");
  }
  const token = given.trim();
  if (!/^[!-~]*$/.test(token)) {
    throw invalid("INVALID_REQUEST", "token", "holds characters that no token has; copy it again");
  }
  return token ? { authorization: `Bearer ${token}` } : {};
}
