// What a model's call to a built-in tool does.

import { hasReason, invalid } from "./errors.js";
import type { Feedback, ToolRequest } from "./events.js";
import { isObject, parseJson, type JsonValue } from "./json.js";
import type { AskOptions } from "./options.js";
import type { Progress } from "./run.js";
import type { ToolDefinition } from "./session.js";
import type { Turn } from "./turn.js";
import type { QuestionKind } from "./views.js";

/** A built-in tool, with the function that answers a model's call to it. */
export interface BuiltInTool extends ToolDefinition {
  execute: (
    args: unknown,
    options?: Pick<AskOptions, "signal" | "callId" | "expiresInMs" | "key">,
  ) => Promise<JsonValue>;
}

type Handler = (turn: Turn, args: unknown, options: AskOptions) => Promise<Progress<JsonValue>>;

const RECORDED = (): Progress<JsonValue> => ({ waiting: false, value: { recorded: true } });

const HANDLERS = new Map<string, Handler>([
  ["request_input", asking("form")],
  ["AskUserQuestion", asking("questions")],
  ["agent_feedback", (turn, args, { signal }) => turn.feedback(args as Feedback, { signal }).then(RECORDED)],
  [
    "request_tool",
    (turn, args, { signal }) => turn.requestTool(toolRequest(args), { signal }).then(RECORDED),
  ],
]);

/** Whether `Turn.dispatch` handles calls to this tool. */
export function isBuiltIn(tool: string): boolean {
  return HANDLERS.has(tool);
}

/** See `Turn.dispatch`. */
export async function dispatch(
  turn: Turn,
  tool: string,
  args: unknown,
  options: AskOptions,
): ReturnType<Handler> {
  const handler = HANDLERS.get(tool);
  if (!handler) throw invalid("INVALID_REQUEST", "tool", `must be one of ${[...HANDLERS.keys()].join(", ")}`);
  try {
    return await handler(turn, decoded(args), options);
  } catch (error) {
    // The model made these mistakes and can mend them.
    if (!hasReason(error, "INVALID_EVENT", "TOOL_NOT_IN_MODE", "PART_NOT_FOUND", "TOO_LARGE")) throw error;
    return { waiting: false, value: { error: error.message } };
  }
}

function asking(kind: QuestionKind): Handler {
  return async (turn, args, options) => {
    const { waiting, link, part } = await turn.elicit(kind, args, options);
    return waiting
      ? { waiting, link, part }
      : { waiting, value: part.output ?? { error: part.error ?? null } };
  };
}

/** Providers hand over arguments as JSON text. Broken text goes to the ledger as it is, which says why. */
function decoded(args: unknown): unknown {
  try {
    return typeof args === "string" ? parseJson(args) : args;
  } catch {
    return args;
  }
}

function toolRequest(args: unknown): ToolRequest {
  if (!isObject(args)) return args as ToolRequest;
  const { example_call: exampleCall, ...rest } = args;
  return { exampleCall: exampleCall ?? undefined, ...rest } as ToolRequest;
}
