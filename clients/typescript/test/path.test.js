// A ledger under a path.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Ledger } from "interlog";
import { Proxy, Server } from "./support/server.js";

// The proxy has its port first, so the server can be told its public address.
const server = new Server();
const proxy = await new Proxy(server).start();
const address = `${proxy.url}/tools/interlog/`;
server.flags.push("--public-url", address);
await server.start();
after(() => {
  proxy.stop();
  return server.close();
});

const PROGRAM = `
  import { Ledger } from "interlog";
  const ledger = new Ledger({ server: process.argv[1], retryMs: 0 });
  const turn = await ledger.session(process.argv[2]).turn("m");
  const { link, part } = await turn.prompt("Why?", { wait: false });
  for await (const view of turn.session.watch()) {
    if (!view.awaitingHuman) break;
    await ledger.answer(part, { action: "decline" });
  }
  console.log(JSON.stringify([link, (await ledger.whoami()).actor, (await ledger.policy()).version]));
`;

for (const [condition, given] of [
  ["node", address],
  ["node", address.slice("http://".length, -1)],
  ["browser", address],
]) {
  test(`the ${condition} transport and its links work at ${given.replace(/:\d+/, "")}`, async () => {
    const session = `${condition}/${given.length}`;
    const args = [`--conditions=${condition}`, "--input-type=module", "--eval", PROGRAM, given, session];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      cwd: new URL("..", import.meta.url),
    });
    const [link, ...rest] = JSON.parse(stdout);
    assert.deepEqual(
      [link, ...rest],
      [`${address}sessions/${encodeURIComponent(session)}/parts/2`, "local", 0],
    );
    const page = await fetch(link);
    assert.equal(page.status, 200);
    assert.match(await page.text(), /Why\?/);
  });
}

test("the path is sent, and a path alone is no address outside a page", async () => {
  await assert.rejects(new Ledger({ server: `${proxy.url}/elsewhere/`, retryMs: 0 }).whoami(), {
    name: "LedgerError",
  });
  assert.throws(() => new Ledger({ server: "/interlog/" }), { reason: "INVALID_REQUEST" });
});
