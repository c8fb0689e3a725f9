// Ledgers that are newer or older than the SDK.

import assert from "node:assert/strict";
import { test } from "node:test";
import { toUIMessages } from "interlog/ai-sdk";
import { PartState } from "../dist/gen/interlog/v1/events_pb.js";
import { EndReason } from "../dist/gen/interlog/v1/ledger_pb.js";
import { PartKind } from "../dist/gen/interlog/v1/views_pb.js";
import { fakeLedger } from "./support/fake.js";
import { collect } from "./support/server.js";

const never = () => assert.fail("the function must not be called");
const LATER = 99;
const EVENTS = [
  { seq: 1n, laterType: "rule_set", data: { case: "sessionConfigured", value: {} } },
  { seq: 2n },
  { seq: 3n, data: { case: "turnEnded", value: { reason: "done" } } },
];
const EXPECTED = [
  ["rule_set", {}],
  ["unknown", {}],
  ["turn_ended", { reason: "done" }],
];
const typed = ({ type, data }) => [type, data];

test("a later type of event or frame ends no stream", async (t) => {
  const ledger = await fakeLedger(t, {
    readEvents: () => ({ events: EVENTS, lastSeq: 3n }),
    async *watch() {
      yield { frame: { case: "snapshot", value: { session: "s", settings: { title: "T" } } } };
      yield {};
      for (const event of EVENTS) yield { frame: { case: "update", value: { event, change: {} } } };
      yield { frame: { case: "end", value: { reason: EndReason.CLOSED } } };
    },
    async *tail() {
      yield { cursor: "c" };
      for (const value of EVENTS) yield { cursor: "c", frame: { case: "event", value } };
      yield { cursor: "c", frame: { case: "caughtUp", value: {} } };
    },
  });
  const session = ledger.session("s");
  assert.deepEqual((await collect(session.events())).map(typed), EXPECTED);
  assert.deepEqual(
    (await collect(session.updates())).map(({ event }) => typed(event)),
    EXPECTED,
  );
  const { lastSeq, settings } = (await collect(session.watch())).at(-1);
  assert.deepEqual([lastSeq, settings.title], [3, "T"]);
  assert.deepEqual(
    (await collect(ledger.tail({ follow: false }))).map(({ type, data }) => (data ? typed(data) : type)),
    ["heartbeat", ...EXPECTED, "caught_up"],
  );
});

test("a later state or outcome is unknown, and runs nothing", async (t) => {
  const ledger = await fakeLedger(t, {
    append: () => ({ seq: 2n, duplicate: true, state: LATER }),
    waitPart: () => ({ part: { part: 2n, kind: PartKind.TOOL, state: LATER, outcome: LATER } }),
  });
  const error = await ledger
    .session("s")
    .replay(1)
    .run("pay", {}, never)
    .catch((thrown) => thrown);
  assert.deepEqual(
    [error.name, error.part.state, error.part.outcome],
    ["OutcomeUnknown", "unknown", "unknown"],
  );
});

test("a page is not sent a part of a later kind or channel", async (t) => {
  const parts = [
    { part: 2n, turn: 1n, kind: LATER },
    { part: 3n, turn: 1n, kind: PartKind.TEXT, channel: LATER, text: "Aside" },
    { part: 4n, turn: 1n, kind: PartKind.TEXT, text: "Hi" },
  ];
  const ledger = await fakeLedger(t, {
    getSession: () => ({ view: { turn: 1n, turns: [{ turn: 1n }], parts } }),
  });
  const [message] = toUIMessages(await ledger.session("s").view());
  assert.deepEqual(
    message.parts.map(({ type, text }) => text ?? type),
    ["step-start", "Hi"],
  );
});

for (const confirm of [true, false]) {
  test(`a ledger that knows no mayRun runs no ${confirm ? "gated" : "plain"} call, and says why`, async (t) => {
    const part = { part: 2n, kind: PartKind.TOOL, state: confirm ? PartState.APPROVED : PartState.RUNNING };
    const ends = [];
    const ledger = await fakeLedger(t, {
      append({ case: type, value }) {
        if (type === "toolClaimed") Object.assign(part, { state: PartState.RUNNING, worker: value.worker });
        if (type === "toolEnded") ends.push([value.ok, value.skipped, value.worker]);
        return { seq: 2n, state: part.state };
      },
      waitPart: () => ({ part }),
    });
    await assert.rejects(ledger.session("s").replay(1).run("pay", {}, never, { confirm }), {
      name: "LedgerError",
      message: /older than this SDK/,
    });
    assert.deepEqual(ends, [[false, true, part.worker]]);
  });
}
