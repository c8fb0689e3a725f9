import { readFileSync } from "node:fs";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { invalid, messageOf } from "../errors.js";
import type { Platform } from "./platform.js";

/** Without pings, a wait or a stream would never notice a peer that vanished. */
const PING_MS = 15_000;
/** The default of 10 MB would close the connection when a batch of 16 MiB is queued. */
const SESSION_MEMORY_MB = 256;
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** gRPC over HTTP/2. */
export const platform: Platform = {
  duplex: true,
  transport(server, closing, caCert) {
    const options = { maxSessionMemory: SESSION_MEMORY_MB, ca: caCert && readCertificates(caCert) };
    const sessionManager = new Http2SessionManager(server, { pingIntervalMs: PING_MS }, options);
    closing.addEventListener("abort", () => sessionManager.abort());
    return createGrpcTransport({ baseUrl: server, sessionManager });
  },
  variable: (name) => (process.env[name] === "" ? undefined : process.env[name]),
  origin: () => undefined,
  isUnsent: (error) => hasCode(error, NOT_CONNECTED) || hasCode(error, UNTRUSTED),
  advice(error) {
    if (hasCode(error, UNTRUSTED)) return "Name its CA's certificate in INTERLOG_CA_CERT";
    if (hasCode(error, NOT_CONNECTED))
      return "Start it with `interlog serve`, or name another in INTERLOG_SERVER";
    return "Check that it is running there, and whether it speaks http or https";
  },
  warn: (name, message) => process.emitWarning(message, name),
};

function hasCode(error: unknown, pattern: RegExp): boolean {
  if (!(error instanceof Error)) return false;
  const { code } = error as { code?: unknown };
  return (typeof code === "string" && pattern.test(code)) || hasCode(error.cause, pattern);
}

function readCertificates(file: string): string {
  try {
    const pem = readFileSync(file, "utf8");
    if (pem.includes("-----BEGIN CERTIFICATE-----")) return pem;
  } catch (error) {
    throw invalid("INVALID_REQUEST", "caCert", messageOf(error));
  }
  throw invalid("INVALID_REQUEST", "caCert", `${file} holds no certificate in PEM format`);
}
