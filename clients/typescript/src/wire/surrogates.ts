// Halves of UTF-16 surrogate pairs, which a string may hold and UTF-8 cannot.

/** A text with U+FFFD for each half that is alone. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\uFFFD");
}

/** Whether a text stops at the first half of a character. */
export function endsInHalf(text: string): boolean {
  return /[\uD800-\uDBFF]/.test(text.slice(-1));
}

/** Moves a half at either end of a text's delta into its field, so that the ledger can join it to the other. */
export function withHalves(text: Record<string, unknown>): Record<string, unknown> {
  const { delta } = text;
  if (typeof delta !== "string") return text;
  const low = /^[\uDC00-\uDFFF]/.test(delta) ? delta.charCodeAt(0) : undefined;
  const high = endsInHalf(delta) ? delta.charCodeAt(delta.length - 1) : undefined;
  return {
    ...text,
    delta: wellFormed(high ? delta.slice(0, -1) : delta),
    lowSurrogate: low ?? text.lowSurrogate,
    highSurrogate: high ?? text.highSurrogate,
  };
}
