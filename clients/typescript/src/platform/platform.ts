import type { Transport } from "@connectrpc/connect";

/** What differs between Node and a browser. The package's `imports` pick one. */
export interface Platform {
  /** Whether the transport can carry a stream of requests. */
  duplex: boolean;
  transport(server: string, caCert?: string): Transport;
  /** A variable of the environment. An empty one counts as unset. */
  variable(name: string): string | undefined;
  /** Whether a failed try certainly never reached the ledger. */
  isUnsent(error: unknown): boolean;
  /** What to do about a ledger that is out of reach. */
  cure(error: unknown): string;
}
