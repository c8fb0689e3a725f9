// The chunks that bring a page's copy of a turn up to date.

import type { Part } from "../gen/types.js";
import { stringifyJson } from "../json.js";
import { isWaiting } from "../parts.js";
import { dataParts, endsInCalls, errorOf, stepStarts, textPart, toolPart } from "./messages.js";
import { at, textLengthsOf, toolsOf, type PageTool } from "./page.js";
import type { Chunk, ToolPart, Version } from "./types.js";

/** Knows what one page has of one assistant message. */
export class MessageSync {
  #tools = new Map<number, PageTool>();
  #textLengths = new Map<number, number>();
  readonly #data = new Map<string, string>();
  /** A part that has not changed is the same object in the next view. */
  readonly #synced = new WeakSet<Part>();
  readonly #streaming = new Map<number, string>();
  /** The page's last step holds nothing yet. */
  #isStepEmpty = false;

  constructor(
    private readonly version: Version,
    private readonly onPage: readonly object[],
    private readonly errors: ReadonlyMap<number, Record<string, string>>,
  ) {
    this.#startFrom(onPage);
  }

  /** The first chunks. No chunk can take an approval off a part, so v7 draws a step with a wrong one afresh. */
  *begin(parts: Part[]): Generator<Chunk> {
    const start = this.onPage.findLastIndex((part) => at(part, "type") === "step-start") + 1;
    const lastStep = toolsOf(this.onPage.slice(start));
    const isWrong = (part: Part): boolean =>
      lastStep.get(part.part)?.approval !== undefined && !("approval" in toolPart(part));
    if (this.version === 7 && parts.some(isWrong)) {
      this.#startFrom(this.onPage.slice(0, start));
      yield { type: "reset-step" };
    }
  }

  /** Whatever has changed in the turn's parts. */
  *update(parts: Part[]): Generator<Chunk> {
    let starts: Set<number> | undefined;
    for (const part of parts) {
      if (this.#synced.has(part)) continue;
      this.#synced.add(part);
      if (!this.#tools.has(part.part) && !this.#textLengths.has(part.part)) {
        yield* this.endTexts();
        if ((starts ??= stepStarts(parts)).has(part.part)) yield* this.#startStep();
        this.#isStepEmpty = false;
      }
      yield* part.kind === "text" ? this.#text(part) : this.#call(part);
    }
  }

  *endTexts(): Generator<Chunk> {
    for (const [part, type] of this.#streaming) yield { type: `${type}-end`, id: String(part) };
    this.#streaming.clear();
  }

  /** The last chunks of a turn that is over. */
  *endTurn(parts: Part[]): Generator<Chunk> {
    if (endsInCalls(parts, stepStarts(parts))) yield* this.#startStep();
  }

  #startFrom(parts: readonly object[]): void {
    this.#tools = toolsOf(parts);
    this.#textLengths = textLengthsOf(parts);
    this.#isStepEmpty = at(parts.at(-1), "type") === "step-start";
  }

  *#startStep(): Generator<Chunk> {
    if (!this.#isStepEmpty) yield { type: "start-step" };
    this.#isStepEmpty = true;
  }

  /** A text that has been ended cannot be added to, so its rest becomes another UI part. */
  *#text(part: Part): Generator<Chunk> {
    const { type, text, providerMetadata } = textPart(part);
    const [id, had] = [String(part.part), this.#textLengths.get(part.part)];
    if (had !== undefined && had >= text.length) return;
    if (!this.#streaming.has(part.part)) yield { type: `${type}-start`, id, providerMetadata };
    this.#streaming.set(part.part, type);
    this.#textLengths.set(part.part, text.length);
    yield { type: `${type}-delta`, id, delta: text.slice(had) };
  }

  *#call(part: Part): Generator<Chunk> {
    const [had, wanted] = [this.#tools.get(part.part), toolPart(part)];
    const isReopened = isWaiting(part) && had?.state !== wanted.state;
    // An edit may still wait for votes, or have undone another.
    const hasEdit = part.edited || (part.editedArgs ?? part.editedBy) !== undefined;
    const isEdited = hasEdit && stringifyJson(had?.input) !== stringifyJson(wanted.input);
    if (!had || isReopened || isEdited) {
      // `providerExecuted` keeps `onToolCall` from firing for a call that is not the page's to fulfil.
      const providerExecuted = !isWaiting(part) || part.requireConfirmation;
      const { toolCallId, input } = wanted;
      yield { type: "tool-input-available", toolCallId, toolName: part.tool, input, providerExecuted };
    }
    yield* this.#approval(wanted, had, isReopened || isEdited);
    yield* this.#result(part, wanted, had);
    this.#tools.set(part.part, this.version === 7 ? wanted : { ...wanted, approval: had?.approval });
    for (const data of dataParts(part, this.errors.get(part.part))) {
      const [key, text] = [`${data.type} ${data.id}`, stringifyJson(data)];
      if (this.#data.get(key) !== text) yield data;
      this.#data.set(key, text);
    }
  }

  /** v6 has no chunk for a decision, and a request that is never answered would make its part invalid. */
  *#approval(wanted: ToolPart, had: PageTool | undefined, isRedrawn: boolean): Generator<Chunk> {
    const { toolCallId } = wanted;
    const request = { type: "tool-approval-request", approvalId: toolCallId, toolCallId };
    if (wanted.state === "approval-requested") {
      if (isRedrawn) yield request;
    } else if (this.version === 7 && "approval" in wanted && wanted.approval) {
      const { approved, reason } = wanted.approval;
      if (had?.approval?.approved !== approved || had.approval.reason !== reason) yield request;
      else if (!isRedrawn) return;
      const providerExecuted = wanted.state === "approval-responded";
      yield { type: "tool-approval-response", approvalId: toolCallId, approved, reason, providerExecuted };
    }
  }

  /** Results are not `providerExecuted`, so that `convertToModelMessages` makes tool messages of them. */
  *#result(part: Part, wanted: ToolPart, had: PageTool | undefined): Generator<Chunk> {
    const { toolCallId } = wanted;
    const error = (errorText: string): Chunk => ({
      type: "tool-output-error",
      toolCallId,
      errorText,
      providerExecuted: false,
    });
    const denied = { type: "tool-output-denied", toolCallId };
    const isDeniedOnPage = this.version === 6 && had?.approval?.approved === false;
    if (wanted.state === "output-available") {
      yield { type: "tool-output-available", toolCallId, output: wanted.output, providerExecuted: false };
    } else if (wanted.state === "output-error") {
      yield isDeniedOnPage && !part.approvedAt ? denied : error(wanted.errorText);
    } else if (wanted.state === "output-denied") {
      yield this.version === 7 || isDeniedOnPage ? denied : error(errorOf(part));
    }
  }
}
