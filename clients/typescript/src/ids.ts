/** 128 random bits. `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomId(): string {
  return hex(crypto.getRandomValues(new Uint32Array(4)));
}

/** A short name for a text (64-bit FNV-1a), for ids. */
export function fingerprint(text: string): string {
  // In two halves, since a bigint for each byte is slow. The prime is 2^40 + 0x1b3.
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of new TextEncoder().encode(text)) {
    const mixed = (low ^ byte) >>> 0;
    high = (high * 0x1b3 + Math.floor((mixed * 0x1b3) / 2 ** 32) + (mixed << 8)) >>> 0;
    low = (mixed * 0x1b3) >>> 0;
  }
  return hex([high, low]);
}

/** Names a call for good, in the same way as the other SDKs. */
export function idempotencyKey({ session, part }: { session: string; part: number }): string {
  return `${session}:${part}`;
}

function hex(words: Iterable<number>): string {
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}
