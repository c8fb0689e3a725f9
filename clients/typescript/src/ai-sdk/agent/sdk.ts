// What the adapter reads of the AI SDK's own objects, in v6 and v7. The package does not depend on `ai`.

import type { JsonValue } from "../../json.js";
import { jsonSchemaOf, validate } from "../../schema.js";

const SCHEMA = Symbol.for("vercel.ai.schema");

export interface SdkPart {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  approvalId?: string;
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

export interface StreamPart {
  type: string;
  id?: string;
  delta?: string;
}

export interface SdkModel {
  specificationVersion: string;
  provider: string;
  modelId: string;
  supportedUrls: unknown;
  doGenerate(options: unknown): PromiseLike<{ content: SdkPart[] }>;
  doStream(options: unknown): PromiseLike<{ stream: ReadableStream<StreamPart> }>;
}

type StopCondition = (run: { steps: unknown[] }) => boolean | PromiseLike<boolean>;
type OnEnd = (event: { content: SdkPart[]; finishReason: string }) => unknown;
type StepSettings = { model?: SdkModel | string } | undefined;

export interface SdkSettings {
  tools?: Record<string, SdkTool>;
  prompt?: string | readonly SdkMessage[];
  messages?: readonly SdkMessage[];
  stopWhen?: StopCondition | StopCondition[];
  prepareStep?: (step: { model: SdkModel; stepNumber: number }) => StepSettings | PromiseLike<StepSettings>;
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

/** Edited arguments pass the checks that the model's did. */
export async function parseInput(tool: SdkTool, args: JsonValue): Promise<unknown> {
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
