import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { createRegistry, fromBinary, toBinary } from "@bufbuild/protobuf";
import { isObject, parseJson } from "../dist/json.js";
import { file_interlog_v1_errors as errors } from "../dist/gen/interlog/v1/errors_pb.js";
import { file_interlog_v1_events as events } from "../dist/gen/interlog/v1/events_pb.js";
import { file_interlog_v1_views as views } from "../dist/gen/interlog/v1/views_pb.js";
import { file_interlog_v1_ledger as ledger } from "../dist/gen/interlog/v1/ledger_pb.js";
import { JSON_FIELDS } from "../dist/gen/tables.js";
import { decode, encode } from "../dist/wire/codec.js";
import { decodeHttp } from "../dist/wire/http-form.js";

const registry = createRegistry(errors, events, views, ledger);
const root = new URL("../../../", import.meta.url);
const filesIn = (folder, ending) =>
  readdirSync(new URL(folder, root))
    .filter((name) => name.endsWith(ending))
    .map((name) => readFileSync(new URL(folder + name, root), "utf8"));
const fixtures = filesIn("tests/wire/", ".json").flatMap(parseJson);

/** The HTTP form in this package's spelling. Keys inside JSON values and maps are the user's. */
function camelCase(value) {
  if (Array.isArray(value)) return value.map(camelCase);
  if (!isObject(value)) return value;
  const isUsers = (key) =>
    [...JSON_FIELDS].some((field) => field.endsWith(`.${key}`)) ||
    ["labels", "attributes", "tool_modes"].includes(key) ||
    (key === "fields" && isObject(value[key]));
  const rename = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [rename(key), isUsers(key) ? item : camelCase(item)]),
  );
}

/** HTTP leaves out some members that are false or empty. */
function withoutDefaults(actual, expected) {
  if (Array.isArray(actual)) return actual.map((item, index) => withoutDefaults(item, expected?.[index]));
  if (!isObject(actual) || !isObject(expected)) return actual;
  const isDefault = (item) =>
    item === false || (typeof item === "object" && item && Object.keys(item).length === 0);
  const kept = Object.entries(actual).filter(([key, item]) => key in expected || !isDefault(item));
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutDefaults(item, expected[key])]));
}

test("there are golden fixtures for both directions", () => {
  const messages = new Set(fixtures.map(({ message }) => message));
  assert.ok(messages.has("interlog.v1.NewEvent") && messages.has("interlog.v1.View"));
});

for (const { name, message, hex, json } of fixtures) {
  test(`golden: ${name}`, () => {
    const desc = registry.getMessage(message);
    const expected = camelCase(json);
    const decoded = decode(desc, fromBinary(desc, Buffer.from(hex, "hex")));
    assert.deepEqual(withoutDefaults(decoded, expected), expected);
    if (message === "interlog.v1.Part") assert.deepEqual(decodeHttp(desc, json), decoded);
    if (message === "interlog.v1.NewEvent") {
      assert.equal(Buffer.from(toBinary(desc, encode(desc, expected))).toString("hex"), hex);
    }
  });
}
