// A part that waits as an interrupt.

import { approvalData, dataParts } from "../ai-sdk/messages.js";
import type { QuestionData } from "../ai-sdk/types.js";
import type { Field, Part } from "../gen/types.js";
import { renderOf } from "./messages.js";

const APPROVED = { approved: { type: "boolean" }, reason: { type: "string" } };

/** The id carries the seq as of which the part is shown, so that an answer covers what the person saw. */
export function interruptOf(
  part: Part,
  seq: number,
  mayEdit: boolean,
  errors?: Record<string, string>,
): object {
  const common = { id: `${part.part}@${seq}`, toolCallId: String(part.part), expiresAt: part.expiresAt };
  const question = dataParts(part, errors).find((each) => each.type === "data-question")?.data;
  const metadata = (about?: object): object => ({ interlog: { ...about, ...renderOf(part) } });
  if (question) return { ...common, ...asking(question), metadata: metadata(question) };
  if (!part.requireConfirmation)
    return { ...common, reason: "interlog:client_tool", metadata: metadata({ errors }) };
  const properties = { ...APPROVED, ...(mayEdit && { editedArgs: { type: "object" } }) };
  return {
    ...common,
    reason: "tool_call",
    message: part.policy?.message,
    responseSchema: { type: "object", properties, required: ["approved"] },
    metadata: metadata(approvalData(part, errors)),
  };
}

export function readInterruptId(id: string): { part: number; seenSeq: number } | undefined {
  const [, part, seq] = /^([1-9]\d{0,14})@(\d{1,15})$/.exec(id) ?? [];
  return part ? { part: Number(part), seenSeq: Number(seq) } : undefined;
}

function asking({ message, url, fields }: QuestionData): object {
  const text = [message, url].filter(Boolean).join("\n");
  if (fields.length === 0) {
    const responseSchema = { type: "object", properties: APPROVED, required: ["approved"] };
    return { reason: "confirmation", message: text, responseSchema };
  }
  const properties = Object.fromEntries(fields.map((field) => [field.name, schemaOf(field)]));
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  return {
    reason: "input_required",
    message: text,
    responseSchema: { type: "object", properties, required },
  };
}

/** Enough to draw the field. The ledger holds an answer to all of its rules. */
function schemaOf(field: Field): object {
  const isClosed = field.choices.length > 0 && !field.allowOther;
  const values = field.choices.map(({ value }) => value);
  const bounds = Object.fromEntries(
    (
      [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
      ] as const
    )
      .filter((name) => typeof field[name] === "number")
      .map((name) => [name, field[name]]),
  );
  const one = {
    type: field.type,
    ...bounds,
    ...(values.length > 0 && { [isClosed ? "enum" : "examples"]: values }),
  };
  const { label: title, description, minItems, maxItems } = field;
  const shape = field.multiple ? { type: "array", items: one, minItems, maxItems } : one;
  return { title, description, default: field.default, ...shape };
}
