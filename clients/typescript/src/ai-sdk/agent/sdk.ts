// What the adapter reads of the AI SDK's own objects, in v6 and v7. The package does not depend on `ai`.

import { isObject, stringifyJson, type JsonValue } from "../../json.js";
import { snapshot } from "../../replay.js";
import { jsonSchemaOf, validate } from "../../schema.js";

const SCHEMA = Symbol.for("vercel.ai.schema");

export interface SdkPart {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  approvalId?: string;
  providerExecuted?: boolean;
}

export interface SdkMessage {
  role: string;
  content: string | readonly SdkPart[];
}

export interface CallContext {
  toolCallId: string;
  messages: readonly SdkMessage[];
  abortSignal?: AbortSignal;
}

export interface ModelOutput {
  type: string;
  value?: unknown;
}

export interface SdkTool {
  description?: string;
  inputSchema?: unknown;
  needsApproval?: boolean | ((input: unknown, context: CallContext) => boolean | PromiseLike<boolean>);
  execute?: (input: unknown, context: CallContext) => unknown;
  toModelOutput?: (result: { toolCallId: string; output: unknown }) => ModelOutput | PromiseLike<ModelOutput>;
}

export interface SdkUsage {
  inputTokens?: { total?: number; cacheRead?: number; cacheWrite?: number };
  outputTokens?: { total?: number; reasoning?: number };
}

export interface StreamPart {
  type: string;
  id?: string;
  delta?: string;
  usage?: SdkUsage;
}

export interface SdkModel {
  specificationVersion: string;
  provider: string;
  modelId: string;
  supportedUrls: unknown;
  doGenerate(options: unknown): PromiseLike<{ content: SdkPart[]; usage?: SdkUsage }>;
  doStream(options: unknown): PromiseLike<{ stream: ReadableStream<StreamPart> }>;
}

type StopCondition = (run: { steps: unknown[] }) => boolean | PromiseLike<boolean>;
type OnEnd = (event: { content: SdkPart[]; finishReason: string }) => unknown;
type StepSettings = { model?: SdkModel | string } | undefined;

interface Step {
  model: SdkModel;
  stepNumber: number;
  messages: readonly SdkMessage[];
}

export type ApprovalStatus = string | { type: string } | undefined;

/** The setting that takes the place of `needsApproval` in v7: one function, or an entry for each tool. */
export type ToolApproval =
  | ((request: {
      toolCall: { toolName: string; toolCallId: string; input: unknown };
      messages: readonly SdkMessage[];
    }) => ApprovalStatus | PromiseLike<ApprovalStatus>)
  | Record<
      string,
      | ApprovalStatus
      | ((input: unknown, context: CallContext) => ApprovalStatus | PromiseLike<ApprovalStatus>)
    >;

export interface SdkSettings {
  tools?: Record<string, SdkTool>;
  prompt?: string | readonly SdkMessage[];
  messages?: readonly SdkMessage[];
  toolApproval?: ToolApproval;
  prepareCall?: unknown;
  stopWhen?: StopCondition | StopCondition[];
  prepareStep?: (step: Step) => StepSettings | PromiseLike<StepSettings>;
  onFinish?: OnEnd;
  onEnd?: OnEnd;
}

interface OwnSchema {
  jsonSchema: object | PromiseLike<object>;
  validate?: (value: unknown) => Promise<{ success: boolean; value?: unknown; error?: unknown }>;
}

export function partsOf(message: SdkMessage | undefined, type: string): SdkPart[] {
  return typeof message?.content === "object" ? message.content.filter((part) => part.type === type) : [];
}

/** What `jsonSchema()` makes. */
export function sdkSchema(jsonSchema: unknown): object {
  return { [SCHEMA]: true, jsonSchema, validate: undefined };
}

/** There is none for Zod 3. An edit is then checked only before it runs. */
export async function jsonSchemaOfTool(tool: SdkTool): Promise<object | undefined> {
  const schema = schemaOf(tool);
  if (SCHEMA in schema) return (schema as unknown as OwnSchema).jsonSchema;
  const standard = (schema as { "~standard"?: object })["~standard"];
  return standard && "jsonSchema" in standard ? jsonSchemaOf(schema) : undefined;
}

/**
 * Edited arguments pass the checks that the model's did. The person has edited what the schema had parsed
 * already, so a transform, such as from euros to cents, must not be applied to their values again.
 */
export async function parseEdit(tool: SdkTool, args: JsonValue): Promise<unknown> {
  const parsed = await parseInput(tool, args);
  if (keeps(snapshot(parsed, "input"), args)) return parsed;
  throw new Error("not run, since the tool's schema would change the edited arguments");
}

/** Whether `parsed` has each value of `given`. It may have defaults beside them. */
function keeps(parsed: unknown, given: unknown): boolean {
  if (isObject(parsed) && isObject(given))
    return Object.entries(given).every(([key, value]) => key in parsed && keeps(parsed[key], value));
  if (Array.isArray(parsed) && Array.isArray(given))
    return parsed.length === given.length && given.every((value, index) => keeps(parsed[index], value));
  return stringifyJson(parsed) === stringifyJson(given);
}

async function parseInput(tool: SdkTool, args: JsonValue): Promise<unknown> {
  const schema = schemaOf(tool);
  if (SCHEMA in schema) {
    const result = await (schema as unknown as OwnSchema).validate?.(args);
    if (result?.success === false) throw result.error;
    return result ? result.value : args;
  }
  const result = await validate(schema, args);
  if (result.fields) throw new Error(`not run, since the edited arguments do not fit: ${result.summary}`);
  return result.value;
}

/** A schema may be lazy, and one of ArkType's is a function too. */
function schemaOf({ inputSchema: schema = {} }: SdkTool): object {
  const isLazy = typeof schema === "function" && !("~standard" in schema);
  return isLazy ? (schema as () => object)() : (schema as object);
}
