//! OpenCode's real database, filled with more conversations than a test could wait to have.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Outcome, Version, World};

pub const HOUR: i64 = 60 * 60 * 1000;
const TEXT: &str = "The totals were rounded before the tax was added, and are now rounded after.";
const AGENTS: [&str; 4] = ["squad", "backend", "frontend", "tester"];
const MODELS: [&str; 3] = ["fast", "balanced", "strong"];

pub struct History {
    pub connection: Connection,
    pub path: PathBuf,
    project: PathBuf,
    version: Version,
}

/// A model's message, with its keys in version 1's order. `scale` multiplies its counts and cost.
pub fn answer(agent: &str, model: &str, scale: u64) -> Value {
    json!({
        "parentID": "msg_000000000000000000000000",
        "role": "assistant",
        "mode": agent,
        "agent": agent,
        "path": {"cwd": "/home/user/work/project", "root": "/home/user/work/project"},
        "cost": if model == "unpriced" { 0.0 } else { scale as f64 / 64.0 },
        "tokens": {
            "total": 1111 * scale, "input": 100 * scale, "output": 10 * scale, "reasoning": scale,
            "cache": {"write": 0, "read": 1000 * scale},
        },
        "modelID": model,
        "providerID": "mock",
        "finish": "stop",
    })
}

impl History {
    /// Has the world's OpenCode make the database. Call [`World::start_model`] first.
    pub fn of(world: &World) -> Self {
        let path = world.home.join(".local/share/opencode/opencode.db");
        if world.opencode == Version::V1 {
            let said = world.command("opencode").args(["db", "path"]).output();
            Outcome::from(said.unwrap()).ok();
        } else {
            world.start_opencode().get("/api/session", &world.project);
        }
        let connection = Connection::open(&path).unwrap();
        let sql = "INSERT INTO project (id, worktree, time_created, time_updated, sandboxes) VALUES ('p', ?, 0, 0, '[]')";
        connection.execute(sql, [world.project.to_str()]).unwrap();
        connection
            .execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON")
            .unwrap();
        Self {
            connection,
            path,
            project: world.project.clone(),
            version: world.opencode,
        }
    }

    fn run(&self, sql: &str, values: impl rusqlite::Params) {
        self.connection
            .prepare_cached(sql)
            .unwrap()
            .execute(values)
            .unwrap();
    }

    pub fn session(&self, id: &str, title: &str, created: i64) {
        self.session_in(&self.project, id, title, None, created);
    }

    pub fn session_in(
        &self,
        folder: &Path,
        id: &str,
        title: &str,
        parent: Option<&str>,
        created: i64,
    ) {
        let (table, release) = match self.version {
            Version::V1 => ("session", "1.19.5"),
            Version::V2 => ("session_v2", "2.2.5"),
        };
        let sql = &format!(
            "INSERT INTO {table} (id, project_id, parent_id, slug, directory, title, version, time_created, time_updated)
             VALUES (?1, 'p', ?2, ?1, ?3, ?4, '{release}', ?5, ?5)"
        );
        self.run(sql, params![id, parent, folder.to_str(), title, created]);
        self.run(
            "INSERT INTO event_sequence (aggregate_id, seq) VALUES (?, 0)",
            [id],
        );
    }

    /// Adds a message, given in version 1's form, and moves the session on as OpenCode does.
    pub fn message(&self, session: &str, at: i64, data: Value) {
        let id = format!("msg_{at:012x}{session}");
        let sql = "UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = ?";
        self.run(sql, [session]);
        match self.version {
            Version::V1 => self.message_of_version_1(&id, session, at, data),
            Version::V2 => self.message_of_version_2(&id, session, at, &data),
        }
    }

