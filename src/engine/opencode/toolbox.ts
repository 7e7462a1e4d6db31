// The plugin that works tasks on OpenCode 1 and 2. It forwards each tool call to squad-oc's toolbox,
// replaces the system prompt with the step's own, and turns the user's MCP servers off.

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";

/** Every agent's prompt in the private project, which shows where the step's instructions go. */
const PLACEHOLDER = "The instructions of squad-oc go here.";
/** Version 2 knows our tools by this prefix, so that no rule need allow its own of the same name. */
const PREFIX = "checkout_";
/** Version 1 hides `edit` and `write` from some models, which get the same tools with this ending. */
const SUFFIX = "_file";
/** Marks an MCP server that squad-oc has added to version 2 for a task. Under its own name, the user's would replace it. */
const ASKED_FOR = "squad-oc.";
/** What version 2 adds to every system prompt, about a folder and tools that a task does not have. */
const NEEDLESS = /^(# Your Model|When you create a worktree)/;

/** Written by private_project.rs for each turn. */
interface TurnFile {
  toolbox: { port: number; secret: string };
  instructions: string;
  /** How the conversation's first message starts, until a summary replaces it. */
  opening: string;
  reminder: string;
  /** The MCP servers that the task has asked for. */
  servers: string[];
}

interface Definition {
  name: string;
  description: string;
  inputSchema: object;
}

interface Answer {
  text: string;
  image: { mime: string; base64: string } | null;
  exit: number | null;
  isError: boolean;
}

interface TextPart {
  type: string;
  text?: string;
}

class Toolbox {
  readonly definitions: Definition[];
  /** The latest call of each conversation. Calls keep the order in which the model made them. */
  private readonly latest = new Map<string, Promise<unknown>>();

  constructor(private readonly folder: string) {
    this.definitions = JSON.parse(readFileSync(join(folder, "tools.json"), "utf8")) as Definition[];
  }

  turnFile(session: string): TurnFile {
    try {
      return JSON.parse(readFileSync(join(this.folder, "turns", `${session}.json`), "utf8")) as TurnFile;
    } catch {
      throw new Error("This conversation belongs to a task of squad-oc, and its step has ended.");
    }
  }

  /** Fails once squad-oc has gone, so that no model is called for a task that was killed. */
  async liveTurnFile(session: string): Promise<TurnFile> {
    await this.ask(session, { want: "ping" });
    return this.turnFile(session);
  }

  async call(session: string, name: string, input: unknown, signal: AbortSignal): Promise<Answer> {
    const earlier = this.latest.get(session) ?? Promise.resolve();
    const asked = earlier.then(() => this.ask(session, { want: "call", name, arguments: input }, signal));
    const settled: Promise<unknown> = asked.catch(() => {}).then(() => this.latest.get(session) === settled && this.latest.delete(session));
    this.latest.set(session, settled);
    return asked;
  }

  /** Whatever the rules let through, a task has only our tools and the servers that it asked for. */
  allows(session: string, tool: string): boolean {
    const isAskedFor = () => tool !== "apply_patch" && this.turnFile(session).servers.some((it) => tool.startsWith(`${it}_`));
    return this.definitions.some(({ name }) => tool === name || tool === name + SUFFIX) || isAskedFor();
  }

  private ask(session: string, request: object, signal?: AbortSignal): Promise<Answer> {
    const { port, secret } = this.turnFile(session).toolbox;
    const reply = new Promise<string>((resolve, reject) => {
      const socket = connect(port, "127.0.0.1");
      const chunks: Buffer[] = [];
      const hangUp = () => socket.destroy();
      signal?.addEventListener("abort", hangUp);
      socket.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
      socket.on("close", () => {
        signal?.removeEventListener("abort", hangUp);
        resolve(Buffer.concat(chunks).toString());
      });
      socket.write(`${JSON.stringify({ secret, ...request })}\n`);
    });
    return reply.then((text) => JSON.parse(text) as Answer).catch(() => Promise.reject(new Error("This step has ended.")));
  }
}

/** The first message's parts, with the task added if a summary has taken its place. */
function withReminder<Part extends TextPart>(parts: Part[], turn: TurnFile): (Part | TextPart)[] {
  const isOpening = parts.some((part) => part.text?.startsWith(turn.opening));
  return isOpening ? parts : [...parts, { type: "text", text: turn.reminder }];
}

function dataUrl(image: NonNullable<Answer["image"]>): string {
  return `data:${image.mime};base64,${image.base64}`;
}

interface Config1 {
  mcp?: Record<string, { enabled?: boolean }>;
  agent?: Record<string, { description?: string }>;
}

interface Message1 {
  info: { sessionID: string };
  parts: TextPart[];
}

async function version1({ directory }: { directory: string }) {
  const toolbox = new Toolbox(directory);
  const named = toolbox.definitions.flatMap((tool) =>
    (["edit", "write"].includes(tool.name) ? ["", SUFFIX] : [""]).map((ending) => [tool.name + ending, tool] as const),
  );
  const forward = ({ name, description }: Definition) => ({
    description,
    args: {},
    async execute(input: unknown, call: { sessionID: string; abort: AbortSignal }) {
      const { text, image, exit, isError } = await toolbox.call(call.sessionID, name, input, call.abort);
      if (isError) throw new Error(text);
      const attachments = image ? [{ type: "file", mime: image.mime, url: dataUrl(image) }] : [];
      return { output: text, metadata: { exit }, attachments };
    },
  });

  return {
    tool: Object.fromEntries(named.map(([id, tool]) => [id, forward(tool)])),

    // `args` can say which arguments are optional only through a package that we do not load.
    "tool.definition": async ({ toolID }: { toolID: string }, offered: { jsonSchema?: object }) => {
      offered.jsonSchema = new Map(named).get(toolID)?.inputSchema ?? offered.jsonSchema;
    },

    config: async (config: Config1) => {
      for (const server of Object.values(config.mcp ?? {})) server.enabled = false;
      // Version 1 has no list of the plugins that loaded, so this is how squad-oc knows.
      const witness = config.agent?.["squad-oc.assistant"];
      if (witness) witness.description = "Has the toolbox of squad-oc";
    },

    "experimental.chat.system.transform": async ({ sessionID }: { sessionID: string }, { system }: { system: string[] }) => {
      const index = system.findIndex((text) => text.includes(PLACEHOLDER));
      if (index >= 0) system[index] = (await toolbox.liveTurnFile(sessionID)).instructions;
    },

    "experimental.chat.messages.transform": async (_: object, { messages: [first] }: { messages: Message1[] }) => {
      if (first) first.parts = withReminder(first.parts, toolbox.turnFile(first.info.sessionID));
    },

    "tool.execute.before": async (call: { tool: string; sessionID: string }) => {
      // A model that gets its arguments wrong is sent to `invalid`, which only tells it so.
      if (call.tool === "invalid" || toolbox.allows(call.sessionID, call.tool)) return;
      throw new Error(`The tool ${call.tool} is not available in a task.`);
    },
  };
}

interface Request2 {
  sessionID: string;
  system: { text: string; metadata?: { experimental?: { instructions?: unknown } } }[];
  messages: { content: TextPart[] }[];
  tools: Record<string, { input: object }>;
}

interface Servers2 {
  list(): [string, unknown][];
  set(name: string, server: unknown): void;
  remove(name: string): void;
}

interface Context2 {
  location: { directory: string };
  mcp: { transform(edit: (servers: Servers2) => void): Promise<unknown> };
  tool: { transform(edit: (tools: { add(tool: object): void; remove(id: string): void }) => void): Promise<unknown> };
  session: { hook(name: string, hook: (request: Request2) => Promise<void>): Promise<unknown> };
}

async function version2(context: Context2): Promise<void> {
  const toolbox = new Toolbox(context.location.directory);
  await context.mcp.transform((servers) => {
    const all = servers.list();
    for (const [name] of all) servers.remove(name);
    for (const [name, server] of all) {
      if (name.startsWith(ASKED_FOR)) servers.set(name.slice(ASKED_FOR.length), server);
    }
  });
  await context.tool.transform((tools) => {
    // While its own tools exist, OpenCode "repairs" a call of ours to fit them, even a call of `bash`.
    tools.remove("shell");
    for (const { name, description } of toolbox.definitions) {
      tools.remove(name);
      tools.add({
        name: PREFIX + name,
        description,
        // The toolbox checks the arguments, and forgives more than OpenCode would.
        input: { type: "object", additionalProperties: true },
        options: { codemode: false },
        async execute(input: unknown, call: { sessionID: string; signal: AbortSignal }) {
          const { text, image, exit, isError } = await toolbox.call(call.sessionID, name, input, call.signal);
          // A thrown error would reach the model as JSON, with the lines that it is to copy escaped.
          if (isError) return { content: [{ type: "text", text: `Error: ${text}` }], metadata: { exit: 1 } };
          const files = image ? [{ type: "file", mime: image.mime, uri: dataUrl(image) }] : [];
          return { content: [{ type: "text", text }, ...files], metadata: { exit } };
        },
      });
    }
  });

  async function prepare(request: Request2): Promise<void> {
    const turn = await toolbox.liveTurnFile(request.sessionID);
    const kept = request.system.filter((part) => !part.metadata?.experimental?.instructions && !NEEDLESS.test(part.text));
    request.system = kept.map((part) => (part.text.includes(PLACEHOLDER) ? { ...part, text: turn.instructions } : part));
    const [first] = request.messages;
    if (first) request.messages[0] = { ...first, content: withReminder(first.content, turn) };
    const offered = request.tools;
    request.tools = {};
    for (const { name, inputSchema } of toolbox.definitions) {
      const tool = offered[PREFIX + name];
      if (tool) request.tools[name] = Object.assign(tool, { input: inputSchema });
    }
    for (const [name, tool] of Object.entries(offered)) {
      if (toolbox.allows(request.sessionID, name)) request.tools[name] ??= tool;
    }
  }
  // A summary is asked for with the same request, so that the provider's cache serves it too.
  for (const kind of ["context", "compaction"]) await context.session.hook(kind, prepare);
}

export default { id: "squad-oc.toolbox", server: version1, setup: version2 };
