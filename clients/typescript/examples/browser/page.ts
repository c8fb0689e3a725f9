// A customer's page. It holds a guest's token, so the ledger shows it only what is meant for them.
// `site.ts` serves it, and says how to run it.

import { Ledger } from "interlog";
import { show } from "./draw.js";

async function invitation(): Promise<{ server: string; session: string; token: string }> {
  const response = await fetch(`/guest${location.search}`, { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const first = await invitation();
const unused = [first];
// The SDK calls this again when the token has expired.
const token = async (): Promise<string> => (unused.pop() ?? (await invitation())).token;
await show(new Ledger({ server: first.server, token }).session(first.session));
