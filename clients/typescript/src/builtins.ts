// What a model's call to a built-in tool does.

import { hasReason, invalid, messageOf, ToolFailed } from "./errors.js";
import type { NewEvent } from "./events.js";
import type { Feedback, QuestionKind, ToolDefinition, ToolRequest } from "./gen/types.js";
import { isNothing, isObject, parseJson, type JsonValue } from "./json.js";
import type { AskOptions } from "./options.js";
import { elicit } from "./question.js";
import type { Replay } from "./replay.js";
import { run, type Progress } from "./run.js";

/** A built-in tool, with the function that answers a model's call to it. */
export interface BuiltInTool extends ToolDefinition {
  execute: (
    args: unknown,
    options?: Pick<AskOptions, "signal" | "callId" | "expiresInMs" | "key" | "audience">,
  ) => Promise<JsonValue>;
}

/** What the `display` tool shows: a card, or a table. */
export type Displayed =
  | { title?: string; text?: string; fields?: Record<string, unknown> }
  | { title?: string; columns?: string[]; rows: (unknown[] | Record<string, unknown>)[] };

type Handler = (replay: Replay, args: unknown, options: AskOptions) => Promise<Progress<JsonValue>>;

const HANDLERS = new Map<string, Handler>([
  ["request_input", asking("form")],
  ["AskUserQuestion", asking("questions")],
  ["agent_feedback", recording((args) => ({ type: "feedback", data: args as Feedback }))],
  ["request_tool", recording((args) => ({ type: "tool_requested", data: toolRequest(args) }))],
]);

/** The names that `Turn.dispatch` takes, beside `display`, which a program may have a tool of its own for. */
export const BUILT_IN_TOOLS: ReadonlySet<string> = new Set(HANDLERS.keys());

/** Whether this is one of `BUILT_IN_TOOLS`. */
export function isBuiltIn(tool: string): boolean {
  return HANDLERS.has(tool);
}

/** See `Turn.dispatch`. */
export async function dispatch(
  replay: Replay,
  tool: string,
  args: unknown,
  options: AskOptions,
): ReturnType<Handler> {
  const handler = tool === "display" ? display : HANDLERS.get(tool);
  if (!handler) throw invalid("INVALID_REQUEST", "tool", `must be one of ${[...HANDLERS.keys()].join(", ")}`);
  try {
    return await handler(replay, isNothing(args) ? {} : args, options);
  } catch (error) {
    // The model made these mistakes and can mend them.
    if (error instanceof ToolFailed) return { waiting: false, value: { error: error.part.error ?? null } };
    if (!hasReason(error, "INVALID_EVENT", "TOOL_NOT_IN_MODE", "PART_NOT_FOUND", "TOO_LARGE")) throw error;
    return { waiting: false, value: { error: error.message } };
  }
}

/** The ledger answers the call itself, so the function runs only where the tool is off. */
export function display(replay: Replay, args: unknown, options: AskOptions): ReturnType<Handler> {
  const isOff = (): never => {
    throw new Error("the session does not have `display` in its `metaTools`");
  };
  return run(replay, "display", payloadOf(args), isOff, options);
}

function asking(kind: QuestionKind): Handler {
  return async (replay, args, options) => {
    const { waiting, link, part } = await elicit(replay, kind, payloadOf(args), options);
    return waiting
      ? { waiting, link, part }
      : { waiting, value: part.output ?? { error: part.error ?? null } };
  };
}

function recording(event: (args: unknown) => NewEvent): Handler {
  return async (replay, args, { signal }) => {
    await replay.recordCounted(event(decoded(args)), signal);
    return { waiting: false, value: { recorded: true } };
  };
}

/** Providers hand over arguments as JSON text. */
function decoded(args: unknown): unknown {
  try {
    return typeof args === "string" ? parseJson(args) : args;
  } catch (error) {
    throw invalid("INVALID_EVENT", "arguments", messageOf(error));
  }
}

/** A question in broken text goes to the ledger as it is, which records it and says what is wrong. */
function payloadOf(args: unknown): unknown {
  try {
    return decoded(args);
  } catch {
    return args;
  }
}

function toolRequest(args: unknown): ToolRequest {
  if (!isObject(args)) return args as ToolRequest;
  const { example_call: exampleCall, ...rest } = args;
  return { exampleCall: exampleCall ?? undefined, ...rest } as ToolRequest;
}
