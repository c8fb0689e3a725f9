// The signature of a Standard Webhook, by Web Crypto, which every runtime has.

import { InvalidNotice } from "./errors.js";

const TOLERANCE_S = 300;
const SHORTEST_KEY = 24;
const HMAC = { name: "HMAC", hash: "SHA-256" };
/** A framework joins a repeated header with commas. */
const SIGNATURE = /(?<=^|[\s,])v1,([A-Za-z0-9+/]{43}=)(?=$|[\s,])/g;

type Bytes = Uint8Array<ArrayBuffer>;

/** A body exactly as it was received. */
export type RawBody = string | ArrayBuffer | ArrayBufferView;

/** A `Headers`, or an object such as Node's `request.headers`. */
export type RawHeaders =
  Iterable<readonly [string, string]> | Readonly<Record<string, string | readonly string[] | undefined>>;

/** A channel's secret. During a rotation it is several, as a list or parted by spaces. */
export type NoticeSecret = string | readonly string[];

/** A webhook that one of the secrets has signed lately. */
export interface Verified {
  id: string;
  /** The time of this attempt. */
  sent: Date;
  body: Bytes;
}

/** The body is read last, so that a stranger's request is mostly refused without it. */
export async function verify(
  read: () => RawBody | Promise<RawBody>,
  headers: RawHeaders,
  secret: NoticeSecret,
): Promise<Verified> {
  const keys = await Promise.all(keysOf(secret).map(importKey));
  const header = headerReader(headers);
  const [id, time, signatures] = [
    header("webhook-id"),
    header("webhook-timestamp"),
    header("webhook-signature"),
  ];
  if (!/^[0-9]{1,15}$/.test(time)) {
    throw new InvalidNotice("BAD_TIMESTAMP", "webhook-timestamp is not a whole number of seconds");
  }
  const body = bytesOf(await read());
  const signed = await new Blob([`${id}.${time}.`, body]).arrayBuffer();
  const ours = await Promise.all(keys.map((key) => crypto.subtle.sign(HMAC, key, signed)));
  const given = Array.from(signatures.matchAll(SIGNATURE), ([, tag = ""]) => fromBase64(tag));
  if (!given.some((tag) => ours.some((own) => isSame(new Uint8Array(own), tag)))) {
    const advice = "Check that the secret is the channel's, and that the body is exactly as it was received";
    throw new InvalidNotice("BAD_SIGNATURE", `no v1 signature in webhook-signature matches. ${advice}`);
  }
  const age = Math.floor(Date.now() / 1000) - Number(time);
  if (Math.abs(age) > TOLERANCE_S) {
    const when = age > 0 ? `${age} seconds old` : `${-age} seconds in the future`;
    const fault = `webhook-timestamp is ${when}, and at most ${TOLERANCE_S} are allowed. Check both clocks`;
    throw new InvalidNotice("BAD_TIMESTAMP", fault);
  }
  return { id, sent: new Date(Number(time) * 1000), body };
}

/** In constant time. `subtle.verify` would hash the body again for each signature that a stranger lists. */
function isSame(ours: Bytes, given: Bytes): boolean {
  return ours.reduce((differs, byte, index) => differs | (byte ^ (given[index] ?? 0)), 0) === 0;
}

function keysOf(secret: unknown): Bytes[] {
  const secrets: unknown[] = Array.isArray(secret) ? secret : [secret];
  if (!secrets.every((each) => typeof each === "string")) {
    throw new TypeError("secret must be a string, or a list of them");
  }
  const words = secrets.join(" ").match(/\S+/g);
  if (!words) throw new TypeError("secret is empty");
  return words.map((word) => {
    const key = fromBase64(word.replace(/^whsec_/, ""));
    if (key.length >= SHORTEST_KEY) return key;
    throw new TypeError(`secret must be whsec_ and then the base64 of at least ${SHORTEST_KEY} bytes`);
  });
}

function importKey(key: Bytes): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", key, HMAC, false, ["sign"]);
}

/** It is empty for a text that is not base64. */
function fromBase64(text: string): Bytes {
  try {
    return Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
  } catch {
    return new Uint8Array();
  }
}

function bytesOf(body: unknown): Bytes {
  if (typeof body === "string") return new TextEncoder().encode(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength) as Bytes;
  // Not `instanceof`, since an edge runtime may hand over a buffer of another realm.
  if (Object.prototype.toString.call(body) === "[object ArrayBuffer]")
    return new Uint8Array(body as ArrayBuffer);
  throw new TypeError(
    "body must be the bytes or the text that was received: a body that was already parsed cannot be verified",
  );
}

function headerReader(headers: RawHeaders): (name: string) => string {
  const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return (wanted) => {
    const values = pairs.flatMap(([name, value]) => (name.toLowerCase() === wanted ? (value ?? []) : []));
    const found = values.join(" ").trim();
    if (!found) throw new InvalidNotice("MISSING_HEADER", `the header ${wanted} is missing`);
    return found;
  };
}
