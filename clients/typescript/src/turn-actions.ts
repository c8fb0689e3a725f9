import { checkForRequester, type ForRequester } from "./audience.js";
import { dispatch, display, type BuiltInTool, type Displayed } from "./builtins.js";
import type { NewEvent } from "./events.js";
import type { AppendResult, Feedback, QuestionKind, ToolRequest } from "./gen/types.js";
import type { AsJson, JsonObject, JsonValue } from "./json.js";
import type { Abortable, AskOptions, RecordOptions, RenderHint, RunOptions } from "./options.js";
import type { StreamTextOptions, TextOptions } from "./options.js";
import { askClient, elicit, parseReply, type Question, type Reply, type Selection } from "./question.js";
import { runRecorded } from "./recording.js";
import { Replay } from "./replay.js";
import { run, type Claim, type Progress, type RunningCall } from "./run.js";
import { jsonSchemaOf, type Infer, type Schema } from "./schema.js";
import type { SessionLog } from "./session-log.js";
import { pieces, TextWriter } from "./text.js";
import { Meter, withUsage, type Usage } from "./usage.js";
import { warnOfDropped } from "./warnings.js";

/** A tool's function. `run` hands it a `RunningCall`, so give that as `Call` if it reports progress. */
export type ToolFunction<Args, Result, Call extends Claim = Claim> = (
  args: AsJson<Args>,
  claim: Call,
) => Result;

/** What an agent can do in a turn. `Turn` is this, in a `Session`. */
export class TurnActions {
  readonly session: SessionLog;
  /** The ledger's number for the turn. */
  readonly number: number;
  /** The calls that were approved and unclaimed when this turn started, and will never run. */
  readonly dropped: readonly number[];
  readonly #replay: Replay;
  readonly #meter = new Meter();

  /** @internal */
  constructor(session: SessionLog, number: number, dropped: readonly number[] = []) {
    this.session = session;
    this.number = number;
    this.dropped = dropped;
    this.#replay = new Replay(session, number);
  }

  /** From now on, this object opens these calls and questions with `audience: "requester"`. */
  showToRequester(which: ForRequester): void {
    this.#replay.forRequester = checkForRequester(which);
  }

