// Written by squad-oc; `squad-oc mcp install opencode --undo` removes it.
// It registers the team's MCP server, and asks `squad-oc hook` about each of the coordinator's tool
// calls. On a machine without squad-oc it does nothing.

import { execFile } from "node:child_process";

const SERVER = { type: "local", command: ["squad-oc", "mcp", "serve"], timeout: 900_000 };

interface Answer {
  agents?: { coordinator: string; workers: string[] };
  state?: string;
  advice?: string;
  block?: string;
}

interface Config {
  mcp?: Record<string, object>;
  agent?: Record<string, { mode?: string; permission?: object }>;
}

interface Call {
  sessionID: string;
  callID: string;
  tool: string;
  args?: unknown;
}

interface Conversation {
  state?: Promise<Answer>;
  advice: Map<string, string>;
}

/** A hook that is missing, fails or stalls has nothing to say. */
function ask(cwd: string, question: object): Promise<Answer> {
  const asked = new Promise<string>((resolve, reject) => {
    const hook = execFile("squad-oc", ["hook", "opencode"], { cwd, timeout: 10_000 }, (error, out) =>
      error ? reject(error) : resolve(out),
    );
    hook.stdin?.on("error", reject).end(JSON.stringify(question));
  });
  return asked.then((out) => JSON.parse(out) as Answer).catch(() => ({}));
}

export const SquadOc = async ({ directory }: { directory: string }) => {
  const { agents } = await ask(directory, { event: "load" });
  if (!agents) return {};
  /** Only those in which the coordinator was spoken to last. */
  const conversations = new Map<string, Conversation>();

  return {
    config: async (config: Config) => {
      config.mcp = { ...config.mcp, squad: { ...SERVER, ...config.mcp?.squad } };
      config.agent = { ...config.agent, general: { mode: "subagent", ...config.agent?.general } };
      for (const [name, agent] of Object.entries(config.agent)) {
        if (agent.mode !== "subagent" && !agents.workers.includes(name)) continue;
        agent.permission = { ...agent.permission, "squad_*": "deny" };
      }
    },

    "chat.message": async ({ sessionID }: Call, { message }: { message: { agent: string } }) => {
      if (message.agent !== agents.coordinator) return void conversations.delete(sessionID);
      conversations.set(sessionID, { ...conversations.get(sessionID), advice: new Map() });
      await ask(directory, { event: "prompt", session: sessionID });
    },

    // Asked for once, so that the provider's cache of the prompt holds.
    "experimental.chat.system.transform": async ({ sessionID }: Call, out: { system: string[] }) => {
      const conversation = conversations.get(sessionID);
      if (!conversation) return;
      conversation.state ??= ask(directory, { event: "start", session: sessionID });
      const { state } = await conversation.state;
      if (state) out.system.push(`${out.system.pop() ?? ""}\n\n${state}`);
    },

    event: async ({ event }: { event: { type: string; properties: { sessionID: string } } }) => {
      if (event.type === "session.compacted") delete conversations.get(event.properties.sessionID)?.state;
    },

    "tool.execute.before": async ({ sessionID, callID, tool }: Call, { args }: { args: unknown }) => {
      const conversation = conversations.get(sessionID);
      if (!conversation) return;
      const { block, advice } = await ask(directory, { event: "before", session: sessionID, tool, args });
      if (block) throw new Error(block);
      if (advice) conversation.advice.set(callID, advice);
    },

    "tool.execute.after": async (
      { sessionID, callID, tool, args }: Call,
      result?: { output: string; metadata?: { exit?: number } },
    ) => {
      const conversation = conversations.get(sessionID);
      if (!conversation || !result) return;
      const advice = conversation.advice.get(callID);
      if (advice) result.output += `\n\n${advice}`;
      if (!result.metadata?.exit) await ask(directory, { event: "after", session: sessionID, tool, args });
    },
  };
};
