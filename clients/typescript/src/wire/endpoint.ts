// A server and the transport to it, which clients with different tokens can share.

import { createClient, type Client } from "@connectrpc/connect";
import { platform } from "#platform";
import { invalid } from "../errors.js";
import { AccessService } from "../gen/interlog/v1/access_pb.js";
import { LedgerService } from "../gen/interlog/v1/ledger_pb.js";
import { PolicyService } from "../gen/interlog/v1/policy_pb.js";
import type { LedgerOptions } from "../options.js";

const DEFAULT_SERVER = "http://127.0.0.1:7420";

export const METHODS = { ...LedgerService.method, ...PolicyService.method, ...AccessService.method };

export class Endpoint {
  readonly server: string;
  readonly client: Client<typeof LedgerService> & Client<typeof PolicyService> & Client<typeof AccessService>;
  readonly closing = new AbortController();

  constructor({ server, caCert }: LedgerOptions) {
    this.server = serverUrl(server ?? platform.variable("INTERLOG_SERVER") ?? DEFAULT_SERVER);
    const trusted = this.server.startsWith("https:")
      ? (caCert ?? platform.variable("INTERLOG_CA_CERT"))
      : undefined;
    const transport = platform.transport(this.server, this.closing.signal, trusted);
    this.client = {
      ...createClient(LedgerService, transport),
      ...createClient(PolicyService, transport),
      ...createClient(AccessService, transport),
    };
  }
}

function serverUrl(given: string): string {
  const text = absolute(given.trim());
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash) {
    return url.href.replace(/\/+$/, "");
  }
  throw invalid(
    "INVALID_REQUEST",
    "server",
    `must be a URL such as ${DEFAULT_SERVER}, with no user or query`,
  );
}

/** A bare `host:port` means plain HTTP. A bare path is on the page's own site, and must never pass for a host. */
function absolute(address: string): string {
  if (address.includes("://")) return address;
  return /^\/(?!\/)/.test(address) ? (platform.origin() ?? "") + address : `http://${address}`;
}
