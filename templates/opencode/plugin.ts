// Written by squad-oc; `squad-oc mcp install opencode --undo` removes it.
// It registers the team's MCP server, and asks `squad-oc hook` about each of the coordinator's tool
// calls. It loads in OpenCode 1 and 2. On a machine without squad-oc it does nothing.

import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const SERVER = { type: "local", command: ["squad-oc", "mcp", "serve"] };
const TOOL_PREFIX = "squad_";
/** After this long no provider still caches the prompt, so newer state costs nothing. */
const IDLE_MS = 3_600_000;

interface Agents {
  coordinator: string;
  workers: string[];
}

interface Answer {
  agents?: Agents;
  state?: string;
  advice?: string;
  block?: string;
}

interface Call {
  session: string;
  id: string;
  tool: string;
  args: unknown;
}

interface Conversation {
  usedAt: number;
  state?: Promise<Answer>;
  /** The calls that have not ended, by id. The calls that a script makes have the script's id. */
  calls: Map<string, { tool: string; advice?: string }>;
}

/** One project's line to `squad-oc hook`. A server that has many projects open has one for each. */
class Hook {
  private readonly conversations = new Map<string, Conversation>();
  private readonly directory: string;
  private readonly major: number;

  constructor(directory: string, major: number) {
    this.directory = directory;
    this.major = major;
  }

  async agents(): Promise<Agents | undefined> {
    return (await this.ask({ event: "load" })).agents;
  }

  async prompt(session: string): Promise<void> {
    for (const [other, { usedAt }] of this.conversations) {
      if (Date.now() - usedAt > IDLE_MS) this.conversations.delete(other);
    }
    this.conversation(session).calls.clear();
    await this.ask({ event: "prompt", session });
  }

  /** Asked for once, so that the provider's cache of the prompt holds. */
  async state(session: string): Promise<string | undefined> {
    const conversation = this.conversation(session);
    conversation.state ??= this.ask({ event: "start", session });
    return (await conversation.state).state;
  }

  compacted(session: string): void {
    delete this.conversations.get(session)?.state;
  }

  /** Throws if the call is blocked. */
  async before({ session, id, tool, args }: Call): Promise<void> {
    const { block, advice } = await this.ask({ event: "before", session, tool, args });
    if (block) throw new Error(block);
    const { calls } = this.conversation(session);
    const outermost = calls.get(id) ?? { tool };
    calls.set(id, { tool: outermost.tool, advice: outermost.advice ?? advice });
  }

  /** Gives the advice to add to the call's result. */
  async after({ session, id, tool, args }: Call, succeeded: boolean): Promise<string | undefined> {
    if (succeeded) await this.ask({ event: "after", session, tool, args });
    const { calls } = this.conversation(session);
    const outermost = calls.get(id);
    if (outermost?.tool !== tool) return undefined;
    calls.delete(id);
    return outermost.advice;
  }

  private conversation(session: string): Conversation {
    const conversation = this.conversations.get(session) ?? { usedAt: 0, calls: new Map() };
    conversation.usedAt = Date.now();
    this.conversations.set(session, conversation);
    return conversation;
  }

  /** A hook that is missing, fails or stalls has nothing to say. */
  private ask(question: object): Promise<Answer> {
    const options = { cwd: this.directory, timeout: 10_000, windowsHide: true };
    const asked = new Promise<string>((resolve, reject) => {
      const hook = execFile("squad-oc", ["hook", "opencode"], options, (error, out) =>
        error ? reject(error) : resolve(out),
      );
      hook.stdin?.on("error", reject).end(JSON.stringify({ ...question, major: this.major }));
    });
    return asked.then((out) => JSON.parse(out) as Answer).catch(() => ({}));
  }
}

/** A worker is kept from the server's tools. */
function isWorker(agents: Agents, name: string, mode?: string): boolean {
  return mode === "subagent" || agents.workers.includes(name);
}

// OpenCode 1

/** For `wait` and `plan`. Version 2 allows a tool twelve hours by itself. */
const TOOL_TIMEOUT_MS = 900_000;

interface Config1 {
  mcp?: Record<string, object>;
  agent?: Record<string, { mode?: string; permission?: object }>;
}

interface Call1 {
  sessionID: string;
  callID: string;
  tool: string;
  args?: unknown;
}

async function forVersion1({ directory }: { directory: string }): Promise<object> {
  const hook = new Hook(directory, 1);
  const agents = await hook.agents();
  if (!agents) return {};
  /** The sessions in which the coordinator was spoken to last. Only a message names its agent. */
  const coordinated = new Set<string>();

  return {
    config: async (config: Config1) => {
      config.mcp = { ...config.mcp, squad: { ...SERVER, timeout: TOOL_TIMEOUT_MS, ...config.mcp?.squad } };
      config.agent = { ...config.agent, general: { mode: "subagent", ...config.agent?.general } };
      for (const [name, agent] of Object.entries(config.agent)) {
        if (!isWorker(agents, name, agent.mode)) continue;
        agent.permission = { ...agent.permission, [`${TOOL_PREFIX}*`]: "deny" };
      }
    },

    "chat.message": async ({ sessionID }: Call1, { message }: { message: { agent: string } }) => {
      if (message.agent !== agents.coordinator) return void coordinated.delete(sessionID);
      coordinated.add(sessionID);
      await hook.prompt(sessionID);
    },

    "experimental.chat.system.transform": async ({ sessionID }: Call1, out: { system: string[] }) => {
      const state = coordinated.has(sessionID) && (await hook.state(sessionID));
      if (state) out.system.push(`${out.system.pop() ?? ""}\n\n${state}`);
    },

    event: async ({ event }: { event: { type: string; properties: { sessionID: string } } }) => {
      if (event.type === "session.compacted") hook.compacted(event.properties.sessionID);
    },

    "tool.execute.before": async ({ sessionID: session, callID: id, tool }: Call1, { args }: { args: unknown }) => {
      if (coordinated.has(session)) await hook.before({ session, id, tool, args });
    },

    "tool.execute.after": async (
      { sessionID: session, callID: id, tool, args }: Call1,
      result?: { output: string; metadata?: { exit?: number } },
    ) => {
      if (!coordinated.has(session) || !result) return;
      const advice = await hook.after({ session, id, tool, args }, !result.metadata?.exit);
      if (advice) result.output += `\n\n${advice}`;
    },
  };
}

