//! Starting `opencode serve`.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use tokio::process::Command;

use super::client::{Client, Login, Server, parse_url};
use super::{Major, Program};
use crate::engine::config::layers;
use crate::engine::environment;
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::mark::Mark;
use crate::sys::process::Group;
use crate::sys::{files, ids, paths, text};

const POLL: Duration = Duration::from_millis(20);
/// A minute and a half, counted in polls so that a machine's sleep does not use it up.
const POLLS: u32 = 4500;
/// What a server prints when it loses a race with another, for its port or a new database.
const LOST_RACE: [&str; 4] = ["serveerror", "migrat", "sqlite", "database"];
const ATTEMPTS: u32 = 3;

pub struct Started {
    pub server: Server,
    pub pid: u32,
    pub group: Group,
}

/// A server that only this process knows the password of, and that ends with it, even a killed one.
pub struct Private {
    pub server: Server,
    pid: u32,
    mark: Mark,
    _group: Group,
}

impl Private {
    /// It runs in `folder`, and writes its log there. `prepare` sets up its command.
    pub async fn start(
        program: &Program,
        folder: &Path,
        prepare: impl Fn(&mut Command),
    ) -> Result<Self> {
        let mark = Mark::tethered()?;
        let mut config = layers::inline()?;
        if program.major == Major::V2 {
            // Otherwise it would run the user's own scheduled prompts, and be ended in the middle of one.
            layers::merge(&mut config, json!({"experimental": {"schedules": false}}));
        }
        let login = Login::new(ids::random(48));
        let log = folder.join("opencode.log");
        let started = start(program, &log, login, |command| {
            mark.put_on(command.current_dir(folder));
            command.env(layers::INLINE_VARIABLE, config.to_string());
            // Its files never change, so it need not watch them. Version 1 and version 2 each have a variable for that.
            command.env("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER", "true");
            command.env("OPENCODE_DISABLE_FILEWATCHER", "true");
            prepare(command);
            match program.major {
                Major::V1 => free_port(),
                Major::V2 => Ok(0),
            }
        });
        let Started { server, pid, group } = started.await?;
        Ok(Self {
            server,
            pid,
            mark,
            _group: group,
        })
    }

    /// For a private project.
    pub async fn start_for_tasks(program: &Program, folder: &Path) -> Result<Self> {
        let prepare = |command: &mut Command| {
            environment::for_tasks(command);
            command.env_remove("OPENCODE_DISABLE_PROJECT_CONFIG");
        };
        Self::start(program, folder, prepare).await
    }

    /// In bytes; `None` if it has ended.
    pub fn memory(&self) -> Option<u64> {
        self.mark.memory_of(self.pid)
    }

    /// Ends what it has started too, such as MCP servers, which are in groups of their own.
    pub fn end(&self) {
        self.mark.end_all();
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        self.end();
    }
}

/// Version 1's own choice of a free port is 4096 if it can have it, and that is the user's.
fn free_port() -> Result<u16> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    Ok(listener.local_addr()?.port())
}

/// Two servers that both find a new database fail at setting it up.
pub async fn wait_for_turn() -> Result<Lock> {
    Lock::queue(&paths::user_dir()?.join("server/starting.lock")).await
}

/// Starts a server on loopback and waits until it serves. `prepare` sets up each attempt's command
/// and returns its port. What the server prints goes to `log`.
pub async fn start(
    program: &Program,
    log: &Path,
    login: Login,
    prepare: impl Fn(&mut Command) -> Result<u16>,
) -> Result<Started> {
    let _turn = wait_for_turn().await?;
    for attempt in 1.. {
        let mut command = program.command_with_database()?;
        let port = prepare(&mut command)?.to_string();
        command.args(["serve", "--hostname", "127.0.0.1", "--port", &port]);
        match program.major {
            Major::V1 => command.stdin(Stdio::null()),
            // With `--stdio` the server hides its password from what it starts, and ends when we close its input.
            Major::V2 => command.arg("--stdio").stdin(Stdio::piped()),
        };
        login.demand_of(&mut command);
        // OpenCode would send its own spans there, with prompts if the project's config says so.
        command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT");
        files::write_private(log, "")?;
        let mut group = Group::spawn_logged(command, log)?;
        let output = match wait_until_serving(&mut group, log).await? {
            Ok(address) => {
                let client = Client::new(&parse_url(&address)?, Some(login))?;
                return Ok(Started {
                    server: Server::new(client, program.version.clone())?,
                    pid: group.child.id().unwrap_or_default(),
                    group,
                });
            }
            Err(output) => anstream::adapter::strip_str(&output).to_string(),
        };
        let raced = LOST_RACE
            .iter()
            .any(|word| output.to_lowercase().contains(word));
        if !raced || attempt == ATTEMPTS {
            let error = Error::new(text::tail(output.trim(), 2000));
            return Err(error.context("`opencode serve` ended as it started"));
        }
    }
    unreachable!("the last attempt returns")
}

/// The server's address, or its output if it ended instead. A request sent before it says that it
/// listens is never answered, so its port cannot be polled.
async fn wait_until_serving(group: &mut Group, log: &Path) -> Result<Result<String, String>> {
    let announcement = regex::regex!(r#"(?:listening on |"url": ?")(http://[\d.]+:\d+)\D"#);
    for _ in 0..POLLS {
        let ended = group.child.try_wait()?.is_some();
        let output = files::read_text(log)?.unwrap_or_default();
        if ended {
            return Ok(Err(output));
        } else if let Some(found) = announcement.captures(&output) {
            return Ok(Ok(found[1].into()));
        }
        tokio::time::sleep(POLL).await;
    }
    let seconds = (POLL * POLLS).as_secs();
    Err(
        Error::new(format!("`opencode serve` did not start within {seconds} s"))
            .hint(format!("its output is in {}", log.display())),
    )
}
