// A run of `generateText` or `streamText` as a turn.

import { invalid, OutcomeUnknown } from "../../errors.js";
import { isWaiting } from "../../parts.js";
import type { Turn } from "../../session.js";
import { askedInLedger } from "./approval.js";
import { Calls } from "./calls.js";
import { CallKeys } from "./keys.js";
import { recordingModel } from "./model.js";
import { checkAdapterOptions, type AdapterOptions } from "./options.js";
import { partsOf, type SdkMessage, type SdkPart, type SdkSettings, type SdkTool } from "./sdk.js";

/** What a `ToolLoopAgent` takes where it has no `stopWhen`. */
const AGENT_STEPS = 20;

/**
 * The settings for `generateText`, `streamText` or a `ToolLoopAgent`, changed so that the turn has the run's texts
 * and calls, and each call runs at most once and never unapproved. The turn ends when the run has finished.
 */
export async function withInterlog<Settings extends { model: unknown }>(
  turn: Turn,
  settings: Settings,
  options: AdapterOptions = {},
): Promise<Settings> {
  const theirs = settings as SdkSettings;
  const { tools = {}, toolApproval } = theirs;
  checkAdapterOptions(options, tools);
  if (theirs.prepareCall)
    throw invalid(
      "INVALID_REQUEST",
      "prepareCall",
      "could put ungated tools in place, so give the settings themselves",
    );
  const keys = new CallKeys(options.scope === undefined ? "" : `${options.scope}/`);
  const calls = new Calls(turn, keys, options);
  const builtIn = options.builtInTools === false ? [] : await turn.session.tools();
  const onEnd = theirs.onEnd ? "onEnd" : "onFinish";

  const checkStop = async (): Promise<false> => {
    await calls.abandon();
    const { stop } = calls;
    if (stop) throw stop;
    return false;
  };
  const ourTools = Object.fromEntries<SdkTool>([
    ...builtIn.map((tool) => [tool.name, calls.builtIn(tool)] as const),
    ...Object.entries(tools).map(
      ([name, tool]) => [name, tool.execute ? calls.gated(name, tool) : tool] as const,
    ),
  ]);
  const isAgent = theirs.prompt === undefined && theirs.messages === undefined;
  const { stopWhen = ({ steps }: { steps: unknown[] }) => steps.length >= (isAgent ? AGENT_STEPS : 1) } =
    theirs;
  const ours: SdkSettings = {
    tools: ourTools,
    ...(toolApproval && { toolApproval: askedInLedger(toolApproval, ourTools, calls) }),
    stopWhen: [checkStop, ...[stopWhen].flat()],
    async prepareStep(step) {
      await checkStop();
      keys.startStep(step.stepNumber, step.messages);
      const prepared = await theirs.prepareStep?.(step);
      const model = prepared?.model ?? step.model;
      if (typeof model === "string")
        throw invalid("INVALID_REQUEST", "prepareStep", "must give a model, not its name");
      return { ...prepared, model: recordingModel(model, turn, keys.position) };
    },
    [onEnd]: async (event: { content: SdkPart[]; finishReason: string }) => {
      try {
        await theirs[onEnd]?.(event);
      } finally {
        await calls.abandon();
        const isDone = !calls.stop && event.finishReason !== "error" && !hasOpenCall(event.content);
        if (isDone && options.scope === undefined) await turn.end();
      }
    },
  };
  return { ...settings, ...ours };
}

/**
 * The messages with which to resume a run that has paused, or nothing while its turn still waits for a person.
 * Give it the run's own messages, followed by those of its response. The approvals that it adds only let the
 * calls through to the ledger, which decides them.
 *
 * @throws `OutcomeUnknown` if the messages report a call as failed that has no recorded end.
 */
export async function resumeMessages<Message extends { role: string }>(
  turn: Turn,
  messages: readonly Message[],
): Promise<Message[] | undefined> {
  const parts = (await turn.session.view()).parts.filter((part) => part.turn === turn.number);
  if (parts.some(isWaiting)) return undefined;
  const given = messages as unknown as SdkMessage[];
  const latest = given.slice(given.findLastIndex(({ role }) => role === "assistant"));
  const all = (type: string): SdkPart[] => latest.flatMap((message) => partsOf(message, type));
  const done = new Set(all("tool-result").map(({ toolCallId }) => toolCallId));
  const doubt = parts.find(
    ({ state, callId }) => (state === "running" || state === "unknown") && done.has(callId),
  );
  if (doubt) throw new OutcomeUnknown(doubt);
  // No ledger stands behind a call that the provider runs.
  const hosted = new Set(
    all("tool-call").flatMap((call) => (call.providerExecuted ? [call.toolCallId] : [])),
  );
  const content = all("tool-approval-request")
    .filter(({ toolCallId }) => !done.has(toolCallId) && !hosted.has(toolCallId))
    .map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true }));
  return content.length > 0 ? [...messages, { role: "tool", content } as unknown as Message] : [...messages];
}

function hasOpenCall(content: SdkPart[]): boolean {
  const ended = content.filter(({ type }) => type === "tool-result" || type === "tool-error");
  return content.some(
    ({ type, toolCallId }) => type === "tool-call" && !ended.some((end) => end.toolCallId === toolCallId),
  );
}
