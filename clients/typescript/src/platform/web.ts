import { createGrpcWebTransport } from "@connectrpc/connect-web";
import type { Platform } from "./platform.js";

/** gRPC-Web over `fetch`, which does not say why it failed. */
export const platform: Platform = {
  duplex: false,
  transport: (server) => createGrpcWebTransport({ baseUrl: server }),
  variable: () => undefined,
  isUnsent: () => false,
  cure: () =>
    "Check that it is running there, and that `interlog serve --allow-origin` names this page's origin",
};
