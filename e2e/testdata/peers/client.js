// Makes one call to "skep mcp" with the official TypeScript SDK: node client.js TOOL ARGUMENTS COMMAND...
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { appendFileSync } from "node:fs";

const [name, written, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
if (!tools.some((tool) => tool.name === name)) throw new Error(`no tool ${name}`);
const result = await client.callTool({ name, arguments: JSON.parse(written) }, undefined, {
  onprogress: ({ progress, total }) => appendFileSync("progress", `${progress}/${total}\n`),
});
console.log(result.content[0].text);
await client.close();
process.exitCode = result.isError ? 1 : 0;
