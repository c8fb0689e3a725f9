// The tools of one run, whose calls go through the ledger.

import {
  CallError,
  hasReason,
  LedgerError,
  OutcomeUnknown,
  ResultNotRecorded,
  ToolFailed,
} from "../../errors.js";
import type { NewEvent } from "../../events.js";
import type { Part, ToolDefinition } from "../../gen/types.js";
import { stringifyJson, type JsonValue } from "../../json.js";
import { isWaiting } from "../../parts.js";
import { snapshot, type OpenCall } from "../../replay.js";
import { complete, newCall, type Progress, type RunningCall } from "../../run.js";
import type { Turn } from "../../session.js";
import { identityOf, nameOf, resumedNumber, type CallKeys } from "./keys.js";
import type { AdapterOptions } from "./options.js";
import { jsonSchemaOfTool, parseEdit, sdkSchema } from "./sdk.js";
import type { CallContext, ModelOutput, SdkTool } from "./sdk.js";

const QUESTIONS = ["request_input", "AskUserQuestion"];

/** A model's call to one of the caller's tools. */
interface Call {
  name: string;
  tool: SdkTool;
  input: unknown;
  context: CallContext;
}

export class Calls {
  /** Why the run must not go on. The SDK makes a result of whatever a tool throws. */
  stop?: Error;
  /** The calls that were opened to learn whether they wait, and that the SDK has yet to execute. */
  readonly #ahead = new Map<string, OpenCall>();
  /** What `toolApproval` has said of a call, in place of its tool's `needsApproval`. */
  readonly #asks = new Map<string, boolean>();
  readonly #notes = new Map<string, string>();

  constructor(
    private readonly turn: Turn,
    private readonly keys: CallKeys,
    private readonly options: AdapterOptions,
  ) {}

  /** A copy that the SDK pauses for only while the ledger holds the call. */
  gated(name: string, tool: SdkTool): SdkTool {
    return {
      ...tool,
      needsApproval: this.#pauses(name, (input, context) => this.#holds({ name, tool, input, context })),
      execute: (input, context) => this.#notingStops(this.#execute({ name, tool, input, context })),
      toModelOutput: async (result) => {
        const output = (await tool.toModelOutput?.(result)) ?? plainOutput(result.output);
        const note = this.#notes.get(result.toolCallId);
        return note === undefined ? output : withNote(output, note);
      },
    };
  }

  builtIn({ name, description, inputSchema }: ToolDefinition): SdkTool {
    const how = (input: unknown, context: CallContext): object => ({
      key: this.keys.keyOf(name, input, context),
      callId: context.toolCallId,
      signal: context.abortSignal,
      expiresInMs: this.options.expiresInMs,
    });
    const holds = async (input: unknown, context: CallContext): Promise<boolean> =>
      QUESTIONS.includes(name) &&
      (await this.turn.dispatch(name, input, { ...how(input, context), wait: false })).waiting;
    return {
      description,
      inputSchema: sdkSchema(inputSchema),
      needsApproval: this.#pauses(name, holds),
      execute: (input, context) =>
        this.#notingStops(this.turn.dispatch(name, input, how(input, context)).then(forSdk)),
    };
  }

  setAsks(name: string, input: unknown, context: CallContext, asks: boolean): void {
    this.#asks.set(identityOf(name, input, context.toolCallId), asks);
  }

  /** Ends the calls that were begun ahead and never executed. */
  async abandon(): Promise<void> {
    const begun = [...this.#ahead.values()].filter(({ result }) => result.mayRun);
    this.#ahead.clear();
    for (const { part } of begun) {
      const data = {
        part: part.part,
        ok: false,
        skipped: true,
        error: "The framework did not call the tool.",
      };
      await this.turn.session.record({ type: "tool_ended", data });
    }
  }

  #pauses(
    name: string,
    holds: (input: unknown, context: CallContext) => Promise<boolean>,
  ): SdkTool["needsApproval"] {
    // v6 denies a resumed call that no longer needs an approval.
    return async (input, context) =>
      resumedNumber(name, input, context) !== undefined ||
      (this.options.wait === false && this.#notingStops(holds(input, context)));
  }

  async #holds(call: Call): Promise<boolean> {
    try {
      const open = await this.#open(call);
      if (isWaiting(open.part)) return true;
      this.#ahead.set(identityOf(call.name, call.input, call.context.toolCallId), open);
      // Only from here can a doubt stop a step in which another call pauses. Nothing can run by this.
      if (!open.result.mayRun && open.part.state !== "approved") {
        await complete(this.turn.session, open, null, () => null, { graceMs: this.options.graceMs });
      }
    } catch (error) {
      if (isStop(error)) throw error; // `execute` meets any other again, and tells the model.
    }
    return false;
  }

