// A tool's definition in the form that a model's provider takes.

import type { ToolDefinition } from "./gen/types.js";
import type { JsonObject } from "./json.js";

/** An entry of `tools` in Anthropic's Messages API. */
export function forAnthropic({ name, description, inputSchema }: ToolDefinition): {
  name: string;
  description: string;
  input_schema: JsonObject & { type: "object" };
} {
  return { name, description, input_schema: { ...inputSchema, type: "object" } };
}

/** An entry of `tools` in OpenAI's Chat Completions API. */
export function forOpenai({ name, description, inputSchema }: ToolDefinition): {
  type: "function";
  function: { name: string; description: string; parameters: JsonObject };
} {
  return { type: "function", function: { name, description, parameters: inputSchema } };
}
