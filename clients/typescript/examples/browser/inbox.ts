// The same page for a developer, on a ledger with no tokens. It shows all of a session. Customers get `page.ts`.
//
//   interlog serve --allow-origin http://127.0.0.1:8000
//   npx esbuild inbox.ts --bundle --format=esm --outfile=page.js --servedir=. --serve=127.0.0.1:8000
//   open http://127.0.0.1:8000/?session=ticket-42

import { Ledger } from "interlog";
import { show } from "./draw.js";

const query = new URLSearchParams(location.search);
const ledger = new Ledger({ server: query.get("server") ?? undefined });
await show(ledger.session(query.get("session") ?? "ticket-42"));
