// A server on the official SDK, with that SDK's own time limit for a question. Listing resources makes a minute pass.

import { mock } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListResourcesRequestSchema } from "@modelcontextprotocol/sdk/types.js";

mock.timers.enable({ apis: ["setTimeout"] });
const shop = new McpServer({ name: "impatient", version: "1" }, { capabilities: { resources: {} } });
shop.registerTool("ship", {}, async () => {
  const requestedSchema = { type: "object", properties: { city: { type: "string" } } };
  const { content } = await shop.server.elicitInput({ message: "Where to?", requestedSchema });
  return { content: [{ type: "text", text: `to ${content.city}` }] };
});
shop.server.setRequestHandler(ListResourcesRequestSchema, () => {
  mock.timers.tick(60_000);
  return { resources: [] };
});
await shop.connect(new StdioServerTransport());
