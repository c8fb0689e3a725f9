// A model that is asked again gives its calls new ids, and a resumed run has not seen the earlier calls. So a
// call's key is its number among the turn's identical calls, counted on from those in the messages.

import { fingerprint } from "../../ids.js";
import { stringifyJson, withSortedKeys } from "../../json.js";
import { snapshot } from "../../replay.js";
import { partsOf, type CallContext, type SdkMessage } from "./sdk.js";

export class CallKeys {
  #counts = new Map<string, number>();
  /** The numbers of the calls in the latest response. */
  #latest = new Map<string, number>();
  readonly #given: { counts: Map<string, number>; latest: Map<string, number> };

  constructor(
    private readonly scope: string,
    messages: readonly SdkMessage[],
  ) {
    for (const message of messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1)) {
      if (message.role === "assistant") this.#latest = new Map();
      for (const { toolName = "", input, toolCallId = "" } of partsOf(message, "tool-call")) {
        this.#number(nameOf(toolName, input), toolCallId);
      }
    }
    this.#given = { counts: new Map(this.#counts), latest: this.#latest };
  }

  /** Step 0 starts the count again, since a caller may try the same settings twice. */
  startStep(step: number): void {
    if (step === 0) this.#counts = new Map(this.#given.counts);
    this.#latest = new Map();
  }

  /** Names the point in the turn by the calls so far, which a replay reaches in any number of steps. */
  get position(): string {
    return this.scope + fingerprint(JSON.stringify([...this.#counts].sort()));
  }

  keyOf(tool: string, input: unknown, context: CallContext): string {
    const name = nameOf(tool, input);
    return `${this.scope}${this.#resumed(name, context) ?? this.#number(name, context.toolCallId)}`;
  }

  /** Whether this is a call that the run was paused for. */
  isResumed(tool: string, input: unknown, context: CallContext): boolean {
    return this.#resumed(nameOf(tool, input), context) !== undefined;
  }

  #resumed(name: string, { toolCallId, messages }: CallContext): number | undefined {
    const isApproved = partsOf(messages.at(-1), "tool-approval-response").length > 0;
    return isApproved ? this.#given.latest.get(`${name} ${toolCallId}`) : undefined;
  }

  #number(name: string, id: string): number {
    const known = this.#latest.get(`${name} ${id}`);
    if (known !== undefined) return known;
    const number = this.#counts.get(name) ?? 0;
    this.#counts.set(name, number + 1);
    this.#latest.set(`${name} ${id}`, number);
    return number;
  }
}

export function nameOf(tool: string, input: unknown): string {
  return stringifyJson([tool, withSortedKeys(snapshot(input ?? {}, "input"))]);
}
