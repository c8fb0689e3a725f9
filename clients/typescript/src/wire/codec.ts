// Plain objects to protobuf messages and back, driven by the descriptors.

import { create, ScalarType } from "@bufbuild/protobuf";
import type { DescEnum, DescField, DescMessage, MessageShape } from "@bufbuild/protobuf";
import { timestampDate, timestampFromDate, TimestampSchema, type Timestamp } from "@bufbuild/protobuf/wkt";
import { invalid, messageOf, type LedgerError } from "../errors.js";
import { ENUM_NAMES, JSON_FIELDS } from "../gen/tables.js";
import { isObject, parseJson, quantityText, stringifyJson } from "../json.js";
import { withHalves } from "./surrogates.js";

type Members = Record<string, unknown>;

/** With a zone, since `Date` would take a time without one for local. */
const RFC_3339 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** A message as a plain object. A oneof becomes `type` and `data`, as in an event. */
export function decode<Desc extends DescMessage>(desc: Desc, message: MessageShape<Desc>): unknown {
  if (desc.typeName === TimestampSchema.typeName) {
    return timestampDate(message as unknown as Timestamp).toISOString();
  }
  const members = message as Members;
  const plain: Members = {};
  for (const member of desc.members) {
    const value = members[member.localName];
    if (member.kind === "field") {
      if (value !== undefined) plain[member.localName] = decodeField(member, value);
      continue;
    }
    const chosen = value as { case?: string; value?: unknown };
    const field = member.fields.find(({ localName }) => localName === chosen.case);
    if (field) Object.assign(plain, { type: field.name, data: decodeField(field, chosen.value) });
  }
  if (desc.name === "Event") return withTrueType(desc, plain);
  return isWrapper(desc) ? plain.values : plain;
}

/**
 * A later type has its data in a field of its own, and only a stand-in in the oneof. An event of a type that
 * this SDK does not know keeps its place, with no data.
 */
function withTrueType(desc: DescMessage, { laterType, ...event }: Members): Members {
  if (laterType === undefined) return { type: "unknown", data: {}, ...event };
  const own = desc.fields.find(({ name }) => name === laterType)?.localName ?? "";
  const { [own]: data = {}, ...envelope } = event;
  return { ...envelope, type: laterType, data };
}

/** A plain object as a message. An unknown key is refused: a misspelt gate must not let a call run ungated. */
export function encode<Desc extends DescMessage>(desc: Desc, plain: unknown, path = ""): MessageShape<Desc> {
  const given = isWrapper(desc) ? { values: plain } : plain;
  if (!isObject(given)) throw invalidField(path, "must be an object");
  const members: Members = {};
  const oneof = desc.oneofs[0];
  for (const [key, value] of Object.entries(desc.name === "Text" ? withHalves(given) : given)) {
    if (value === undefined || (oneof && key === "data")) continue;
    const at = path ? `${path}.${key}` : key;
    if (oneof && key === "type") {
      const field = oneof.fields.find(({ name }) => name === value);
      if (!field) throw invalidField(at, `must be one of ${oneof.fields.map(({ name }) => name).join(", ")}`);
      const data = encodeField(field, given.data ?? {}, path && `${path}.data`);
      members[oneof.localName] = { case: field.localName, value: data };
      continue;
    }
    const field = desc.fields.find((known) => known.localName === key && !known.oneof);
    if (!field) throw invalidField(at, "is not a known field");
    members[key] = encodeField(field, value, at);
  }
  return Object.assign(create(desc), members);
}

/** These exist on the wire only so that "none" differs from "unchanged". */
export function isWrapper(desc: DescMessage): boolean {
  return desc.fields.length === 1 && desc.fields[0]?.name === "values";
}

export function isJson(field: DescField): boolean {
  return JSON_FIELDS.has(`${field.parent.name}.${field.name}`);
}

/** Its values are exact numbers, which travel as text. */
export function isUsage(field: DescField): boolean {
  return field.name === "usage";
}

