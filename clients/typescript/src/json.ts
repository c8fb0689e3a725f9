// JSON without rounding. `JSON.parse` would turn an approved 9007199254740993 into another number.

import { randomId } from "./ids.js";

/** A JSON value. An integer past 2^53 is a `bigint`; any other number that a double would round is a `Decimal`. */
export type JsonValue = null | boolean | number | bigint | Decimal | string | JsonValue[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  [key: string]: JsonValue;
}

/** What a value of type `T` is once it has been through the ledger. */
export type AsJson<T> = unknown extends T
  ? JsonValue
  : JsonValue extends T
    ? T
    : T extends Decimal | bigint
      ? T | number
      : T extends { toJSON(): infer Written }
        ? AsJson<Written>
        : T extends object
          ? { [K in keyof T]: AsJson<Exclude<T[K], undefined>> | Extract<T[K], undefined> }
          : T extends string | number | boolean
            ? T
            : null;

const NUMBER = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const STRING_OR_TRAILING_COMMA = /"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[}\]])/g;
const MIGHT_ROUND = /\d[\d.]{15}|\d[eE]/;

/** A number that is kept as its text, such as 0.10000000000000000001. Arithmetic sees the nearest double. */
export class Decimal {
  constructor(readonly text: string) {
    if (!NUMBER.test(text)) throw new TypeError(`${JSON.stringify(text)} is not a JSON number`);
  }

  valueOf(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** `JSON.parse`, but no number is rounded. */
export function parseJson(text: string): JsonValue {
  const rounded = parseRounded(text);
  if (!MIGHT_ROUND.test(text)) return rounded;
  // Numbers at risk pass through the native parser as strings, behind a mark that no input can hold.
  const mark = randomId();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || fitsDouble(token) ? token : `"${mark}${token}"`,
  );
  if (marked.length === text.length) return rounded;
  return JSON.parse(marked, (_, value: JsonValue) =>
    typeof value === "string" && value.startsWith(mark) ? exactNumber(value.slice(mark.length)) : value,
  ) as JsonValue;
}

/** `JSON.stringify`, but it writes `bigint` and `Decimal` as numbers and refuses what it would have to change. */
export function stringifyJson(value: unknown): string {
  return write(value, "", []) ?? "null";
}

/** Whether a value is an object with keys, and not a list or a number. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Decimal);
}

/** The text of a number in any of its forms, or of a string that is to hold one. */
export function quantityText(value: unknown): string | undefined {
  const isPlain = typeof value === "number" || typeof value === "bigint" || typeof value === "string";
  return isPlain || value instanceof Decimal ? String(value) : undefined;
}

/** Whether these arguments are `{}`, or one of the other ways in which providers spell "none". */
export function isNothing(args: unknown): boolean {
  if (typeof args === "string") return args.trim() === "";
  return (
    args === undefined ||
    args === null ||
    ((isObject(args) || Array.isArray(args)) && Object.keys(args).length === 0)
  );
}

/** A value with the keys of each object in order, to compare it as text. */
export function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

/** Engines report a trailing comma as a missing name or an unexpected token. */
function parseRounded(text: string): JsonValue {
  try {
    return JSON.parse(text) as JsonValue;
  } catch (cause) {
    for (const { 0: token, index } of text.matchAll(STRING_OR_TRAILING_COMMA)) {
      if (token === ",") throw new SyntaxError(`trailing comma in JSON at position ${index}`, { cause });
    }
    throw cause;
  }
}

function isInteger(token: string): boolean {
  return !/[.eE]/.test(token);
}

function fitsDouble(token: string): boolean {
  const double = Number(token);
  if (isInteger(token)) return Number.isSafeInteger(double);
  return Number.isFinite(double) && scientific(token) === scientific(String(double));
}

function exactNumber(token: string): bigint | Decimal {
  return isInteger(token) ? BigInt(token) : new Decimal(token);
}

/** One spelling for each value. */
function scientific(token: string): string {
  const [, sign = "", whole = "", fraction = "", exponent = "0"] = NUMBER.exec(token) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return "0";
  let end = digits.length;
  while (digits[end - 1] === "0") end -= 1;
  return `${sign}.${digits.slice(first, end)}e${Number(exponent) + whole.length - first}`;
}

function write(value: unknown, path: string, parents: object[]): string | undefined {
  switch (typeof value) {
    case "undefined":
      return undefined;
    case "string":
    case "boolean":
      return JSON.stringify(value);
    case "bigint":
      return String(value);
    case "number":
      if (!Number.isFinite(value)) throw notJson(path, String(value));
      // Written in full, a large double would be read back as an exact integer.
      return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
    case "object":
      return value === null ? "null" : writeObject(value, path, parents);
    default:
      throw notJson(path, `a ${typeof value}`);
  }
}

function writeObject(value: object, path: string, parents: object[]): string | undefined {
  if (value instanceof Decimal) return value.text;
  if (parents.includes(value)) throw notJson(path, "a circular reference");
  const inside = [...parents, value];
  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON === "function") return write(toJSON.call(value), path, inside);
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item, index) => write(item, `${path}[${index}]`, inside) ?? "null").join()}]`;
  }
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind !== "Object") throw notJson(path, `an instance of ${kind}`);
  const members = Object.entries(value).flatMap(([key, member]) => {
    const text = write(member, `${path}.${key}`, inside);
    return text === undefined ? [] : [`${JSON.stringify(key)}:${text}`];
  });
  return `{${members.join()}}`;
}

function notJson(path: string, what: string): TypeError {
  return new TypeError(`${what}${path && ` at ${path}`} has no JSON form`);
}
