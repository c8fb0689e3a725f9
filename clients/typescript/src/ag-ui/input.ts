// Reading what an AG-UI client posts.

import { HttpError, readJson } from "../chat/http.js";
import { isObject } from "../json.js";

/** AG-UI's `RunAgentInput`. Nothing in it is trusted beyond this shape. */
export interface RunInput {
  threadId: string;
  runId: string;
  messages: { id: string; role: string; content?: unknown }[];
  resume: { interruptId: string; status: "resolved" | "cancelled"; payload?: unknown }[];
  state?: unknown;
  tools?: unknown;
  context?: unknown;
  forwardedProps?: unknown;
}

export async function readInput(request: Request): Promise<RunInput> {
  const body = await readJson(request);
  const [messages, resume] = [body.messages ?? [], body.resume ?? []];
  if (typeof body.threadId !== "string" || typeof body.runId !== "string") {
    throw new HttpError(400, "Send what an AG-UI client sends: JSON with a threadId and a runId.");
  }
  if (!isListOf(messages, ({ id, role }) => typeof id === "string" && typeof role === "string")) {
    throw new HttpError(400, "Each of the messages needs an id and a role.");
  }
  const isEntry = ({ interruptId, status }: Record<string, unknown>): boolean =>
    typeof interruptId === "string" && (status === "resolved" || status === "cancelled");
  if (!isListOf(resume, isEntry)) {
    throw new HttpError(
      400,
      "Each entry of resume needs an interruptId, and the status resolved or cancelled.",
    );
  }
  return { ...body, messages, resume } as RunInput;
}

/** What a person typed. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  const texts = content.map((piece) => (isObject(piece) && piece.type === "text" ? piece.text : undefined));
  return texts.filter((text) => typeof text === "string").join("\n");
}

function isListOf(value: unknown, fits: (item: Record<string, unknown>) => boolean): boolean {
  return Array.isArray(value) && value.every((item) => isObject(item) && fits(item));
}
