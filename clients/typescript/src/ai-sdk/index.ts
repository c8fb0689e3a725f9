export { submitAnswers, type SubmitOptions, type Submitted } from "./answers.js";
export type { GuestOptions } from "../chat/guest.js";
export { chatHandler, type ChatContext, type ChatOptions } from "./handler.js";
export { toUIMessages } from "./messages.js";
export { hasAnswers } from "./page.js";
export { streamTurn, type StreamOptions } from "./stream.js";
export type {
  ApprovalData,
  DataParts,
  MessageMetadata,
  PageMessage,
  QuestionData,
  RenderData,
  UIMessage,
  Version,
} from "./types.js";
export { resumeMessages, withInterlog } from "./agent/adapter.js";
export type { AdapterOptions } from "./agent/options.js";
