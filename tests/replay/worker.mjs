// The TypeScript SDK's worker for the replay cases. It reads one order a line, and only calls the public SDK.

import { createInterface } from "node:readline";
import * as interlog from "../../clients/typescript/dist/index.js";

/** A `Declined` is a `NotRun` too, so it comes first. */
const OUTCOMES = [
  [interlog.ResultNotRecorded, "result_lost"],
  [interlog.ToolFailed, "failed"],
  [interlog.Declined, "declined"],
  [interlog.NotRun, "not_run"],
  [interlog.OutcomeUnknown, "unknown"],
];
const OVERSIZED_CHARS = 5 * 1024 * 1024;

const session = new interlog.Ledger().session(process.argv[2]);
/** For each call under way, how to abort it and how to end its function. */
const calls = new Map();
let turn;

const report = (message) => console.log(interlog.stringifyJson(message));

function outcomeOf(error) {
  if (error instanceof interlog.LedgerError) return { outcome: "error", reason: error.reason };
  const known = OUTCOMES.find(([type]) => error instanceof type);
  if (!known) throw error;
  return { outcome: known[1] };
}

async function run({ call, tool, args, confirm, key, effect_key: effectKey, grace_ms: graceMs }, signal) {
  let argsDiffer = false;
  const onArgsDiffer = () => (argsDiffer = true);
  const work = async (given, claim) => {
    // The SDK leaves an abort during the opening or the claim to the function, which is then abandoned.
    if (claim.signal.aborted) await new Promise(() => undefined);
    report({ call, ran: given });
    const { result, error, oversized } = await calls.get(call).finished;
    if (error !== undefined) throw new Error(error);
    return oversized ? "x".repeat(OVERSIZED_CHARS) : result;
  };
  const ending = await turn
    .run(tool, args, work, { confirm, key, effectKey, graceMs, onArgsDiffer, signal })
    .then((value) => ({ outcome: "succeeded", value }), outcomeOf);
  return { ...ending, args_differ: argsDiffer };
}

async function ask({ message, key }, signal) {
  return { outcome: (await turn.ask(message, undefined, { key, signal })).part.state };
}

async function stream({ id, pieces }, signal) {
  await turn.streamText(pieces, { id, signal });
  return { outcome: "succeeded" };
}

async function start(order, action) {
  const call = { controller: new AbortController() };
  call.finished = new Promise((resolve) => (call.finish = resolve));
  calls.set(order.call, call);
  const { signal } = call.controller;
  try {
    const ending = await action(order, signal).catch(outcomeOf);
    if (!signal.aborted) report({ call: order.call, ...ending });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const order = interlog.parseJson(line);
  if (order.op === "turn") {
    turn = await session.turn(order.id);
    report({ turn: turn.number });
  } else if (order.op === "finish") {
    calls.get(order.call).finish(order);
  } else if (order.op === "drop") {
    calls.get(order.call).controller.abort();
    report({ call: order.call, outcome: "dropped" });
  } else {
    void start(order, { run, ask, stream }[order.op]);
  }
}
process.exit(0);
