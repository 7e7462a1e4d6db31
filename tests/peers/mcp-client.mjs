// The official MCP client, driven by lines of JSON. Its arguments are the server's command.
// A line is a tool call, `{name, arguments}`, or `null` for the list of tools.

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "official-client", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  const asked = call ? client.callTool(call, undefined, { timeout: 300_000 }) : client.listTools();
  const failed = (error) => ({ isError: true, content: [{ text: error.message }] });
  console.log(JSON.stringify(await asked.catch(failed)));
}
await client.close();
