// The `toolApproval` of v7. It overrides `needsApproval`, so left alone it would pause with no ledger behind it.

import type { Calls } from "./calls.js";
import type { ApprovalStatus, CallContext, SdkTool, ToolApproval } from "./sdk.js";

/** A denial stands. Any other status only says whether the ledger is to ask. */
export function askedInLedger(
  theirs: ToolApproval,
  tools: Record<string, SdkTool>,
  calls: Calls,
): ToolApproval {
  async function decide(
    name: string,
    input: unknown,
    context: CallContext,
    status: ApprovalStatus,
  ): Promise<ApprovalStatus> {
    const { execute, needsApproval: pauses } = tools[name] ?? {};
    const type = typeof status === "string" ? status : status?.type;
    if (!execute || typeof pauses !== "function" || type === "denied") return status;
    calls.setAsks(name, input, context, type === "user-approval");
    return (await pauses(input, context)) ? "user-approval" : "not-applicable";
  }

  if (typeof theirs === "function") {
    return async (request) => {
      const { toolName, toolCallId, input } = request.toolCall;
      return decide(toolName, input, { toolCallId, messages: request.messages }, await theirs(request));
    };
  }
  const entries = Object.entries(theirs).filter(([, entry]) => entry);
  return Object.fromEntries(
    entries.map(([name, entry]) => [
      name,
      async (input: unknown, context: CallContext) =>
        decide(name, input, context, typeof entry === "function" ? await entry(input, context) : entry),
    ]),
  );
}
