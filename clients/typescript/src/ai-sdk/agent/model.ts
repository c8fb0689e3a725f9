// A model whose texts are recorded as they come, and so before the calls that follow them. Its usage goes to the turn.

import type { Channel } from "../../gen/types.js";
import type { Turn } from "../../session.js";
import type { TextWriter } from "../../text.js";
import type { Usage } from "../../usage.js";
import type { SdkModel, SdkUsage, StreamPart } from "./sdk.js";

/** `position` names this response within the turn, so that a replay repeats none of its texts. */
export function recordingModel(model: SdkModel, turn: Turn, position: string): SdkModel {
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  return {
    specificationVersion,
    provider,
    modelId,
    supportedUrls,
    async doGenerate(options) {
      const result = await model.doGenerate(options);
      turn.addUsage(usageOf(result.usage));
      const texts = new Texts(turn, position);
      for (const [index, { type, text = "" }] of result.content.entries()) {
        if (type === "text" || type === "reasoning") await texts.write(type, String(index), text);
      }
      await texts.flush();
      return result;
    },
    async doStream(options) {
      const result = await model.doStream(options);
      const texts = new Texts(turn, position);
      const recording = new TransformStream<StreamPart, StreamPart>({
        async transform(part, controller) {
          const { type, id = "", delta = "" } = part;
          if (type === "text-delta") await texts.write("text", id, delta);
          else if (type === "reasoning-delta") await texts.write("reasoning", id, delta);
          else await texts.flush();
          if (type === "finish") turn.addUsage(usageOf(part.usage));
          controller.enqueue(part);
        },
        flush: () => texts.flush(),
      });
      return { ...result, stream: result.stream.pipeThrough(recording) };
    },
  };
}

/** Some providers have a zero for what they do not know. */
function usageOf(usage?: SdkUsage | null): Usage {
  const counts = {
    input_tokens: usage?.inputTokens?.total,
    output_tokens: usage?.outputTokens?.total,
    cache_read_tokens: usage?.inputTokens?.cacheRead,
    cache_write_tokens: usage?.inputTokens?.cacheWrite,
    reasoning_tokens: usage?.outputTokens?.reasoning,
  };
  return Object.fromEntries(Object.entries(counts).filter(([, count]) => count !== 0));
}

/** The texts of one response. */
class Texts {
  readonly #writers = new Map<string, TextWriter>();

  constructor(
    private readonly turn: Turn,
    private readonly position: string,
  ) {}

  async write(channel: Channel, id: string, delta: string): Promise<void> {
    const name = `${channel} ${id}`;
    let writer = this.#writers.get(name);
    if (!writer) {
      await this.flush(); // The parts keep the order of the texts.
      const nth = [...this.#writers.keys()].filter((known) => known.startsWith(channel)).length;
      writer = this.turn.writer({ channel, id: `${this.position}:${channel}:${nth}` });
      this.#writers.set(name, writer);
    }
    writer.write(delta);
  }

  async flush(): Promise<void> {
    for (const writer of this.#writers.values()) await writer.flush();
  }
}
