// Adding up what a call or a turn uses. No fault in that may cost it its end.

import { hasReason, messageOf } from "./errors.js";
import type { Quantity } from "./gen/types.js";
import { isObject, quantityText } from "./json.js";
import { warnOfLostUsage } from "./warnings.js";

/** Amounts by name, such as `input_tokens` or `cost_usd`. A string holds a decimal, and `undefined` is left out. */
export type Usage = Readonly<Record<string, Quantity | string | undefined>>;

const PLACES = 36;
const ONE = 10n ** BigInt(PLACES);
const MOST = (2n ** 64n - 1n) * ONE;
const DECIMAL = /^(\d{1,99})(?:\.(\d{1,99}))?(?:e([+-]?\d{1,2}))?$/i;

/** Exact sums. */
export class Meter {
  /** In units of the last place. */
  readonly #sums = new Map<string, bigint>();

  /** What is no amount is left out, with a warning. */
  add(usage: unknown = {}): this {
    if (!isObject(usage)) warnOfLostUsage("it must be an object");
    for (const [name, value] of Object.entries(isObject(usage) ? usage : {})) {
      if (value === undefined || value === null) continue;
      const amount = unitsOf(value);
      if (amount !== undefined) this.#sums.set(name, (this.#sums.get(name) ?? 0n) + amount);
      else warnOfLostUsage(`${name} must be a number from 0 to 2^64 - 1, with up to ${PLACES} places`);
    }
    return this;
  }

  /** As text, which JSON keeps exactly. */
  get sums(): Record<string, string> {
    const text = (units: bigint): string =>
      `${units / ONE}.${String(units % ONE).padStart(PLACES, "0")}`.replace(/\.?0*$/, "");
    return Object.fromEntries([...this.#sums].map(([name, units]) => [name, text(units)]));
  }
}

/** Records an end, and without its usage if that is what the ledger refuses. */
export async function withUsage<T>(
  { sums }: Meter,
  record: (usage?: Record<string, string>) => Promise<T>,
): Promise<T> {
  if (Object.keys(sums).length === 0) return record();
  try {
    return await record(sums);
  } catch (error) {
    if (!hasReason(error, "INVALID_EVENT", "TOO_LARGE")) throw error;
    const recorded = await record();
    warnOfLostUsage(messageOf(error));
    return recorded;
  }
}

function unitsOf(value: unknown): bigint | undefined {
  const [, whole, fraction = "", exponent = "0"] = DECIMAL.exec(quantityText(value) ?? "") ?? [];
  if (whole === undefined) return undefined;
  const scaled = BigInt(whole + fraction) * ONE * 10n ** BigInt(Math.max(Number(exponent), 0));
  const divisor = 10n ** BigInt(fraction.length + Math.max(-Number(exponent), 0));
  return scaled % divisor === 0n && scaled / divisor <= MOST ? scaled / divisor : undefined;
}
