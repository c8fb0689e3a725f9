export { isBuiltIn, type BuiltInTool } from "./builtins.js";
export {
  CallError,
  Declined,
  LedgerError,
  NotRun,
  OutcomeUnknown,
  ResultNotRecorded,
  ToolFailed,
} from "./errors.js";
export type { ErrorDetails, Reason } from "./errors.js";
export type * from "./events.js";
export { Decimal, parseJson, stringifyJson, type AsJson, type JsonObject, type JsonValue } from "./json.js";
export { Ledger } from "./ledger.js";
export type * from "./options.js";
export type { Question, Reply, Selection } from "./question.js";
export type { Claim, Progress } from "./run.js";
export type { Infer, Schema, StandardSchema } from "./schema.js";
export type { Lookup, Session, ToolDefinition } from "./session.js";
export type { TextWriter } from "./text.js";
export type { ToolFunction, Turn } from "./turn.js";
export * from "./views.js";
