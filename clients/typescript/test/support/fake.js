// A server that says what a test tells it to, as a ledger of another version might.

import { once } from "node:events";
import { createServer } from "node:http2";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { Ledger } from "interlog";
import { LedgerService } from "../../dist/gen/interlog/v1/ledger_pb.js";

/** A client of a server with these methods. `append` gets one event, and gives its result. */
export async function fakeLedger(t, { append, ...methods }, options) {
  async function* appendStream(requests) {
    for await (const { batch } of requests) {
      const results = await Promise.all(batch.events.map(({ data }) => append(data)));
      yield { outcome: { case: "reply", value: { results } } };
    }
  }
  const routes = (router) => router.service(LedgerService, { appendStream, ...methods });
  const server = createServer(connectNodeAdapter({ routes }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const ledger = new Ledger({ server: `http://127.0.0.1:${server.address().port}`, retryMs: 0, ...options });
  t.after(() => {
    ledger.close();
    server.close();
  });
  return ledger;
}
