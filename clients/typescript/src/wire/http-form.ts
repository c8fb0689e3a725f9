// A message as the HTTP API writes it, read as if it had come over gRPC.

import { create, ScalarType } from "@bufbuild/protobuf";
import type { DescField, DescMessage, MessageShape } from "@bufbuild/protobuf";
import { TimestampSchema } from "@bufbuild/protobuf/wkt";
import { ENUM_NAMES } from "../gen/tables.js";
import { isObject, stringifyJson } from "../json.js";
import { decode, isJson, isUsage, isWrapper, timestamp } from "./codec.js";

/** No enum has this number, so it reads as a value from a newer ledger does. */
const NEWER = -1;

/** The plain object for a message with no oneof. It passes over the fields that this SDK does not know. */
export function decodeHttp(desc: DescMessage, form: unknown): unknown {
  return decode(desc, messageOf(desc, form));
}

function messageOf(desc: DescMessage, form: unknown): MessageShape<DescMessage> {
  if (desc.typeName === TimestampSchema.typeName) return timestamp(form, "time");
  const members = isWrapper(desc) ? { values: form } : form;
  if (!isObject(members)) throw new TypeError(`a ${desc.name} must be an object`);
  const given = desc.fields.filter((field) => {
    const value = members[field.name];
    return value !== undefined && (value !== null || isJson(field));
  });
  const entries = given.map((field) => [field.localName, fieldOf(field, members[field.name])] as const);
  return Object.assign(create(desc), Object.fromEntries(entries));
}

function fieldOf(field: DescField, value: unknown): unknown {
  if (field.fieldKind === "list") return (value as unknown[]).map((item) => itemOf(field, item));
  if (field.fieldKind !== "map") return itemOf(field, value);
  return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, itemOf(field, item)]));
}

function itemOf(field: DescField, value: unknown): unknown {
  if (field.message) return messageOf(field.message, value);
  if (isJson(field) || isUsage(field)) return stringifyJson(value);
  if (!field.enum) return field.scalar === ScalarType.DOUBLE ? Number(value) : value;
  const names = Object.entries(ENUM_NAMES[field.enum.name] ?? {});
  return Number(names.find(([, name]) => name === value)?.[0] ?? NEWER);
}
