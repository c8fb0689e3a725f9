import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { InvalidNotice, readNotice } from "interlog";
import { newSession, server } from "./support/shared.js";
import { SECRET, signed } from "./support/webhook.js";

const NOW = 1_700_000_000;
const BIG = 9007199254740993n;
const OTHER = `whsec_${"B".repeat(32)}`;
const DATA = { session: "é/1", part: 2, kind: "tool", tool: "pay", state: "approved", link: "http://l/2" };
const FORM = { type: "part.settled", timestamp: "2026-01-02T04:04:05.678+01:00", data: DATA };
const BODY = JSON.stringify(FORM);
const NOTICE = { id: "msg_1", type: "part.settled", timestamp: "2026-01-02T03:04:05.678Z", data: DATA };
const NO_DATA = { session: "", part: 0, link: "" };

const stopClock = (t) => t.mock.method(Date, "now", () => NOW * 1000 + 900);
const read = (body) => readNotice(body, signed(body), SECRET);
const post = (body, headers) => new Request("http://agent.test/hook", { method: "POST", body, headers });

async function refusal(body, headers, secret = SECRET) {
  const error = await readNotice(body, headers, secret).then(assert.fail, (thrown) => thrown);
  assert.ok(error instanceof InvalidNotice, error);
  return `${error.message} (${error.reason})`;
}

test("a known signature", async (t) => {
  stopClock(t);
  const headers = {
    "webhook-id": "msg_1",
    "webhook-timestamp": "1700000000",
    "webhook-signature": "v1,zFF8ApM1NuVxtFnvdjzqtxyTW89YCHdjudb4i1auee0=",
  };
  assert.deepEqual(await readNotice('{"type":"part.waiting"}', headers, SECRET), {
    id: "msg_1",
    type: "part.waiting",
    timestamp: "2023-11-14T22:13:20.000Z",
    data: NO_DATA,
  });
});

test("a body and headers come as any framework has them", async () => {
  const headers = signed(BODY);
  const shouted = Object.entries(headers).map(([name, value]) => [name.toUpperCase(), value]);
  const distinct = Object.fromEntries(shouted.map(([name, value]) => [name, [value]]));
  const bytes = new TextEncoder().encode(BODY);
  assert.deepEqual(await readNotice(post(BODY, headers), SECRET), NOTICE);
  for (const body of [BODY, bytes, bytes.buffer, Buffer.from(`  ${BODY}`).subarray(2)]) {
    for (const given of [headers, new Headers(headers), shouted, { ...distinct, host: undefined }]) {
      assert.deepEqual(await readNotice(body, given, SECRET), NOTICE);
    }
  }
});

test("it needs only what an edge runtime has", async () => {
  const { outputFiles } = await build({
    stdin: {
      contents: 'export { readNotice } from "interlog"',
      resolveDir: fileURLToPath(new URL(".", import.meta.url)),
    },
    bundle: true,
    write: false,
    platform: "neutral",
    format: "iife",
    globalName: "sdk",
  });
  const edge = { crypto, atob, Blob, TextEncoder, TextDecoder };
  runInNewContext(outputFiles[0].text, edge);
  assert.deepEqual(structuredClone(await edge.sdk.readNotice(post(BODY, signed(BODY)), SECRET)), NOTICE);
});

test("any secret and any signature will do during a rotation", async () => {
  const headers = signed(BODY);
  for (const secret of [[OTHER, SECRET], `${OTHER} ${SECRET}\n`, SECRET.slice(6, -1)]) {
    assert.deepEqual(await readNotice(BODY, headers, secret), NOTICE);
  }
  const [ours, other] = [headers, signed(BODY, { secret: OTHER })].map((each) => each["webhook-signature"]);
  for (const both of [`${other} ${ours}`, `${ours}, ${other}`, `v1a,AAAA v1,é v1 ${ours}`, [other, ours]]) {
    assert.deepEqual(await readNotice(BODY, { ...headers, "webhook-signature": both }, SECRET), NOTICE);
  }
});

test("nothing that is signed can be changed", async (t) => {
  stopClock(t);
  const headers = signed(BODY);
  const ours = headers["webhook-signature"];
  assert.match(await refusal(BODY, headers, OTHER), /BAD_SIGNATURE/);
  for (const body of [`${BODY}\n`, `\ufeff${BODY}`, Uint8Array.of(255), ""]) {
    assert.match(await refusal(body, headers), /BAD_SIGNATURE/);
  }
  const wrong = [
    "v1,",
    "é",
    ours.slice(0, -2),
    `${ours}A`,
    `x${ours}`,
    ours.replace("v1", "v2"),
    ours.slice(3),
  ];
  const changes = [{ "webhook-id": "msg_2" }, { "webhook-timestamp": String(NOW + 1) }];
  for (const change of [...changes, ...wrong.map((each) => ({ "webhook-signature": each }))]) {
    assert.match(await refusal(BODY, { ...headers, ...change }), /BAD_SIGNATURE/);
  }
});

