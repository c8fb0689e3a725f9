import { invalid } from "../../errors.js";
import { checkOptions } from "../../options.js";
import type { SdkTool } from "./sdk.js";

/** How a run of the AI SDK uses its turn. */
export interface AdapterOptions {
  /** The tools whose calls a person must approve, or `true` for all. A tool's own `needsApproval` counts too. */
  confirm?: readonly string[] | boolean;
  /** With `false`, a call that waits for a person ends the run with an approval request. See `resumeMessages`. */
  wait?: boolean;
  /** For a tool, what names the effect of a call with this input, such as the order to refund. */
  effectKeys?: Readonly<Record<string, (input: never) => string>>;
  /** How long an approval or a question may wait. */
  expiresInMs?: number;
  /** With `false`, the model is not offered the ledger's own tools. */
  builtInTools?: boolean;
  /** How long to wait for the result of another worker that has begun a call. Defaults to 5 seconds. */
  graceMs?: number;
  /** Names a run that shares its turn with others. Its calls are its own, and it does not end the turn. */
  scope?: string;
}

const NAMES = ["confirm", "wait", "effectKeys", "expiresInMs", "builtInTools", "graceMs", "scope"];

/** A misspelt name must not let a call run ungated. */
export function checkAdapterOptions(options: AdapterOptions, tools: Record<string, SdkTool>): void {
  const { confirm = false, effectKeys = {} } = checkOptions(options, NAMES);
  if (typeof confirm !== "boolean" && !Array.isArray(confirm)) {
    throw invalid("INVALID_REQUEST", "confirm", "must be an array of names, or a boolean");
  }
  const named = { confirm: typeof confirm === "boolean" ? [] : confirm, effectKeys: Object.keys(effectKeys) };
  for (const [option, names] of Object.entries<readonly string[]>(named)) {
    const stray = names.find((name) => !tools[name]?.execute);
    if (stray !== undefined)
      throw invalid("INVALID_REQUEST", option, `${stray} is no tool with an \`execute\``);
  }
}
