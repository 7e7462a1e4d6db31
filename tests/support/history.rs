//! OpenCode's real database, filled with more conversations than a test could wait to have.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Outcome, World};

pub const HOUR: i64 = 60 * 60 * 1000;
const AGENTS: [&str; 4] = ["squad", "backend", "frontend", "tester"];
const MODELS: [&str; 3] = ["fast", "balanced", "strong"];

pub struct History {
    pub connection: Connection,
    pub path: PathBuf,
    project: PathBuf,
}

/// A model's message, with its keys in OpenCode's order. `scale` multiplies its counts and cost.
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
    /// Has OpenCode make the database. Call [`World::start_model`] first.
    pub fn of(world: &World) -> Self {
        let said = world.command("opencode").args(["db", "path"]).output();
        let path = PathBuf::from(Outcome::from(said.unwrap()).ok().stdout.trim());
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
        let sql = "INSERT INTO session (id, project_id, parent_id, slug, directory, title, version, time_created, time_updated)
                   VALUES (?1, 'p', ?2, ?1, ?3, ?4, '1.19.5', ?5, ?5)";
        self.run(sql, params![id, parent, folder.to_str(), title, created]);
        self.run(
            "INSERT INTO event_sequence (aggregate_id, seq) VALUES (?, 0)",
            [id],
        );
    }

    /// Adds a message with one part of text, and moves the session on as OpenCode does.
    pub fn message(&self, session: &str, at: i64, mut data: Value) {
        let id = format!("msg_{at:012x}{session}");
        data["time"] = json!({"created": at, "completed": at + 900});
        let row = params![id, session, at, data.to_string()];
        self.run("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row);
        let text = r#"{"type":"text","text":"The totals were rounded before the tax was added, and are now rounded after."}"#;
        let row = params![id, session, at, text];
        self.run(
            "INSERT INTO part VALUES ('prt_' || ?1, ?1, ?2, ?3, ?3, ?4)",
            row,
        );
        self.run(
            "UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = ?",
            [session],
        );
        let sql = "UPDATE session SET time_updated = max(time_updated, ?2), cost = cost + ?3 WHERE id = ?1";
        self.run(
            sql,
            params![session, at, data["cost"].as_f64().unwrap_or(0.0)],
        );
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
