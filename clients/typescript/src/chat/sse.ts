// A stream of JSON objects as server-sent events.

/** Below the idle time of most proxies. */
const KEEPALIVE_MS = 15_000;
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

/** Reads at the page's pace, and aborts `stop` when the page leaves. */
export function serverSentEvents(
  batches: AsyncGenerator<object[]>,
  stop: AbortController,
  { headers, lastLine }: { headers?: Record<string, string>; lastLine?: string } = {},
): Response {
  const encoder = new TextEncoder();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const send = (text: string): void => {
        if (text && !stop.signal.aborted) controller.enqueue(encoder.encode(text));
      };
      const keepalive = setInterval(() => send(":\n\n"), KEEPALIVE_MS);
      try {
        let next = await batches.next();
        while (!next.done && next.value.length === 0) next = await batches.next();
        const lines = next.done ? [lastLine ?? []].flat() : next.value.map((each) => JSON.stringify(each));
        send(lines.map((line) => `data: ${line}\n\n`).join(""));
        if (next.done && !stop.signal.aborted) controller.close();
      } finally {
        clearInterval(keepalive);
      }
    },
    async cancel() {
      stop.abort();
      await batches.return(undefined);
    },
  });
  return new Response(body, { headers: { ...HEADERS, ...headers } });
}
