export type { ForRequester } from "./audience.js";
export { BUILT_IN_TOOLS, isBuiltIn, type BuiltInTool, type Displayed } from "./builtins.js";
export { CallError, Declined, NotRun, OutcomeUnknown, ResultNotRecorded, ToolFailed } from "./errors.js";
export {
  AlreadyVoted,
  ApprovalRequired,
  AwaitingClaim,
  InterlogError,
  InvalidNotice,
  LedgerError,
  NotAnApprover,
  PolicyDenied,
  StaleAnswer,
  StaleTurn,
  Unavailable,
  type ErrorDetails,
  type Reason,
} from "./errors.js";
export type * from "./events.js";
export { applyUpdate } from "./fold.js";
export type * from "./gen/types.js";
export { Decimal, parseJson, stringifyJson, type AsJson, type JsonObject, type JsonValue } from "./json.js";
export { Ledger } from "./ledger.js";
export { readNotice, type Notice, type NoticeData, type NoticeType } from "./notices.js";
export type * from "./options.js";
export { asItWasAnswered, isDenied, isRefused, isWaiting, neverRan, offersStanding } from "./parts.js";
export { forAnthropic, forOpenai } from "./providers.js";
export type { Question, Reply, Selection } from "./question.js";
export type { Reporter } from "./reporter.js";
export type { Claim, Pending, Progress, RunningCall } from "./run.js";
export type { Infer, Schema, StandardSchema } from "./schema.js";
export type { Session, Turn } from "./session.js";
export type { TextWriter } from "./text.js";
export type { ToolFunction } from "./turn-actions.js";
export type { Usage } from "./usage.js";
export type { NoticeSecret, RawBody, RawHeaders } from "./webhook.js";
