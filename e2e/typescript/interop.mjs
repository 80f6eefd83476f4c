// @ts-check
// Runs the SDK's client against awf, and awf's client against the SDK's server. run.sh starts it, with awf on PATH.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import * as acp from "@agentclientprotocol/sdk";
import { createHttpStream } from "@agentclientprotocol/sdk/experimental/http-client";
import { createWebSocketStream } from "@agentclientprotocol/sdk/experimental/ws-client";
import { WebSocket } from "ws";

const limit = { timeout: 30_000 };
const headers = { Authorization: `Bearer ${process.env.AWF_TOKEN}` };
const cwd = process.cwd();

/** A running program, and all that it has printed. */
class Program {
  /** @type {Program[]} */
  static all = [];
  stdout = "";
  stderr = "";

  /** @param {string[]} command */
  constructor(...command) {
    this.child = spawn(command[0], command.slice(1));
    this.child.stdout.on("data", (data) => (this.stdout += data));
    this.child.stderr.on("data", (data) => (this.stderr += data));
    this.ended = once(this.child, "close").then(([status]) => status);
    Program.all.push(this);
  }

  /**
   * Waits for a match on standard error, and forgets what came so far.
   * @param {RegExp} pattern
   */
  async says(pattern) {
    while (!pattern.test(this.stderr)) await once(this.child.stderr, "data");
    const found = this.stderr.match(pattern)?.[0] ?? "";
    this.stderr = "";
    return found;
  }

  /** @returns {acp.Stream} */
  stream() {
    return acp.ndJsonStream(Writable.toWeb(this.child.stdin), /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(this.child.stdout)));
  }

  /** @param {RegExp} pattern */
  async succeedsWith(pattern) {
    this.child.stdin.end();
    assert.equal(await this.ended, 0, this.stderr);
    assert.match(this.stdout, pattern);
  }
}

/**
 * @param {string} name
 * @param {object} state
 */
function workflow(name, state) {
  const states = { initial: "only", only: { ...state, on_success: "done" }, done: { type: "terminal" } };
  writeFileSync(`.awf/workflows/${name}.yaml`, JSON.stringify({ name, states }));
}

mkdirSync(".awf/workflows", { recursive: true });
workflow("hello", { type: "step", command: "echo $((6 * 7))" });
workflow("gated", { type: "step", command: "echo $((7 * 11))", approve: "Go on?" });
workflow("slow", { type: "step", command: "echo $((9 * 111)); sleep 600" });

const ours = await new Program("awf", "acp", "serve", "--listen", "127.0.0.1:0").says(/http:\S+/);
const agent = new Program(process.execPath, fileURLToPath(new URL("agent.mjs", import.meta.url)), "--listen");
const theirs = await agent.says(/http:\S+/);
/** @param {string} url */
const socket = (url) => url.replace("http", "ws");

/** @type {Record<string, () => acp.Stream>} */
const streams = {
  stdio: () => new Program("awf", "acp", "serve").stream(),
  HTTP: () => createHttpStream(ours, { headers }),
  WebSocket: () => createWebSocketStream(socket(ours), { headers, WebSocket }),
  "awf acp connect": () => new Program("awf", "acp", "connect", ours).stream(),
};

for (const [name, open] of Object.entries(streams)) {
  test(`the SDK's client prompts, approves, cancels and loads over ${name}`, limit, async () => {
    let seen = "";
    let asked = 0;
    await acp
      .client({ name: "interop" })
      .onNotification(acp.methods.client.session.update, ({ params }) => void (seen += JSON.stringify(params.update)))
      .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
        asked++;
        return { outcome: { outcome: "selected", optionId: params.options.find((option) => option.kind === "allow_once")?.optionId ?? "" } };
      })
      .connectWith(open(), async (awf) => {
        /** @param {string} text */
        const shown = async (text) => {
          while (!seen.includes(text)) await new Promise((resolve) => setTimeout(resolve, 10).unref());
        };
        await awf.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
        const { sessionId } = await awf.request(acp.methods.agent.session.new, { cwd, mcpServers: [] });
        /** @param {string} text */
        const prompt = async (text) => (await awf.request(acp.methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;
        await shown('"gated"');
        assert.equal(await prompt("/hello"), "end_turn");
        await shown("\\n42\\n");
        assert.equal(await prompt("/gated"), "end_turn");
        await shown("\\n77\\n");
        assert.equal(asked, 1);
        const slow = prompt("/slow");
        await shown("\\n999\\n");
        await awf.notify(acp.methods.agent.session.cancel, { sessionId });
        assert.equal(await slow, "cancelled");
        seen = "";
        await awf.request(acp.methods.agent.session.load, { sessionId, cwd, mcpServers: [] });
        await shown('"/hello"');
        await shown("\\n999\\n");
      });
  });
}

for (const url of [theirs, socket(theirs)]) {
  const scheme = url.split(":")[0];

  test(`awf acp prompt prompts, answers and cancels over ${scheme}`, limit, async () => {
    await new Program("awf", "acp", "prompt", url, "hello").succeedsWith(/^heard hello\n?$/);
    await new Program("awf", "acp", "prompt", url, "updates 5000").succeedsWith(/^update 0\n(update \d+\n){4998}update 4999\n+$/);
    await new Program("awf", "acp", "prompt", "--permissions", "allow", url, "ask").succeedsWith(/chose yes/);
    const waiting = new Program("awf", "acp", "prompt", url, "wait");
    await agent.says(/waiting/);
    waiting.child.kill("SIGINT");
    await agent.says(/cancelled/);
    assert.equal(await waiting.ended, 130);
  });

  test(`an agent step prompts, answers and cancels over ${scheme}`, limit, async () => {
    mkdirSync(`${process.env.HOME}/.config/awf`, { recursive: true });
    writeFileSync(`${process.env.HOME}/.config/awf/config.yaml`, JSON.stringify({ agents: { far: { url, token_env: "FAR_TOKEN" } } }));
    /** @param {string} prompt */
    const run = (prompt) => {
      workflow("far", { type: "agent", provider: "far", prompt, permissions: "allow" });
      return new Program("awf", "run", "far", "--format", "json");
    };
    await run("hello").succeedsWith(/heard hello/);
    await run("ask").succeedsWith(/chose yes/);
    const waiting = run("wait");
    await agent.says(/waiting/);
    waiting.child.kill("SIGINT");
    await agent.says(/cancelled/);
    assert.equal(await waiting.ended, 130);
  });

  test(`awf acp connect bridges to the SDK's server over ${scheme}`, limit, async () => {
    await acp
      .client({ name: "interop" })
      .onRequest(acp.methods.client.session.requestPermission, () => ({ outcome: { outcome: "selected", optionId: "no" } }))
      .connectWith(new Program("awf", "acp", "connect", url).stream(), async (far) => {
        await far.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
        const { sessionId } = await far.request(acp.methods.agent.session.new, { cwd, mcpServers: [] });
        /** @param {string} text */
        const prompt = async (text) => (await far.request(acp.methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;
        assert.equal(await prompt("ask"), "end_turn");
        const waiting = prompt("wait");
        await agent.says(/waiting/);
        await far.notify(acp.methods.agent.session.cancel, { sessionId });
        assert.equal(await waiting, "cancelled");
      });
  });
}

after(() => Program.all.forEach(({ child }) => child.kill()));