    /// With one part of text.
    fn message_of_version_1(&self, id: &str, session: &str, at: i64, mut data: Value) {
        data["time"] = json!({"created": at, "completed": at + 900});
        let row = params![id, session, at, data.to_string()];
        self.run("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row);
        let text = json!({"type": "text", "text": TEXT}).to_string();
        let row = params![id, session, at, text];
        self.run(
            "INSERT INTO part VALUES ('prt_' || ?1, ?1, ?2, ?3, ?3, ?4)",
            row,
        );
        let sql = "UPDATE session SET time_updated = max(time_updated, ?2), cost = cost + ?3 WHERE id = ?1";
        self.run(
            sql,
            params![session, at, data["cost"].as_f64().unwrap_or(0.0)],
        );
    }

    /// A model's has the output of one tool: 10 lines, and every tenth time 200.
    fn message_of_version_2(&self, id: &str, session: &str, at: i64, given: &Value) {
        let (kind, tokens) = (given["role"].as_str().unwrap(), &given["tokens"]);
        let lines = if at / 20_000 % 10 == 0 { 200 } else { 10 };
        let output = "    let total = lines.iter().map(|line| line.price(\"net\")).sum::<u64>();\n";
        let state = json!({
            "status": "completed", "input": {"path": "src/totals.rs"},
            "content": [{"type": "text", "text": output.repeat(lines)}], "metadata": {"truncated": false},
        });
        let time = json!({"created": at + 500, "ran": at + 600, "completed": at + 800});
        let tool = json!({"type": "tool", "id": "call_1", "name": "read", "executed": false, "state": state, "time": time});
        let data = match kind {
            "user" => json!({"time": {"created": at}, "text": TEXT}),
            _ => json!({
                "time": {"created": at, "streamed": at + 700, "completed": at + 900},
                "agent": given["agent"],
                "model": {"id": given["modelID"], "providerID": given["providerID"]},
                "content": [{"type": "text", "text": TEXT}, tool],
                "finish": "stop",
                "rawFinish": "stop",
                "cost": given["cost"],
                "tokens": {"input": tokens["input"], "output": tokens["output"], "reasoning": tokens["reasoning"], "cache": tokens["cache"]},
            }),
        };
        let sql = "INSERT INTO session_message (id, session_id, type, seq, time_created, time_updated, data)
                   SELECT ?1, ?2, ?3, seq, ?4, ?4, ?5 FROM event_sequence WHERE aggregate_id = ?2";
        self.run(sql, params![id, session, kind, at, data.to_string()]);
        let sql = "UPDATE session_v2 SET time_updated = max(time_updated, ?2), cost = cost + ?3,
                     tokens_input = tokens_input + (?4 ->> 'input'),
                     tokens_output = tokens_output + (?4 ->> 'output'),
                     tokens_reasoning = tokens_reasoning + (?4 ->> 'reasoning'),
                     tokens_cache_read = tokens_cache_read + (?4 ->> '$.cache.read')
                   WHERE id = ?1";
        if let Some(cost) = given["cost"].as_f64() {
            self.run(sql, params![session, at, cost, tokens.to_string()]);
        }
    }

    /// A year of conversations of 50 messages each. One in five is the user's, and one session in
    /// four a subagent's.
    pub fn fill(&self, messages: i64) {
        let mut random = fastrand::Rng::with_seed(1);
        let (sessions, year) = (messages / 50, 365 * 24 * HOUR);
        let start = jiff::Timestamp::now().as_millisecond() - year - HOUR;
        let id = |number: i64| format!("ses_{:026x}", i64::MAX - number);
        self.run("BEGIN", []);
        for number in 0..sessions {
            let (session, created) = (id(number), start + number * year / sessions);
            let parent = (number % 4 == 3).then(|| id(number - 1));
            let title = format!("Conversation number {number}");
            self.session_in(&self.project, &session, &title, parent.as_deref(), created);
            let agent = random.choice(AGENTS).unwrap();
            for turn in 0..50 {
                let data = match turn % 5 {
                    0 => {
                        json!({"role": "user", "agent": agent, "model": {"providerID": "mock", "modelID": "fast"}})
                    }
                    _ => answer(agent, random.choice(MODELS).unwrap(), random.u64(1..100)),
                };
                self.message(&session, created + turn * 20_000, data);
            }
        }
        self.connection
            .execute_batch("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
            .unwrap();
    }
}