// OpenCode 2

const CONNECT_MS = 10_000;

interface Text2 {
  type: "text";
  text: string;
}

interface Server2 {
  type: string;
  codemode?: boolean;
}

interface Request2 {
  sessionID: string;
  agent: string;
  system: Text2[];
  tools: Record<string, unknown>;
}

interface Call2 {
  sessionID: string;
  agent: string;
  id: string;
  tool: string;
  input: unknown;
  /** Only after a call that did not fail. */
  result?: { content?: string | object[]; metadata?: { exit?: number } };
}

type Hooks2<Events> = <Name extends keyof Events>(
  name: Name,
  handle: (event: Events[Name]) => Promise<void>,
) => Promise<unknown>;

interface Context2 {
  location: { directory: string };
  agent: { get(which: { agentID: string }): Promise<{ data?: { mode?: string } }> };
  mcp: {
    list(): Promise<{ data: { name: string; status: { status: string } }[] }>;
    transform(
      edit: (servers: { get(name: string): Server2 | undefined; set(name: string, server: Server2): void }) => void,
    ): Promise<unknown>;
  };
  session: {
    hook: Hooks2<{ prompt: { sessionID: string }; context: Request2; generate: Request2; compaction: Request2 }>;
  };
  tool: {
    list(): Promise<{ id: string }[]>;
    hook: Hooks2<{ "execute.before": Call2; "execute.after": Call2 }>;
  };
}

/** OpenCode 2 does not wait for servers, so a folder's first prompt would go without our tools. */
async function waitForTools(opencode: Context2): Promise<void> {
  const deadline = Date.now() + CONNECT_MS;
  while (Date.now() < deadline) {
    const [servers, tools] = await Promise.all([opencode.mcp.list(), opencode.tool.list()]);
    const status = servers.data.find(({ name }) => name === "squad")?.status.status ?? "pending";
    const mayCome = status === "pending" || status === "connected";
    if (!mayCome || tools.some(({ id }) => id.startsWith(TOOL_PREFIX))) return;
    await sleep(25);
  }
}

async function forVersion2(opencode: Context2): Promise<void> {
  const hook = new Hook(opencode.location.directory, 2);
  const atStart = await hook.agents();
  if (!atStart) return;
  let agents = atStart;
  /** The sessions with a prompt that no agent has seen yet. A prompt does not name its agent. */
  const prompted = new Set<string>();
  let connecting: Promise<void> | undefined;

  const isKeptOut = async (agentID: string): Promise<boolean> => {
    const found = await opencode.agent.get({ agentID }).catch(() => undefined);
    return isWorker(agents, agentID, found?.data?.mode);
  };
  const callOf = ({ sessionID, id, tool, input }: Call2): Call => ({ session: sessionID, id, tool, args: input });
  const prepare = async ({ sessionID, agent, system, tools }: Request2): Promise<void> => {
    if (agent === agents.coordinator) {
      const text = await hook.state(sessionID);
      if (text) system.push({ type: "text", text });
    } else if (await isKeptOut(agent)) {
      for (const name of Object.keys(tools)) if (name.startsWith(TOOL_PREFIX)) delete tools[name];
    }
  };

  await opencode.mcp.transform((servers) => {
    const server: Server2 = servers.get("squad") ?? SERVER;
    // In code mode the tools would hide behind `execute`.
    servers.set("squad", { ...server, codemode: server.codemode ?? false });
  });

  await opencode.session.hook("prompt", async ({ sessionID }) => {
    prompted.add(sessionID);
    connecting ??= waitForTools(opencode).catch(() => undefined);
    await connecting;
  });
  await opencode.session.hook("context", async (request) => {
    if (prompted.delete(request.sessionID)) {
      if (request.agent === agents.coordinator) await hook.prompt(request.sessionID);
      // The service outlives changes to the roster.
      else agents = (await hook.agents()) ?? agents;
    }
    await prepare(request);
  });
  // These two repeat the conversation, and are read from the cache only if they begin as it does.
  await opencode.session.hook("generate", prepare);
  await opencode.session.hook("compaction", async (request) => {
    await prepare(request);
    hook.compacted(request.sessionID);
  });

  await opencode.tool.hook("execute.before", async (call) => {
    if (call.agent === agents.coordinator) return hook.before(callOf(call));
    // A script can reach a tool that is not offered.
    if (call.tool.startsWith(TOOL_PREFIX) && (await isKeptOut(call.agent))) {
      throw new Error("Members and subagents cannot use the squad's tools. Say in your answer what is needed.");
    }
  });
  await opencode.tool.hook("execute.after", async (call) => {
    if (call.agent !== agents.coordinator) return;
    const { result } = call;
    const text = await hook.after(callOf(call), result !== undefined && !result.metadata?.exit);
    if (!text || !result) return;
    const { content = [] } = result;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    call.result = { ...result, content: [...parts, { type: "text", text }] };
  });
}

export default { id: "squad-oc", server: forVersion1, setup: forVersion2 };
