// Written for the released SDK. `postgres/released_sdks.rs` says what it must print.

import { Ledger, ResultNotRecorded } from "interlog";

const ledger = new Ledger();
const session = ledger.session("s");

function never() {
  throw new Error("a finished call was run again");
}

async function replay() {
  const turn = await session.turn("m1");
  const paid = await turn.run("pay", {}, never);
  const dump = await turn.run("dump", {}, never).catch((error) => error);
  return `${paid}, ${dump instanceof ResultNotRecorded ? "result lost" : dump}`;
}

async function count(items, most, isCounted = () => true) {
  let seen = 0;
  for await (const item of items) if (isCounted(item) && ++seen === most) break;
  return seen;
}

async function read() {
  const { lastSeq } = await session.view();
  const events = await count(session.events(), Infinity);
  const views = session.watch();
  const watch = (await views.next()).value.lastSeq;
  await views.return();
  const feed = await count(ledger.tail(), lastSeq, (frame) => frame.type === "event");
  return `view ${lastSeq}, events ${events}, watch ${watch}, feed ${feed}`;
}

process.stdout.write(`${await { replay, read }[process.argv[2]]()}\n`);
