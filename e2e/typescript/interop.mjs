// @ts-check
// Runs the SDK's client against awf, and awf's client against the SDK's server. run.sh starts it, with awf on PATH.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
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
 * @param {object[]} inputs
 */
function workflow(name, state, inputs = []) {
  const states = { initial: "only", only: { ...state, on_success: "done" }, done: { type: "terminal" } };
  writeFileSync(`.awf/workflows/${name}.yaml`, JSON.stringify({ name, inputs, states }));
}

mkdirSync(".awf/workflows", { recursive: true });
workflow("hello", { type: "step", command: "echo $((6 * 7))" });
workflow("gated", { type: "step", command: "echo $((7 * 11))", approve: "Go on?" });
workflow("slow", { type: "step", command: "echo $((9 * 111)); sleep 600" });
workflow("release", { type: "step", command: "echo {{.inputs.channel}} {{.inputs.count}} {{.inputs.notify}} > released" }, [
  { name: "channel", required: true, validation: { enum: ["beta", "stable"] } },
  { name: "count", type: "integer", default: 2, validation: { max: 5 } },
  { name: "notify", type: "boolean", default: false },
  { name: "api_token" },
]);
workflow("mock-form", { type: "agent", provider: "mock", prompt: "@form branch Which branch?" });
workflow("sdk-form", { type: "agent", provider: "sdk", prompt: "form" });
const agentScript = fileURLToPath(new URL("agent.mjs", import.meta.url));

/**
 * Writes the user's config file, which always defines the SDK's agent as "sdk".
 * @param {object} agents
 */
function configure(agents) {
  mkdirSync(`${process.env.HOME}/.config/awf`, { recursive: true });
  writeFileSync(`${process.env.HOME}/.config/awf/config.yaml`, JSON.stringify({ agents: { sdk: { command: [process.execPath, agentScript] }, ...agents } }));
}

configure({});

const ours = await new Program("awf", "acp", "serve", "--listen", "127.0.0.1:0").says(/http:\S+/);
const agent = new Program(process.execPath, agentScript, "--listen");
const theirs = await agent.says(/http:\S+/);
/** @param {string} url */
const socket = (url) => url.replace("http", "ws");

/** @type {Record<string, () => acp.Stream>} */
const streams = {
  stdio: () => new Program("awf", "acp", "serve").stream(),
  HTTP: () => createHttpStream(ours, { headers }),
  WebSocket: () => createWebSocketStream(socket(ours), { headers, WebSocket }),
  "awf acp connect": () => new Program("awf", "acp", "connect", ours).stream(),
  "awf acp proxy": () => new Program("awf", "acp", "proxy", "--", "awf", "acp", "serve").stream(),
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

for (const [name, open] of Object.entries(streams)) {
  test(`the SDK's client fills in forms, gets a title and deletes its thread over ${name}`, limit, async () => {
    /** @type {acp.CreateElicitationResponse[]} */
    const answers = [
      { action: "accept", content: { channel: "stable", count: 6 } },
      { action: "accept", content: { channel: "stable", count: 4, notify: true } },
      { action: "accept", content: { branch: "main" } },
      { action: "accept", content: { sizes: ["S", "L"] } },
      { action: "decline" },
    ];
    /** @type {acp.CreateElicitationRequest[]} */
    const forms = [];
    let said = "";
    let title = "";
    await acp
      .client({ name: "interop" })
      .onNotification(acp.methods.client.session.update, ({ params: { update } }) => {
        if (update.sessionUpdate === "session_info_update") title = update.title ?? "";
        if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") said += update.content.text;
      })
      .onRequest(acp.methods.client.elicitation.create, ({ params }) => answers[forms.push(params) - 1])
      .connectWith(open(), async (awf) => {
        const clientCapabilities = { elicitation: { form: {} } };
        const { agentCapabilities } = await awf.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
        const { sessionId } = await awf.request(acp.methods.agent.session.new, { cwd, mcpServers: [] });
        /** @param {string} text */
        const prompt = (text) => awf.request(acp.methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
        const isListed = async () => (await awf.request(acp.methods.agent.session.list, { cwd })).sessions.some((info) => info.sessionId === sessionId);

        writeFileSync("released", "");
        await prompt("/release");
        assert.deepEqual(forms[0], {
          sessionId,
          mode: "form",
          message: "Inputs for release",
          requestedSchema: {
            type: "object",
            properties: {
              channel: { type: "string", title: "channel", enum: ["beta", "stable"] },
              count: { type: "integer", title: "count", maximum: 5, default: 2 },
              notify: { type: "boolean", title: "notify", default: false },
            },
            required: ["channel"],
          },
        });
        assert.match(forms[1].message, /count: "6" is above the maximum/);
        assert.equal(readFileSync("released", "utf8"), "stable 4 true\n");
        assert.equal(title, "/release");

        await prompt("/mock-form");
        assert.equal(forms[2].message, "mock asks: Which branch?");
        assert.match(said, /"content":{"branch":"main"}/);
        await prompt("/sdk-form");
        assert.match(said, /"content":{"sizes":\["S","L"\]}/);
        await prompt("/sdk-form");
        assert.match(said, /{"action":"decline"}/);

        assert.ok(agentCapabilities?.sessionCapabilities?.delete);
        assert.equal(await isListed(), true);
        await awf.request(acp.methods.agent.session.delete, { sessionId });
        assert.equal(await isListed(), false);
      });
  });
}

test("the SDK's agent is offered no forms in a run without an editor", limit, async () => {
  await new Program("awf", "run", "sdk-form", "--format", "json").succeedsWith(/no forms/);
});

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
    configure({ far: { url, token_env: "FAR_TOKEN" } });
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
