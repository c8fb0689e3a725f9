export type { GuestOptions } from "../chat/guest.js";
export { agUiHandler, type AgUiContext, type AgUiOptions } from "./handler.js";
export type { RunInput } from "./input.js";
export { toAgUiMessages, type AgUiMessage } from "./messages.js";
