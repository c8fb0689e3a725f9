// What a page's request says, and the refusals that a page may read.

import { messageOf } from "../errors.js";
import { isObject, parseJson } from "../json.js";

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

export async function readJson(request: Request): Promise<Record<string, unknown>> {
  // A form on another site cannot send this type, so it cannot approve a call with a visitor's cookies.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError(415, "Send application/json.");
  }
  const body = parseBody(await request.text());
  return isObject(body) ? body : {};
}

function parseBody(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${messageOf(error)}`);
  }
}
