//! OpenCode 2's background service, which `run` shares with the user's own windows.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};

use super::client::{Client, Login, parse_url};
use super::{Program, persistent_server, serve};
use crate::error::{Error, Result};
use crate::sys::{files, process, text};

/// Holds the process id of the service that `run` started.
const RECORD: &str = "service.pid";

/// As OpenCode records it.
#[derive(Deserialize)]
pub struct Service {
    url: String,
    pub pid: u32,
    password: Option<String>,
}

/// OpenCode uses this on every system.
pub fn state_folder() -> Result<PathBuf> {
    let places = etcetera::base_strategy::Xdg::new()?;
    Ok(etcetera::BaseStrategy::state_dir(&places)
        .unwrap_or_default()
        .join("opencode"))
}

pub fn file() -> Result<PathBuf> {
    Ok(state_folder()?.join("service.json"))
}

impl Service {
    /// The service, if its process still runs. After a crash its port, and so its password, could be anyone's.
    pub fn find() -> Result<Option<Self>> {
        let record = files::read_bytes(&file()?)?.unwrap_or_default();
        Ok(serde_json::from_slice::<Self>(&record)
            .ok()
            .filter(Self::is_running))
    }

    fn is_running(&self) -> bool {
        self.with_process(|_| ()).is_some()
    }

    /// `None` if the process has ended, or another has its id.
    fn with_process<T>(&self, act: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
        let (mut system, pid) = (System::new(), Pid::from_u32(self.pid));
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        system
            .process(pid)
            .filter(|process| process.cmd().contains(&"--service".into()))
            .map(act)
    }

    pub fn client(&self) -> Result<Client> {
        let login = self.password.clone().map(Login::new);
        Client::new(&parse_url(&self.url)?, login)
    }

    pub fn is_ours(&self) -> Result<bool> {
        Ok(files::read_text(&persistent_server::file(RECORD)?)? == Some(self.pid.to_string()))
    }

    pub async fn start(program: &Program) -> Result<Self> {
        let _turn = serve::wait_for_turn().await?;
        launch(program).await?;
        let service = Self::find()?.ok_or_else(|| {
            Error::new("OpenCode's background service did not start")
                .hint("see what `opencode service start` says, or name a server with --url")
        })?;
        files::write_private(&persistent_server::file(RECORD)?, service.pid.to_string())?;
        Ok(service)
    }

    /// Asks it to end, as `opencode service stop` would. That program may no longer be installed.
    pub async fn stop(self) -> Result<()> {
        for signal in [Signal::Term, Signal::Kill] {
            self.with_process(|process| process.kill_with(signal));
            for _ in 0..250 {
                if !self.is_running() {
                    return files::remove(&persistent_server::file(RECORD)?);
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        let message = format!("OpenCode's process {} does not end", self.pid);
        Err(Error::new(message))
    }
}

async fn launch(program: &Program) -> Result<()> {
    let mut command = program.command();
    command
        .args(["service", "start"])
        .current_dir(persistent_server::file("")?);
    // The collector is meant for our spans, not OpenCode's.
    command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT");
    let output = process::capture(command, b"", Duration::from_secs(120)).await?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    let said = text::one_line(&anstream::adapter::strip_str(&said).to_string());
    Err(Error::new(text::abridge(&said, 1000)).context("`opencode service start` failed"))
}
