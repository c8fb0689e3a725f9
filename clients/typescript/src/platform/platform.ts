import type { Transport } from "@connectrpc/connect";

/** What differs between Node and a browser. The package's `imports` pick one. */
export interface Platform {
  /** Whether the transport can carry a stream of requests. */
  duplex: boolean;
  /** Once `closing` aborts, it drops whatever is in flight. */
  transport(server: string, closing: AbortSignal, caCert?: string): Transport;
  /** A variable of the environment. An empty one counts as unset. */
  variable(name: string): string | undefined;
  /** The page's own site, if there is a page. */
  origin(): string | undefined;
  /** Whether a failed try certainly never reached the ledger. */
  isUnsent(error: unknown): boolean;
  /** What to do about a ledger that is out of reach. */
  advice(error: unknown): string;
  /** Tells the developer of something that is no error. */
  warn(name: string, message: string): void;
}
