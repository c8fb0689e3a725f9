// A host on the official SDK: `host.mjs TOOL ARGUMENTS COMMAND…` makes one call, and prints how it ends.
// In place of the command there may be a URL, which is sent `INTERLOG_TOKEN`.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [name, json, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "host", version: "1" });
const headers = { authorization: `Bearer ${process.env.INTERLOG_TOKEN}` };
await client.connect(
  command.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(command), { requestInit: { headers } })
    : new StdioClientTransport({ command, args, env: process.env }),
);
// The list tells the client which tools need a task, and what their results must look like.
await client.listTools();
for await (const message of client.experimental.tasks.callToolStream({ name, arguments: JSON.parse(json) })) {
  if (message.type === "error") throw message.error;
  if (message.type === "result") console.log(JSON.stringify(message));
}
await client.close();
