/** 128 random bits. `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomId(): string {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

/** A short name for a text (64-bit FNV-1a), for ids. */
export function fingerprint(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16).padStart(16, "0");
}

/** Names a call for good, in the same way as the other SDKs. */
export function idempotencyKey({ session, part }: { session: string; part: number }): string {
  return `${session}:${part}`;
}
