// An OpenCode plugin for the task server. The file tools run in the server, outside the sandbox, so
// this keeps them inside the checkout. It also sends the shell into the sandbox and turns MCP off.

import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** Written by guard.rs before each turn. */
interface Order {
  enclosure: { root: string };
  shellVariables: Record<string, string>;
  /** The MCP servers that the task has asked for. */
  servers: string[];
}

interface Call {
  tool: string;
  sessionID: string;
  callID: string;
}

interface Arguments {
  filePath?: string;
  path?: string;
  workdir?: string;
  patchText?: string;
}

interface Result {
  output: string;
  metadata?: { outputPath?: string; dir?: string; loaded?: string[] };
}

interface Config {
  shell?: string;
  mcp?: Record<string, { enabled?: boolean }>;
  agent?: Record<string, { description?: string }>;
}

interface ServerEvent {
  type: string;
  properties?: { part?: { callID?: string; state?: { status: string } } };
}

interface Options {
  /** Holds an order for each conversation. */
  orders: string;
  /** Enters the sandbox; null if there is none. */
  shell: string | null;
  /** The agent whose description shows that this plugin is loaded, and that description. */
  witness: string;
  proof: string;
}

const PATCH_HEADER = /^\s*\*\*\* (?:Add File|Delete File|Update File|Move to):(.*)$/s;

function pathsOf(tool: string, args: Arguments): { paths: string[]; writes: boolean } {
  switch (tool) {
    case "read":
      return { paths: [args.filePath ?? "."], writes: false };
    case "glob":
    case "grep":
      return { paths: [args.path ?? "."], writes: false };
    case "bash":
      return { paths: [args.workdir ?? "."], writes: true };
    case "edit":
    case "write":
      return { paths: [args.filePath ?? "."], writes: true };
    case "apply_patch": {
      const headers = (args.patchText ?? "").split("\n").map((line) => PATCH_HEADER.exec(line));
      return { paths: headers.flatMap((header) => header?.[1]?.trim() ?? []), writes: true };
    }
    case "skill":
    case "invalid":
      return { paths: [], writes: false };
    default:
      throw new Error(`The tool ${tool} is not available in a task.`);
  }
}

/** Where `path` leads, though its last parts may not exist yet. Throws for a link to nothing. */
function destination(path: string): string {
  const exists = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  return exists ? realpathSync(path) : join(destination(dirname(path)), basename(path));
}

function isWithin(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps.split(sep)[0] !== ".." && !isAbsolute(steps);
}

/** Keeps commands and file tools apart, so that no command can swap a link after its check. */
class Turns {
  private readonly running = new Map<string, boolean>();
  private waiting: (() => void)[] = [];

  async take(call: string, isCommand: boolean): Promise<void> {
    while ([...this.running.values()].includes(!isCommand)) {
      await new Promise<void>((wake) => this.waiting.push(wake));
    }
    this.running.set(call, isCommand);
  }

  /** Ends one call's turn, or every call's. */
  end(call?: string): void {
    if (call === undefined) this.running.clear();
    else this.running.delete(call);
    for (const wake of this.waiting.splice(0)) wake();
  }
}

export const Guard = async ({ directory }: { directory: string }, options: Options) => {
  const turns = new Turns();
  /** Outside the checkout, but handed to the agent: a loaded skill, or output that was cut short. */
  const readable = new Set<string>();

  function orderFor(session = ""): { file: string; order: Order } {
    const file = join(options.orders, `${session}.json`);
    return { file, order: JSON.parse(readFileSync(file, "utf8")) as Order };
  }

  function check(path: string, writes: boolean, root: string): void {
    // After a link, `..` means one thing to the system and another to a path library.
    if (path.split(/[\\/]/).includes("..")) throw new Error(`Write ${path} without "..".`);
    const real = destination(resolve(directory, path));
    if (!(writes ? [root] : [root, ...readable]).some((folder) => isWithin(folder, real))) {
      throw new Error(`${path} is outside the checkout, ${root}.`);
    }
    if (writes && relative(root, real).toLowerCase().split(sep).includes(".git")) {
      throw new Error(`${path} belongs to git, and is not yours to change.`);
    }
    const found = lstatSync(real, { throwIfNoEntry: false });
    if (found && !found.isFile() && !found.isDirectory()) throw new Error(`${path} is not a file.`);
  }

  return {
    config: async (config: Config): Promise<void> => {
      for (const server of Object.values(config.mcp ?? {})) server.enabled = false;
      if (options.shell) config.shell = options.shell;
      const witness = config.agent?.[options.witness];
      if (witness) witness.description = options.proof;
    },

    "shell.env": async (call: Partial<Call>, { env }: { env: Record<string, string> }) => {
      const { file, order } = orderFor(call.sessionID);
      Object.assign(env, order.shellVariables, { SQUAD_OC_ORDER: file });
    },

    "tool.execute.before": async (call: Call, { args }: { args: Arguments }): Promise<void> => {
      await turns.take(call.callID, call.tool === "bash");
      // OpenCode falls back to the user's own shell if this one is gone.
      if (options.shell && !existsSync(options.shell)) throw new Error("The sandbox is missing.");
      const { enclosure, servers } = orderFor(call.sessionID).order;
      // A server named `apply` must not exempt the built-in tool of that prefix.
      const isMcp = call.tool !== "apply_patch" && servers.some((it) => call.tool.startsWith(`${it}_`));
      if (isMcp) return;
      const { paths, writes } = pathsOf(call.tool, args);
      for (const path of paths) check(path, writes, enclosure.root);
    },

    "tool.execute.after": async (call: Call, result: Result): Promise<void> => {
      const { outputPath, dir, loaded = [] } = result.metadata ?? {};
      if (outputPath) readable.add(destination(outputPath));
      if (dir && call.tool === "skill") readable.add(destination(dir));
      // A read also brings in each AGENTS.md above the file, wherever a link of that name leads.
      const { root } = orderFor(call.sessionID).order.enclosure;
      if (loaded.some((path) => !isWithin(root, destination(path)))) {
        result.output = result.output.split("\n\n<system-reminder>\n")[0] ?? "";
      }
      turns.end(call.callID);
    },

    // A tool that fails never gets to the hook above.
    event: async ({ event }: { event: ServerEvent }): Promise<void> => {
      const part = event.properties?.part;
      if (event.type === "session.idle") turns.end();
      else if (part?.callID && part.state?.status === "error") turns.end(part.callID);
    },
  };
};
