//! A person's conversation with either version of OpenCode, over HTTP.

use serde_json::{Value, json};

use super::{OpenCode, Version, World, wait_until};

/// The project's items of one `kind`, such as `agent`, `skill` or `command`.
pub fn listed(world: &World, server: &OpenCode, kind: &str) -> Vec<Value> {
    let list = match world.opencode {
        Version::V1 => server.get(&format!("/{kind}"), &world.project),
        Version::V2 => {
            wait_for_plugins(world, server);
            server.get(&format!("/api/{kind}"), &world.project)["data"].take()
        }
    };
    serde_json::from_value(list).unwrap()
}

/// Version 2 loads a project's files after its first answer about them.
fn wait_for_plugins(world: &World, server: &OpenCode) {
    wait_until("the plugins are loaded", || {
        server.get("/api/plugin", &world.project)["data"] != json!([])
    });
}

/// Calls of the tools that the versions name differently, for a turn's `tools`.
impl Version {
    pub fn shell(self, command: &str) -> Value {
        match self {
            Self::V1 => json!({"name": "bash", "args": {"command": command, "description": "Run"}}),
            Self::V2 => json!({"name": "shell", "args": {"command": command}}),
        }
    }

    pub fn on_file(self, tool: &str, path: &str, mut args: Value) -> Value {
        let key = match self {
            Self::V1 => "filePath",
            Self::V2 => "path",
        };
        args[key] = path.into();
        json!({"name": tool, "args": args})
    }

    pub fn subagent(self, agent: &str, prompt: &str) -> Value {
        let (tool, key) = match self {
            Self::V1 => ("task", "subagent_type"),
            Self::V2 => ("subagent", "agent"),
        };
        json!({"name": tool, "args": {key: agent, "description": "Help", "prompt": prompt}})
    }
}

pub struct Chat<'a> {
    world: &'a World,
    server: &'a OpenCode,
    id: String,
}

impl<'a> Chat<'a> {
    pub fn open(world: &'a World, server: &'a OpenCode) -> Self {
        let session = match world.opencode {
            Version::V1 => server.post("/session", &world.project, json!({"title": "test"})),
            Version::V2 => {
                let body = json!({"title": "test", "location": {"directory": world.project}});
                server.post("/api/session", &world.project, body)["data"].take()
            }
        };
        let id = session["id"].as_str().unwrap().into();
        Self { world, server, id }
    }

    /// Returns when the agent has answered.
    pub fn say(&self, agent: &str, text: &str) {
        match self.world.opencode {
            Version::V1 => {
                let answer = self.post("message", message(agent, text));
                assert_eq!(answer["info"]["finish"], "stop", "{answer}");
            }
            Version::V2 => {
                self.begin(agent, text);
                self.wait();
            }
        }
    }

    /// Returns the permission that the agent's turn stops to ask for, and ends the turn.
    pub fn say_until_asked(&self, agent: &str, text: &str) -> Value {
        self.begin(agent, text);
        let mut asked = None;
        wait_until("OpenCode asks for a permission", || {
            let pending = match self.world.opencode {
                Version::V1 => self.server.get("/permission", &self.world.project),
                Version::V2 => self.get("permission")["data"].take(),
            };
            let mut pending = pending.as_array().unwrap().iter();
            asked = pending.find(|it| it["sessionID"] == self.id).cloned();
            asked.is_some()
        });
        match self.world.opencode {
            Version::V1 => self.post("abort", json!({})),
            Version::V2 => self.post("interrupt", json!({})),
        };
        asked.unwrap()
    }

    pub fn command(&self, name: &str, arguments: &str) {
        let body = match self.world.opencode {
            Version::V1 => json!({"command": name, "arguments": arguments}),
            Version::V2 => json!({"name": name, "text": arguments}),
        };
        self.post("command", body);
        self.wait();
    }

    pub fn compact(&self) {
        match self.world.opencode {
            Version::V1 => self.post(
                "summarize",
                json!({"providerID": "mock", "modelID": "fast"}),
            ),
            Version::V2 => self.post("compact", json!({})),
        };
        self.wait();
    }

    fn begin(&self, agent: &str, text: &str) {
        match self.world.opencode {
            Version::V1 => self.post("prompt_async", message(agent, text)),
            Version::V2 => {
                self.post("agent", json!({ "agent": agent }));
                self.post("prompt", json!({ "text": text }))
            }
        };
    }

    /// Version 1's requests wait by themselves.
    fn wait(&self) {
        if self.world.opencode == Version::V2 {
            let route = format!("/api/experimental/session/{}/wait", self.id);
            self.server.post(&route, &self.world.project, json!({}));
            let newest = self.get("message?order=desc")["data"].take();
            assert_eq!(newest[0]["outcome"], "succeeded", "{newest:#}");
        }
    }

    fn get(&self, route: &str) -> Value {
        self.server.get(&self.route(route), &self.world.project)
    }

    fn post(&self, route: &str, body: Value) -> Value {
        self.server
            .post(&self.route(route), &self.world.project, body)
    }

    fn route(&self, end: &str) -> String {
        match self.world.opencode {
            Version::V1 => format!("/session/{}/{end}", self.id),
            Version::V2 => format!("/api/session/{}/{end}", self.id),
        }
    }
}

fn message(agent: &str, text: &str) -> Value {
    json!({"agent": agent, "parts": [{"type": "text", "text": text}]})
}
