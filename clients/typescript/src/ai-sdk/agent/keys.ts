// A model that is asked again gives its calls new ids, and a resumed run has not seen the earlier calls. So a
// call's key is its number among the turn's identical calls, counted on from those in the messages.

import { fingerprint } from "../../ids.js";
import { stringifyJson, withSortedKeys } from "../../json.js";
import { snapshot } from "../../replay.js";
import { partsOf, type CallContext, type SdkMessage } from "./sdk.js";

export class CallKeys {
  #tally = new Tally();

  constructor(private readonly scope: string) {}

  /** Step 0 counts anew from the run's messages, since a caller may use the same settings twice. */
  startStep(step: number, messages: readonly SdkMessage[]): void {
    if (step === 0) this.#tally = Tally.of(messages);
    this.#tally.latest.clear();
  }

  /** Names the point in the turn by the calls so far, which a replay reaches in any number of steps. */
  get position(): string {
    return this.scope + fingerprint(JSON.stringify([...this.#tally.counts].sort()));
  }

  keyOf(tool: string, input: unknown, context: CallContext): string {
    const number = resumedNumber(tool, input, context) ?? this.#tally.number(tool, input, context.toolCallId);
    return `${this.scope}${number}`;
  }
}

class Tally {
  readonly counts = new Map<string, number>();
  /** The numbers of the calls in the latest response. */
  readonly latest = new Map<string, number>();

  static of(messages: readonly SdkMessage[]): Tally {
    const tally = new Tally();
    for (const message of messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1)) {
      if (message.role === "assistant") tally.latest.clear();
      for (const { toolName = "", input, toolCallId = "" } of partsOf(message, "tool-call")) {
        tally.number(toolName, input, toolCallId);
      }
    }
    return tally;
  }

  number(tool: string, input: unknown, id: string): number {
    const [name, identity] = [nameOf(tool, input), identityOf(tool, input, id)];
    const known = this.latest.get(identity);
    if (known !== undefined) return known;
    const number = this.counts.get(name) ?? 0;
    this.counts.set(name, number + 1);
    this.latest.set(identity, number);
    return number;
  }
}

/** There is none unless this is a call that the run was paused for. */
export function resumedNumber(tool: string, input: unknown, context: CallContext): number | undefined {
  const { toolCallId, messages } = context;
  if (partsOf(messages.at(-1), "tool-approval-response").length === 0) return undefined;
  return Tally.of(messages).latest.get(identityOf(tool, input, toolCallId));
}

/** A provider may give two calls one id. */
export function identityOf(tool: string, input: unknown, id: string): string {
  return `${nameOf(tool, input)} ${id}`;
}

export function nameOf(tool: string, input: unknown): string {
  return stringifyJson([tool, withSortedKeys(snapshot(input ?? {}, "input"))]);
}
