// The webhooks that `interlog notify` sends.

import { InvalidNotice, messageOf } from "./errors.js";
import { PartSchema } from "./gen/interlog/v1/views_pb.js";
import type { Part, PartKind, PartState } from "./gen/types.js";
import { isObject, parseJson } from "./json.js";
import { verify, type NoticeSecret, type RawBody, type RawHeaders, type Verified } from "./webhook.js";
import { decodeHttp } from "./wire/http-form.js";

/** What a notice says. A newer ledger may send other types, so give a `switch` a `default`. */
export type NoticeType = "part.waiting" | "part.settled" | "part.escalated" | "call.unknown" | "notice.test";

/** The part that a notice is about. A field that a newer type of notice lacks is empty. */
export interface NoticeData {
  /** The session's name. */
  session: string;
  /** The part's number. */
  part: number;
  /** A tool call, or one of the kinds of question. */
  kind?: PartKind;
  /** The tool's name. */
  tool?: string;
  /** Its state when the notice was made. It may have moved on since. */
  state?: PartState;
  /** The part's page. */
  link: string;
  /** The whole part, if the channel has `values = true`. */
  values?: Part;
}

/** A webhook whose signature holds. */
export interface Notice {
  /** It is the same in each delivery of one notice, so a receiver can drop repeats by it. */
  id: string;
  type: NoticeType;
  /** When it happened. */
  timestamp: string;
  data: NoticeData;
}

/**
 * Verifies a webhook and reads it. The request's body must be unread.
 *
 * @throws `InvalidNotice` for a request that is not to be trusted, and `TypeError` for a malformed secret.
 */
export function readNotice(request: Request, secret: NoticeSecret): Promise<Notice>;
/** As above, for a server that has no `Request`. The body must be exactly as it was received. */
export function readNotice(body: RawBody, headers: RawHeaders, secret: NoticeSecret): Promise<Notice>;
export async function readNotice(
  ...args: [Request, NoticeSecret] | [RawBody, RawHeaders, NoticeSecret]
): Promise<Notice> {
  if (args.length !== 3 && typeof args[0].arrayBuffer !== "function") {
    throw new TypeError("readNotice takes a Request and a secret, or a body, its headers and a secret");
  }
  const webhook = await (args.length === 3
    ? verify(() => args[0], args[1], args[2])
    : verify(() => args[0].arrayBuffer(), args[0].headers, args[1]));
  try {
    return noticeOf(webhook);
  } catch (cause) {
    const fault = `the body is signed, but it is not a notice: ${messageOf(cause)}`;
    throw new InvalidNotice("BAD_BODY", fault, { cause });
  }
}

function noticeOf({ id, sent, body }: Verified): Notice {
  const form: unknown = parseJson(new TextDecoder("utf-8", { fatal: true }).decode(body));
  if (!isObject(form) || typeof form.type !== "string")
    throw new TypeError("it must be an object with a `type`");
  const given = isObject(form.data) ? form.data : {};
  const known = ["session", "part", "kind", "tool", "state", "link"].filter(
    (name) => (given[name] ?? null) !== null,
  );
  const data: NoticeData = {
    session: "",
    part: 0,
    link: "",
    ...Object.fromEntries(known.map((name) => [name, given[name]])),
  };
  if (given.values) data.values = decodeHttp(PartSchema, given.values) as Part;
  const timestamp = new Date((form.timestamp as string | undefined) ?? sent).toISOString();
  return { id, type: form.type as NoticeType, timestamp, data };
}