function decodeField(field: DescField, value: unknown): unknown {
  const one = (item: unknown): unknown => decodeOne(field, item);
  if (field.fieldKind === "list") return (value as unknown[]).map(one);
  if (field.fieldKind !== "map") return one(value);
  return Object.fromEntries(Object.entries(value as Members).map(([key, item]) => [key, one(item)]));
}

function decodeOne(field: DescField, value: unknown): unknown {
  if (field.message) return decode(field.message, value as MessageShape<DescMessage>);
  if (field.enum) return enumName(field.enum, value as number);
  if (typeof value === "bigint") return Number(value);
  if (isUsage(field)) return parseJson(value as string);
  // The feed without values leaves a required JSON field empty.
  if (isJson(field)) return value === "" ? undefined : parseJson(value as string);
  return value;
}

function encodeField(field: DescField, value: unknown, path: string): unknown {
  if (field.fieldKind === "list") {
    if (!Array.isArray(value)) throw invalidField(path, "must be an array");
    return value.map((item, index) => encodeOne(field, item, `${path}[${index}]`));
  }
  if (field.fieldKind !== "map") return encodeOne(field, value, path);
  if (!isObject(value)) throw invalidField(path, "must be an object");
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, encodeOne(field, item, `${path}.${key}`)]));
}

function encodeOne(field: DescField, value: unknown, path: string): unknown {
  if (field.message?.typeName === TimestampSchema.typeName) return timestamp(value, path);
  if (field.message) return encode(field.message, value, path);
  if (field.enum) return enumNumber(field.enum, value, path);
  if (isJson(field)) return jsonText(value, path);
  if (isUsage(field)) {
    const text = quantityText(value);
    if (text === undefined) throw invalidField(path, "must be a number, or a string that holds one");
    return text;
  }
  if (field.scalar === ScalarType.STRING || field.scalar === ScalarType.BOOL) {
    const type = field.scalar === ScalarType.STRING ? "string" : "boolean";
    if (typeof value !== type) throw invalidField(path, `must be a ${type}`);
    return value;
  }
  if (field.scalar === ScalarType.DOUBLE) {
    if (!Number.isFinite(value)) throw invalidField(path, "must be a finite number");
    return value;
  }
  const isLong = field.scalar === ScalarType.UINT64;
  const most = isLong ? Number.MAX_SAFE_INTEGER : 0xffff_ffff;
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0 || value > most) {
    throw invalidField(path, `must be a whole number from 0 to ${most}`);
  }
  return isLong ? BigInt(value) : value;
}

export function timestamp(value: unknown, path: string): Timestamp {
  const date = typeof value === "string" && RFC_3339.test(value) ? new Date(value) : value;
  if (date instanceof Date && !Number.isNaN(date.getTime())) return timestampFromDate(date);
  throw invalidField(path, "must be a Date, or a time such as 2026-01-02T03:04:05Z");
}

/** A value as JSON text, or an error that names the field. */
export function jsonText(value: unknown, path: string): string {
  try {
    return stringifyJson(value);
  } catch (error) {
    throw invalidField(path, messageOf(error));
  }
}

/** A value from a newer ledger is `unknown` where the enum has that, and otherwise `unspecified`. */
function enumName(desc: DescEnum, number: number): string | undefined {
  const names = ENUM_NAMES[desc.name] ?? {};
  return names[number] ?? Object.values(names).find((name) => name === "unknown") ?? names[0];
}

function enumNumber(desc: DescEnum, name: unknown, path: string): number {
  const numbers = desc.values.map(({ number }) => number).filter((number) => number !== 0);
  const found = numbers.find((number) => enumName(desc, number) === name);
  if (found) return found;
  throw invalidField(path, `must be one of ${numbers.map((number) => enumName(desc, number)).join(", ")}`);
}

function invalidField(path: string, fault: string): LedgerError {
  const inEvent = /^events\[\d+\]\.(?:data\.)?/;
  return invalid(inEvent.test(path) ? "INVALID_EVENT" : "INVALID_REQUEST", path.replace(inEvent, ""), fault);
}
