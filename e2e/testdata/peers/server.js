// A server with what server-everything lacks: a paged list, awkward names and schemas, a greeting, and calls that last until a file exists.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const inputSchema = {
  type: "object",
  $defs: { tree: { type: "object", properties: { next: { $ref: "#/$defs/tree" } } } },
  properties: { a: { anyOf: [{ type: "null" }, { type: "integer" }] }, b: { type: ["string", "null"] }, c: { $ref: "#/$defs/tree" }, d: {} },
};
const tools = [{ name: "pay" }, { name: "look", annotations: { readOnlyHint: true } }, { name: "very.long." + "name".repeat(20) }];
const server = new Server({ name: "awkward", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const page = Number(params?.cursor ?? 0);
  return { tools: [{ ...tools[page], inputSchema }], nextCursor: page + 1 < tools.length ? String(page + 1) : undefined };
});
server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
  writeFileSync("server", `${process.pid}\n`);
  appendFileSync("calls", params.name.slice(0, 4) + "\n");
  while (!existsSync("go")) await setTimeout(20);
  return { content: [{ type: "text", text: "done" }] };
});
appendFileSync("starts", "start\n");
console.log("Welcome! This greeting is no message.");
await server.connect(new StdioServerTransport());
