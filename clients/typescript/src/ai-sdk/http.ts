// What a page's request says, and the refusals that a page may read.

import { messageOf } from "../errors.js";
import { isObject, parseJson } from "../json.js";
import { isPageMessage } from "./page.js";
import type { PageMessage } from "./types.js";

export interface Post {
  id: string;
  messages: PageMessage[];
  last: PageMessage;
  trigger?: unknown;
  standing: string[];
}

/** A refusal that the page may read. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function forbidden(): HttpError {
  return new HttpError(403, "You may not use this chat.");
}

export async function readPost(request: Request): Promise<Post> {
  // A form on another site cannot send this type, so it cannot approve a call with a visitor's cookies.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError(415, "Send application/json.");
  }
  const body = parseBody(await request.text());
  const { id, messages, trigger, standing }: Record<string, unknown> = isObject(body) ? body : {};
  if (typeof id === "string" && Array.isArray(messages) && messages.every(isPageMessage)) {
    const last = messages.at(-1);
    const ids = Array.isArray(standing) ? standing.filter((each) => typeof each === "string") : [];
    if (last) return { id, messages, last, trigger, standing: ids };
  }
  throw new HttpError(400, "Send what useChat sends: JSON with the chat's id and at least one message.");
}

function parseBody(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${messageOf(error)}`);
  }
}
