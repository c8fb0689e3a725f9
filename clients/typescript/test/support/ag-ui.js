// The real `@ag-ui/client`, talking to a handler. It only warns of much that is wrong, so a warning fails the test.

import assert from "node:assert/strict";
import { HttpAgent } from "@ag-ui/client";

const warnings = [];
console.warn = (...words) => warnings.push(words);

export class Client extends HttpAgent {
  /** The events of the last run. */
  events = [];
  /** All that was ever sent to it, as it came. */
  received = "";

  constructor(handler, threadId) {
    const fetch = async (url, init) => {
      const response = await handler(new Request(url, init));
      const decoder = new TextDecoder();
      const transform = (bytes, controller) => {
        this.received += decoder.decode(bytes, { stream: true });
        controller.enqueue(bytes);
      };
      return new Response(response.body.pipeThrough(new TransformStream({ transform })), response);
    };
    super({ url: "http://page.test/agent", threadId, fetch });
  }

  /** Runs, and returns the last event. */
  async go(parameters) {
    this.events = [];
    await this.runAgent(parameters, { onEvent: ({ event }) => void this.events.push(event) });
    assert.deepEqual(warnings.splice(0), []);
    assert.match(this.events.at(-1).type, /^RUN_(FINISHED|ERROR)$/);
    return this.events.at(-1);
  }

  say(content, id = crypto.randomUUID()) {
    this.addMessage({ id, role: "user", content });
    return this.go();
  }

  /** Answers the interrupts in their order. No payload cancels one. */
  answer(...payloads) {
    const entry = ({ id }, index) =>
      payloads[index] === undefined
        ? { interruptId: id, status: "cancelled" }
        : { interruptId: id, status: "resolved", payload: payloads[index] };
    return this.go({ resume: this.pendingInterrupts.map(entry) });
  }

  get story() {
    return this.messages.map(
      ({ content, toolCalls }) => content ?? Object.values(toolCalls[0].function).join(" "),
    );
  }
}
