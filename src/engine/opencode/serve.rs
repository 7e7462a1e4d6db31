//! Starting `opencode serve`.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::client::{Client, Login, parse_url};
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::process::Group;
use crate::sys::{files, paths, text};

const POLL: Duration = Duration::from_millis(20);
/// A minute and a half, counted in polls so that a machine's sleep does not use it up.
const POLLS: u32 = 4500;
/// What a server prints when it loses a race with another, for its port or a new database.
const LOST_RACE: [&str; 4] = ["serveerror", "migrat", "sqlite", "database"];
const ATTEMPTS: u32 = 3;

pub struct Server {
    pub client: Client,
    pub pid: u32,
    pub group: Group,
}

/// Starts a server on loopback and waits until it serves. `prepare` sets up each attempt's command
/// and returns its port. What the server prints goes to `log`.
pub async fn start(
    log: &Path,
    login: Login,
    prepare: impl Fn(&mut Command) -> Result<u16>,
) -> Result<Server> {
    if which::which("opencode").is_err() {
        return Err(Error::new("`opencode` was not found")
            .hint("install it with `npm install -g opencode-ai`"));
    }
    // Two servers that both find a new database fail at setting it up.
    let _turn = Lock::queue(&paths::user_dir()?.join("server/starting.lock")).await?;
    for attempt in 1.. {
        let mut command = Command::new(which::which("opencode")?);
        let port = prepare(&mut command)?.to_string();
        command.args(["serve", "--hostname", "127.0.0.1", "--port", &port]);
        login.demand_of(&mut command);
        fail_fast_when_offline(&mut command);
        // OpenCode would send its own spans there, with prompts if the project's config says so.
        command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT");
        let mut group = spawn(command, log)?;
        let Some(output) = wait_until_serving(&mut group, log).await? else {
            return Ok(Server {
                client: Client::new(&parse_url(&format!("127.0.0.1:{port}"))?, Some(login))?,
                pid: group.child.id().unwrap_or_default(),
                group,
            });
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

/// OpenCode waits for npm before it loads a plugin, and npm's retries take over a minute.
pub fn fail_fast_when_offline(command: &mut Command) {
    command.env("npm_config_fetch_retries", "0");
    command.env("npm_config_fetch_timeout", "20000");
}

fn spawn(mut command: Command, log: &Path) -> Result<Group> {
    files::write_private(log, "")?;
    let output = fs_err::OpenOptions::new()
        .append(true)
        .open(log)?
        .into_file();
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output);
    Group::spawn(command)
}

/// The server's output if it ended instead. A request sent before it says that it listens is never
/// answered, so its port cannot be polled.
async fn wait_until_serving(group: &mut Group, log: &Path) -> Result<Option<String>> {
    for _ in 0..POLLS {
        let ended = group.child.try_wait()?.is_some();
        let output = files::read_text(log)?.unwrap_or_default();
        if ended {
            return Ok(Some(output));
        } else if output.contains("listening on") {
            return Ok(None);
        }
        tokio::time::sleep(POLL).await;
    }
    let seconds = (POLL * POLLS).as_secs();
    Err(
        Error::new(format!("`opencode serve` did not start within {seconds} s"))
            .hint(format!("its output is in {}", log.display())),
    )
}
