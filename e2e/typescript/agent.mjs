// @ts-check
// An agent on the official SDK. `node agent.mjs` speaks on stdio; with `--listen` it serves HTTP and WebSocket
// on a free loopback port, prints its URL, and asks for AWF_TOKEN if that is set. The prompt's last line says what to do:
//   updates N   send N message chunks
//   ask         request permission, and say which option was chosen
//   form        send a form if the client offers forms, and say the answer
//   wait        say so, and wait for a cancel
// Any other prompt is repeated.
import { createServer } from "node:http";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { WebSocketServer } from "ws";

/** @type {Map<string, () => void>} */
const waiting = new Map();
/** Whether the latest client can show a form. */
let offersForms = false;

/**
 * @param {acp.PromptRequest} request
 * @param {acp.AgentContext} client
 * @returns {Promise<acp.PromptResponse>}
 */
async function prompt({ sessionId, prompt }, client) {
  /** @param {acp.SessionUpdate} update */
  const send = (update) => client.notify(acp.methods.client.session.update, { sessionId, update });
  /** @param {string} text */
  const say = (text) => send({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  const line = prompt.map((block) => (block.type === "text" ? block.text : "")).join("").trim().split("\n").at(-1) ?? "";
  const [verb, count] = line.split(" ");
  if (verb === "updates") {
    for (let i = 0; i < Number(count); i++) await say(`update ${i}\n`);
  } else if (verb === "ask") {
    await send({ sessionUpdate: "tool_call", toolCallId: "edit", title: "Edit a file", kind: "edit", status: "pending" });
    const { outcome } = await client.request(acp.methods.client.session.requestPermission, {
      sessionId,
      toolCall: { toolCallId: "edit" },
      options: [
        { optionId: "yes", name: "Yes", kind: "allow_once" },
        { optionId: "no", name: "No", kind: "reject_once" },
      ],
    });
    await send({ sessionUpdate: "tool_call_update", toolCallId: "edit", status: "completed" });
    await say(`chose ${outcome.outcome === "selected" ? outcome.optionId : "nothing"}`);
  } else if (verb === "form" && !offersForms) {
    await say("no forms");
  } else if (verb === "form") {
    const answer = await client.request(acp.methods.client.elicitation.create, {
      sessionId,
      mode: "form",
      message: "Which sizes?",
      requestedSchema: { type: "object", properties: { sizes: { type: "array", items: { type: "string", enum: ["S", "M", "L"] } } } },
    });
    await say(JSON.stringify(answer));
  } else if (verb === "wait") {
    const cancelled = new Promise((resolve) => waiting.set(sessionId, () => resolve(undefined)));
    console.error("waiting");
    await say("waiting");
    await cancelled;
    console.error("cancelled");
    return { stopReason: "cancelled" };
  } else {
    await say(`heard ${line}`);
  }
  return { stopReason: "end_turn" };
}

const agent = acp
  .agent({ name: "typescript" })
  .onRequest(acp.methods.agent.initialize, ({ params }) => {
    offersForms = Boolean(params.clientCapabilities?.elicitation?.form);
    return { protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities: {} };
  })
  .onRequest(acp.methods.agent.session.new, () => ({ sessionId: crypto.randomUUID() }))
  .onRequest(acp.methods.agent.session.prompt, ({ params, client }) => prompt(params, client))
  .onNotification(acp.methods.agent.session.cancel, ({ params }) => waiting.get(params.sessionId)?.());

/** @param {import("node:http").IncomingMessage} request */
const admitted = (request) => !process.env.AWF_TOKEN || request.headers.authorization === `Bearer ${process.env.AWF_TOKEN}`;

if (process.argv.includes("--listen")) {
  const server = new AcpServer({ agent });
  const handle = createNodeHttpHandler(server);
  const upgrade = createNodeWebSocketUpgradeHandler(server, new WebSocketServer({ noServer: true }));
  const http = createServer((request, response) => (admitted(request) ? handle(request, response) : response.writeHead(401).end()));
  http.on("upgrade", (request, socket, head) => (admitted(request) ? upgrade(request, socket, head) : socket.destroy()));
  http.listen(0, "127.0.0.1", () => {
    const { port } = /** @type {import("node:net").AddressInfo} */ (http.address());
    console.error(`Listening on http://127.0.0.1:${port}/acp`);
  });
} else {
  agent.connect(acp.ndJsonStream(Writable.toWeb(process.stdout), /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(process.stdin))));
}