  async #open({ name, tool, input, context }: Call): Promise<OpenCall> {
    const { confirm = false, effectKeys = {}, expiresInMs } = this.options;
    const key = this.keys.keyOf(name, input, context);
    const asks =
      this.#asks.get(identityOf(name, input, context.toolCallId)) ??
      (typeof tool.needsApproval === "function"
        ? await tool.needsApproval(input, context)
        : tool.needsApproval);
    const { type, data } = newCall(name, snapshot(input ?? {}, "input"), {
      key,
      callId: context.toolCallId,
      confirm: Boolean(asks) || (typeof confirm === "boolean" ? confirm : confirm.includes(name)),
      inputSchema: await jsonSchemaOfTool(tool),
      effectKey: Object.hasOwn(effectKeys, name)
        ? effectKeyOf(name, effectKeys[name]?.(input as never))
        : undefined,
      expiresInMs,
    });
    context.abortSignal?.throwIfAborted();
    const result = await this.turn.record({ type, data } as NewEvent);
    return { result, part: await this.turn.session.part(result.seq) };
  }

  async #execute(call: Call): Promise<unknown> {
    const { toolCallId } = call.context;
    const identity = identityOf(call.name, call.input, toolCallId);
    const ahead = this.#ahead.get(identity);
    this.#ahead.delete(identity);
    this.#notes.delete(toolCallId);
    const open = ahead ?? (await this.#open(call));
    let ran: { value: unknown } | undefined;
    try {
      const progress = await this.#complete(call, open, (value) => (ran = { value }));
      await this.#note(toolCallId, open);
      return ran ? ran.value : forSdk(progress.waiting ? null : progress.value);
    } catch (error) {
      if (isStop(error)) throw error;
      if (!(error instanceof CallError)) {
        // A timeout has cut the wait short. The model may hear of that only if nobody has begun the call.
        const part = await this.turn.session.part(open.part.part);
        throw isWaiting(part) || part.state === "approved" ? error : new OutcomeUnknown(part);
      }
      if (error instanceof ResultNotRecorded) return ran ? ran.value : error.part.error;
      if (error instanceof ToolFailed && error.cause !== undefined) throw error.cause as Error;
      throw new Error(error.part.error ?? error.message, { cause: error });
    }
  }

  /** `onValue` gets the tool's result as it is, where the ledger keeps only its JSON. */
  #complete(call: Call, open: OpenCall, onValue: (value: unknown) => void): Promise<Progress<JsonValue>> {
    const given = snapshot(call.input ?? {}, "input");
    const options = { signal: call.context.abortSignal, graceMs: this.options.graceMs };
    return new Promise((resolve, reject) => {
      const work = async (args: JsonValue, claim: RunningCall): Promise<unknown> => {
        const value = await invoke(call, args, claim).catch((error: unknown) => {
          if (!isStop(error)) throw error;
          // The tool has used the ledger itself, and may be half done. So its end is never recorded.
          reject(Object.assign(new OutcomeUnknown(open.part), { cause: error }));
          return new Promise<never>(() => undefined);
        });
        onValue(value);
        return value;
      };
      complete(this.turn.session, open, given, work, options).then(resolve, reject);
    });
  }

  async #note(toolCallId: string, { part: opened, result }: OpenCall): Promise<void> {
    const part: Part = isWaiting(opened) ? await this.turn.session.part(opened.part) : opened;
    const args = stringifyJson(part.approvedArgs ?? part.args);
    if (result.argsDiffer)
      this.#notes.set(toolCallId, `This call had been made already, with the arguments: ${args}`);
    else if (part.edited)
      this.#notes.set(toolCallId, `A person changed the arguments of this call to: ${args}`);
  }

  async #notingStops<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      if (isStop(error)) this.stop ??= error;
      throw error;
    });
  }
}

/** A model that heard of such an error would try the call again. */
function isStop(error: unknown): error is Error {
  if (error instanceof ResultNotRecorded) return error.part.outcome === undefined;
  if (hasReason(error, "TOO_LARGE", "TOOL_NOT_IN_MODE")) return false;
  return error instanceof OutcomeUnknown || error instanceof LedgerError;
}

function effectKeyOf(tool: string, key: unknown): string {
  if (typeof key === "string" && key !== "") return key;
  throw new TypeError(`not run, since the effect key of ${tool} is empty or not a string`);
}

async function invoke(
  { name, tool, input, context }: Call,
  args: JsonValue,
  claim: RunningCall,
): Promise<unknown> {
  const approved = nameOf(name, args) === nameOf(name, input) ? input : await parseEdit(tool, args);
  const result = tool.execute?.(approved, {
    ...context,
    idempotencyKey: claim.idempotencyKey,
    progress: claim.progress,
  } as CallContext);
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (const output of result as AsyncIterable<unknown>) last = output;
  return last;
}

/** The SDK cannot write a `bigint`. */
function forSdk(value: JsonValue): unknown {
  return JSON.parse(
    JSON.stringify(value, (_, member: unknown) => (typeof member === "bigint" ? String(member) : member)),
  );
}

function plainOutput(output: unknown): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(JSON.stringify(output ?? null)) };
}

function withNote({ type, value }: ModelOutput, note: string): ModelOutput {
  if (Array.isArray(value) && type === "content")
    return { type, value: [{ type: "text", text: note }, ...(value as unknown[])] };
  const text = `${note}\n${typeof value === "string" ? value : JSON.stringify(value)}`;
  return { type: type.startsWith("error") ? "error-text" : "text", value: text };
}
