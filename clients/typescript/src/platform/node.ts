import { readFileSync } from "node:fs";
import { createGrpcTransport } from "@connectrpc/connect-node";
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
  transport: (server, caCert) =>
    createGrpcTransport({
      baseUrl: server,
      pingIntervalMs: PING_MS,
      nodeOptions: { maxSessionMemory: SESSION_MEMORY_MB, ca: caCert && readCertificates(caCert) },
    }),
  variable: (name) => (process.env[name] === "" ? undefined : process.env[name]),
  isUnsent: (error) => hasCode(error, NOT_CONNECTED) || hasCode(error, UNTRUSTED),
  cure(error) {
    if (hasCode(error, UNTRUSTED)) return "Name its CA's certificate in INTERLOG_CA_CERT";
    if (hasCode(error, NOT_CONNECTED))
      return "Start it with `interlog serve`, or name another in INTERLOG_SERVER";
    return "Check that it is running there, and whether it speaks http or https";
  },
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
