import { createGrpcWebTransport } from "@connectrpc/connect-web";
import type { Platform } from "./platform.js";

/** gRPC-Web over `fetch`, which does not say why it failed. */
export const platform: Platform = {
  duplex: false,
  transport: (server, closing) =>
    createGrpcWebTransport({
      baseUrl: server,
      fetch(input, init) {
        const request = new AbortController();
        // Connect aborts its signal when a call ends, which also takes this listener off `closing`.
        closing.addEventListener("abort", () => request.abort(), { signal: request.signal });
        if (init?.signal?.aborted) request.abort(init.signal.reason);
        init?.signal?.addEventListener("abort", () => request.abort(init.signal?.reason));
        return fetch(input, { ...init, signal: request.signal });
      },
    }),
  variable: () => undefined,
  origin: () => (typeof location === "undefined" ? undefined : location.origin),
  isUnsent: () => false,
  advice: () =>
    "Check that it is running there, and that `interlog serve --allow-origin` names this page's origin",
  warn: (name, message) => console.warn(`${name}: ${message}`),
};
