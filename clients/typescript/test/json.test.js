import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal, parseJson, stringifyJson } from "interlog";
import { fingerprint } from "../dist/ids.js";

test("no number is rounded", () => {
  const cases = [
    ["9007199254740991", 9007199254740991],
    ["9007199254740993", 9007199254740993n],
    ["-123456789012345678901234567890", -123456789012345678901234567890n],
    ["0.30000000000000004", 0.30000000000000004],
    ["1.50000000000000000000", 1.5],
    ["12E2", 1200],
    ["0.0e999", 0],
    ["0.10000000000000000001", new Decimal("0.10000000000000000001")],
    ["9007199254740993.0", new Decimal("9007199254740993.0")],
    ["1e400", new Decimal("1e400")],
    ["1e-400", new Decimal("1e-400")],
  ];
  for (const [text, value] of cases) {
    assert.deepEqual(parseJson(`{"n": [${text}]}`), { n: [value] }, text);
    assert.deepEqual(parseJson(stringifyJson(value)), value, text);
  }
});

test("a large double comes back as the same double", () => {
  for (const double of [2 ** 53, 2 ** 60, -1e20, 1e21, Number.MAX_VALUE, Number.MIN_VALUE]) {
    assert.equal(parseJson(stringifyJson(double)), double);
  }
});

test("digits in strings and keys stay text", () => {
  const text = String.raw`{"a\"9007199254740993":"\\","b":"9007199254740993","c":9007199254740993}`;
  assert.equal(stringifyJson(parseJson(text)), text);
  const long = "\\n".repeat(1_000_000);
  assert.equal(parseJson(`["${long}", 9007199254740993]`)[1], 9007199254740993n);
});

test("__proto__ is a key like any other", () => {
  const text = '{"__proto__":{"admin":9007199254740993}}';
  assert.equal(parseJson(text).admin, undefined);
  assert.equal(stringifyJson(parseJson(text)), text);
});

test("it writes what JSON.stringify writes for ordinary values", () => {
  const value = { at: new Date(0), gone: undefined, list: [undefined, "\n\ud83d", new URL("a:b")], zero: -0 };
  assert.equal(stringifyJson(value), JSON.stringify(value));
  assert.equal(stringifyJson(undefined), "null");
});

test("what has no JSON form is refused, with its place", () => {
  const loop = {};
  loop.self = loop;
  for (const bad of [
    NaN,
    Infinity,
    new Map([[1, 2]]),
    new Set(),
    Symbol(),
    Math.abs,
    Promise.resolve(),
    loop,
  ]) {
    assert.throws(() => stringifyJson({ a: [bad] }), /at \.a\[0\].* has no JSON form/);
  }
  assert.throws(() => parseJson("[09007199254740993]"), SyntaxError);
  assert.throws(() => new Decimal('1,"x":2'), TypeError);
});

test("the fingerprint in stored ids stays FNV-1a", () => {
  assert.deepEqual(["a", "foobar"].map(fingerprint), ["af63dc4c8601ec8c", "85944171f73967e8"]);
});

test("a trailing comma is named, and a comma in a string is not", () => {
  assert.throws(() => parseJson('{"a": ",}",\n}'), { name: "SyntaxError", message: /trailing comma.* 10$/ });
  assert.throws(() => parseJson("[1,]"), /trailing comma/);
  for (const text of ['{"a,}": }', '["a,]']) {
    assert.throws(
      () => parseJson(text),
      (error) => !error.message.includes("trailing"),
    );
  }
});
