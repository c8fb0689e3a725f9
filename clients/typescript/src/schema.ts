// Schemas. Zod and its kin are reached through Standard Schema, so none of them is a dependency.

import { invalid, messageOf } from "./errors.js";
import type { JsonObject, JsonValue } from "./json.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A Standard Schema that can give its JSON Schema, as those of Zod 4.2 and later can. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<T> | Promise<Validation<T>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => object };
  };
}

/** A Standard Schema or a plain JSON Schema. */
export type Schema = StandardSchema | object;

/** The type of a value that has passed a schema. */
export type Infer<S> = S extends StandardSchema<infer T> ? T : JsonObject;

/** The JSON Schema that the ledger enforces. */
export function jsonSchemaOf(schema: Schema): object {
  const standard = standardOf(schema);
  if (!standard) return schema;
  try {
    if ("jsonSchema" in standard) return standard.jsonSchema.input({ target: "draft-2020-12" });
  } catch (error) {
    throw invalid("INVALID_REQUEST", "schema", messageOf(error));
  }
  throw invalid(
    "INVALID_REQUEST",
    "schema",
    "cannot give its JSON Schema; use Zod 4.2 or later, or a JSON Schema",
  );
}

/** Applies what a JSON Schema cannot say, such as refinements and transforms. */
export async function validate(
  schema: Schema,
  value: JsonValue,
): Promise<{ value: unknown; fields?: undefined } | { fields: Record<string, string>; summary: string }> {
  const result = (await standardOf(schema)?.validate(value)) ?? { value };
  if (!result.issues) return { value: result.value };
  const faults = result.issues.map((issue) => [fieldOf(issue), issue.message] as const);
  return { fields: Object.fromEntries(faults), summary: faults.map((fault) => fault.join(": ")).join("; ") };
}

function standardOf(schema: Schema): StandardSchema["~standard"] | undefined {
  return (schema as Partial<StandardSchema> | null | undefined)?.["~standard"];
}

function fieldOf({ path = [] }: Issue): string {
  return path.map((step) => String(typeof step === "object" ? step.key : step)).join(".") || "content";
}