  /**
   * Waits for any approval, claims the call, calls the function with the approved arguments and records its
   * result. A replay gets the recorded result, and the function is not called again. The ledger's policy may
   * hold, allow or deny the call, whatever `confirm` says.
   *
   * @throws `Declined`, `NotRun`, `ToolFailed`, `OutcomeUnknown` or `ResultNotRecorded` if the call has no result.
   */
  run<Args, Result>(
    tool: string,
    args: Args,
    work: ToolFunction<Args, Result, RunningCall>,
    options?: RunOptions & { wait?: true },
  ): Promise<AsJson<Awaited<Result>>>;
  /** As above, but returns at once with a link while the call waits for its approval. */
  run<Args, Result>(
    tool: string,
    args: Args,
    work: ToolFunction<Args, Result, RunningCall>,
    options: RunOptions & { wait: false },
  ): Promise<Progress<AsJson<Awaited<Result>>>>;
  async run(
    tool: string,
    args: unknown,
    work: ToolFunction<never, unknown, RunningCall>,
    options: RunOptions = {},
  ): Promise<unknown> {
    if (typeof work !== "function") throw new TypeError("run needs a function as its third argument");
    return unwrap(await run(this.#replay, tool, args, work, options), options);
  }

  /**
   * Wraps a function so that each call's start and end are recorded, with its first argument as the
   * arguments. It returns and throws what the function does. It asks nobody, and a replay calls it again.
   *
   * @throws `ApprovalRequired` or `PolicyDenied`, without calling the function, if the policy stops the call.
   */
  recorded<Args extends unknown[], Result>(
    tool: string,
    work: (...args: Args) => Result,
    options: RecordOptions = {},
  ): (...args: Args) => Promise<Awaited<Result>> {
    return (...args) => runRecorded(this.#replay, tool, args[0], () => work(...args), options);
  }

  /** Asks with a form, given as a flat Zod object or JSON Schema; with neither, yes or no. */
  async ask<S extends Schema = object>(
    message: string,
    schema?: S,
    options?: AskOptions,
  ): Promise<Reply<Infer<S>>> {
    const form = schema ?? { type: "object", properties: {} };
    return parseReply(
      form,
      await this.elicit("form", { message, requestedSchema: jsonSchemaOf(form) }, options),
    );
  }

  /** Asks for free text. `choices` are suggestions. */
  prompt(
    question: string,
    { context, choices, ...options }: AskOptions & { context?: string; choices?: string[] } = {},
  ): Promise<Reply<string>> {
    return elicit(this.#replay, "prompt", { question, context, choices }, options);
  }

  /** Asks one to four multiple-choice questions. A session with a mode allows these in `plan` only, by default. */
  questions(questions: Question[], options: AskOptions = {}): Promise<Reply<Selection[]>> {
    return elicit(this.#replay, "questions", { questions }, options);
  }

  /** Asks for consent to open a link, for secrets and sign-ins that must bypass the ledger. */
  askUrl(message: string, url: string, options: AskOptions = {}): Promise<Reply<JsonObject>> {
    return elicit(this.#replay, "url", { message, url }, options);
  }

  /** Asks with a payload of any kind, as it is. */
  elicit(
    kind: QuestionKind,
    payload: unknown,
    options: AskOptions & { tool?: string } = {},
  ): Promise<Reply<JsonValue>> {
    return elicit(this.#replay, kind, payload, options);
  }

  /** Calls a tool that a UI fulfils, such as a map on which a person picks a place. */
  askClient(
    tool: string,
    args: unknown,
    options: AskOptions & RecordOptions = {},
  ): Promise<Reply<JsonValue>> {
    return askClient(this.#replay, tool, args, options);
  }

  /** The built-in tools that the session offers, ready to hand to a model. `audience` is that of their questions. */
  async tools(options?: Pick<AskOptions, "signal" | "audience">): Promise<BuiltInTool[]> {
    return (await this.session.tools(options)).map((tool) => ({
      ...tool,
      // Frameworks pass a context of their own as the second argument.
      execute: (args, { signal, callId, expiresInMs, key, audience = options?.audience } = {}) =>
        this.dispatch(tool.name, args, { signal, callId, expiresInMs, key, audience }),
    }));
  }

  /** Answers a model's call to a built-in tool with the result to hand back. `args` may be JSON text. */
  dispatch(tool: string, args: unknown, options?: AskOptions & { wait?: true }): Promise<JsonValue>;
  /** As above, but returns at once with a link while a question waits. */
  dispatch(tool: string, args: unknown, options: AskOptions & { wait: false }): Promise<Progress<JsonValue>>;
  async dispatch(tool: string, args: unknown, options: AskOptions = {}): Promise<unknown> {
    return unwrap(await dispatch(this.#replay, tool, args, options), options);
  }

  /** Adds a finished text. A replay that says the same adds nothing. */
  async say(text: string, { signal, messageId, ...about }: TextOptions = {}): Promise<void> {
    for (const delta of pieces(text)) {
      const id = this.#replay.nextId(["text", delta, messageId, about]);
      messageId ??= id;
      await this.#replay.recordOnce({ id, type: "text", data: { ...about, messageId, delta } }, signal);
    }
  }

  /** Adds a text as it is generated, and returns all of it. A replay adds it again, unless it has an `id`. */
  async streamText(
    deltas: AsyncIterable<string> | Iterable<string>,
    options?: StreamTextOptions,
  ): Promise<string> {
    const writer = this.writer(options);
    let text = "";
    try {
      for await (const delta of deltas) {
        writer.write(delta);
        text += delta;
      }
    } catch (error) {
      await writer.close().catch(() => undefined);
      throw error;
    }
    await writer.close();
    return text;
  }

  /** As `streamText`, for text that arrives through callbacks. */
  writer(options: StreamTextOptions = {}): TextWriter {
    return new TextWriter(this.#replay, options);
  }

  /**
   * Shows a card or a table, and waits for nobody. The session must have `display` in its `metaTools`. A replay
   * does not repeat it.
   *
   * @throws `ToolFailed` if it cannot be shown.
   */
  async display(shown: Displayed, options: AskOptions = {}): Promise<void> {
    await display(this.#replay, shown, options);
  }

  /** Says how to show a call, named by its part or its call id. The hint may come before the call. */
  render(call: number | string, render: RenderHint, options?: Abortable): Promise<void> {
    const data = typeof call === "number" ? { part: call, render } : { callId: call, render };
    return this.#replay.recordCounted({ type: "render_hint", data }, options?.signal);
  }

  /** Rates a tool or a result. A replay that says the same adds nothing. */
  feedback(feedback: Feedback, options?: Abortable): Promise<void> {
    return this.#replay.recordCounted({ type: "feedback", data: feedback }, options?.signal);
  }

  /** Names a tool that the agent missed. A replay that says the same adds nothing. */
  requestTool(request: ToolRequest, options?: Abortable): Promise<void> {
    return this.#replay.recordCounted({ type: "tool_requested", data: request }, options?.signal);
  }

  /** Appends any event unless the turn is over. Without an id, a replay appends it again. */
  record(event: NewEvent, { signal }: Abortable = {}): Promise<AppendResult> {
    return this.#replay.record(event, signal);
  }

  /** Adds to the usage that `end` will record, such as the tokens of one request to a model. */
  addUsage(usage: Usage): void {
    this.#meter.add(usage);
  }

  /** The sums of what this object's `addUsage` was given. A run that pauses can save them, and add them as it resumes. */
  get usage(): Record<string, string> {
    return this.#meter.sums;
  }

  /**
   * Ends the run, which withdraws whatever still waits. Safe to replay: the first end stands. `usage` is what the
   * turn used up beside its calls, on top of what `addUsage` was given.
   */
  async end({
    signal,
    usage: more,
    ...data
  }: Abortable & { reason?: string; usage?: Usage } = {}): Promise<void> {
    const id = `turn-ended:${this.number}`;
    const ended = await withUsage(new Meter().add(this.usage).add(more), (usage) =>
      this.#replay.recordOnce({ id, type: "turn_ended", data: { ...data, usage } }, signal),
    );
    warnOfDropped(this.session.name, ended?.dropped);
  }
}

function unwrap(progress: Progress<JsonValue>, { wait }: AskOptions): unknown {
  return wait === false || progress.waiting ? progress : progress.value;
}