test("a timestamp may be off by five minutes", async (t) => {
  stopClock(t);
  for (const at of [NOW - 300, NOW + 300]) {
    assert.deepEqual(await readNotice(BODY, signed(BODY, { at }), SECRET), NOTICE);
  }
  assert.match(await refusal(BODY, signed(BODY, { at: NOW - 301 })), /301 seconds old/);
  assert.match(await refusal(BODY, signed(BODY, { at: NOW + 301 })), /301 seconds in the future/);
  for (const text of ["NaN", "1.7e9", `${NOW}.0`, `-${NOW}`, "9".repeat(5000)]) {
    assert.match(await refusal(BODY, { ...signed(BODY), "webhook-timestamp": text }), /BAD_TIMESTAMP/);
  }
});

test("a missing header is named, and the body is left unread", async () => {
  for (const name of Object.keys(signed(BODY))) {
    const { [name]: missing, ...rest } = signed(BODY);
    const request = post(BODY, rest);
    const expected = { reason: "MISSING_HEADER", message: `the header ${name} is missing` };
    await assert.rejects(readNotice(request, SECRET), expected);
    await assert.rejects(readNotice(BODY, { ...rest, [name]: " " }, SECRET), expected);
    assert.equal(request.bodyUsed, false);
  }
});

test("the receiver's own mistakes are not blamed on the sender", async () => {
  const isMistake = (attempt, message) => assert.rejects(attempt, { name: "TypeError", message });
  for (const secret of ["", " ", [], "whsec_", "whsec_c2hvcnQ=", "é".repeat(40), [SECRET, `${OTHER}!`]]) {
    await isMistake(
      readNotice(BODY, signed(BODY), secret),
      /^secret (is empty|must be whsec_[\w ]+24 bytes)$/,
    );
  }
  await isMistake(readNotice(BODY, signed(BODY), undefined), /secret must be a string/);
  await isMistake(readNotice(post(BODY, signed(BODY))), /secret must be a string/);
  await isMistake(readNotice(FORM, signed(BODY), SECRET), /already parsed/);
  await isMistake(readNotice({ headers: signed(BODY) }, SECRET), /takes a Request/);
});

test("a signed body may be no notice", async () => {
  const bodies = [
    "",
    "[]",
    '{"type":1}',
    '{"type":"t","timestamp":"now"}',
    '{"type":"t","data":{"values":1}}',
  ];
  for (const body of bodies) assert.match(await refusal(body, signed(body)), /BAD_BODY/);
});

test("what a newer ledger adds passes", async () => {
  const values = { session: "s", part: 2, kind: "poll", state: "paused", later: { a: 1 } };
  const { data } = await read(
    JSON.stringify({ ...FORM, later: 1, data: { ...DATA, tool: null, later: 1, values } }),
  );
  assert.deepEqual([data.part, "tool" in data, "later" in data], [2, false, false]);
  assert.deepEqual([data.values.kind, data.values.state], ["unspecified", "unknown"]);
  const later = await read(JSON.stringify({ ...FORM, type: "ledger.restored", data: ["s"] }));
  assert.deepEqual([later.type, later.data], ["ledger.restored", NO_DATA]);
});

test("values are the part as the SDK reads it", async () => {
  const session = newSession();
  await session.configure({ title: "Refund", labels: { risk_level: "low" } });
  const turn = await session.turn("m");
  const schema = { properties: { size: { enum: ["S", "M"] }, n: { type: "integer", maximum: BIG } } };
  const form = await turn.ask("Which?", schema, { wait: false, expiresInMs: 3_600_000 });
  const options = { confirm: true, wait: false, attributes: { trace_id: "t" } };
  const call = await turn.run("pay", { order_id: BIG, note: null }, assert.fail, options);
  await session.answer(call.part.part, { action: "accept", content: { order_id: BIG + 2n } });
  for (const { part } of [form.part, call.part]) {
    const values = await (await fetch(`${server.url}/v1/sessions/${session.name}/parts/${part}`)).text();
    const { data } = await read(`{"type":"part.waiting","data":{"values":${values}}}`);
    assert.deepEqual(data.values, await session.part(part));
  }
});
