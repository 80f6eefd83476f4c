// @ts-check
// An agent on the TypeScript SDK. It answers a prompt with the updates in the JSON file that the prompt names.
// It serves HTTP and WebSocket at the HOST:PORT of its argument, and stdio without one.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { WebSocketServer } from "ws";

/** @type {Record<string, acp.SessionUpdate[]>} */
const scripts = {};

const agent = acp
  .agent({ name: "sdk-agent" })
  .onRequest(acp.methods.agent.initialize, () => ({ protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities: {} }))
  .onRequest(acp.methods.agent.session.new, () => ({ sessionId: crypto.randomUUID() }))
  .onRequest(acp.methods.agent.session.prompt, async ({ params, client }) => {
    const file = /** @type {acp.TextContent} */ (params.prompt[0]).text;
    for (const update of (scripts[file] ??= JSON.parse(readFileSync(file, "utf8")))) {
      await client.notify(acp.methods.client.session.update, { sessionId: params.sessionId, update });
    }
    return { stopReason: "end_turn" };
  });

if (process.argv[2]) {
  const [host, port] = process.argv[2].split(":");
  const server = new AcpServer({ agent });
  createServer(createNodeHttpHandler(server))
    .on("upgrade", createNodeWebSocketUpgradeHandler(server, new WebSocketServer({ noServer: true })))
    .listen(Number(port), host);
} else {
  agent.connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
}
