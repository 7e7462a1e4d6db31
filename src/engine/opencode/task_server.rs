//! The private server on which tasks are worked.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::agents::Casting;
use super::client::{Client, Health, Instance, Login};
use super::conversation::{self, Conversation};
use super::guard::{self, Permit};
use super::{SharedServer, private_config, project_files, serve};
use crate::engine::{Activity, Engine, Failure, FailureKind, McpServer, Prompt, Turn};
use crate::error::Result;
use crate::sys::mark::Mark;
use crate::sys::process::Group;
use crate::sys::sandbox::WITHHELD;
use crate::sys::{files, ids};

/// A healthy server levels off near 1.2 GB.
const BLOATED_BYTES: u64 = 3 << 30;

#[derive(Debug, Clone)]
pub struct TaskServerConfig {
    /// Agents, skills and instructions come from here, whatever a checkout holds.
    pub project_root: PathBuf,
    /// A private folder that no other running server uses, for its configuration and log.
    pub state_dir: PathBuf,
    /// The address of a server to use instead of starting one.
    pub attach: Option<String>,
    /// Whether commands go through each prompt's enclosure. Not possible on an attached server.
    pub sandboxed: bool,
}

/// A server that is dead, bloated or behind the project's files gets no more prompts: another is
/// started, and the old one ends with its last turn.
pub struct TaskServer {
    config: TaskServerConfig,
    current: Mutex<Option<Rc<Backend>>>,
    started: RefCell<Vec<Weak<Backend>>>,
}

struct Backend {
    client: Client,
    /// `None` for a server that is somebody else's.
    process: Option<Process>,
    suspect: Cell<bool>,
}

struct Process {
    pid: u32,
    mark: Mark,
    fingerprint: String,
    _group: Group,
    folder: tempfile::TempDir,
}

impl Drop for Process {
    fn drop(&mut self) {
        // The commands that it runs are in groups of their own.
        self.mark.end_all();
    }
}

impl TaskServer {
    pub fn new(config: TaskServerConfig) -> Self {
        Self {
            config,
            current: Mutex::default(),
            started: RefCell::default(),
        }
    }

    /// Starts the server ahead of the first prompt, which would otherwise do it.
    pub async fn start(&self) -> Result<()> {
        let started = self.backend().await;
        started.map(drop).map_err(|failure| failure.error)
    }

    async fn converse(
        &self,
        prompt: &Prompt,
        watch: &mut dyn FnMut(Activity),
        stop: &CancellationToken,
    ) -> Turn {
        let backend = match stop.run_until_cancelled(self.backend()).await {
            Some(Ok(backend)) => backend,
            Some(Err(failure)) => return failure.into(),
            None => return Failure::stopped().into(),
        };
        let mut _permit = None;
        let open = async {
            let (conversation, permit) = backend.open(prompt, &self.config.project_root).await?;
            _permit = permit;
            Ok(conversation)
        };
        let turn = conversation::converse(open, conversation::refuse, watch, stop).await;
        for server in &prompt.mcp {
            // If it stays connected, the next conversation's rules still deny its tools.
            let route = format!("/mcp/{}/disconnect", server.name);
            let _ = backend
                .client
                .at(&prompt.directory)
                .post(&route, &json!({}))
                .await;
        }
        let kind = turn.failure.as_ref().map(|failure| failure.kind);
        if kind == Some(FailureKind::Outage) {
            backend.suspect.set(true);
        }
        turn
    }

    /// Aborts what still runs, and ends every process that was started.
    pub async fn shutdown(&self) {
        for backend in self.started.take().iter().filter_map(Weak::upgrade) {
            if let Some(process) = &backend.process {
                backend.client.abort_everything().await;
                process.mark.end_all();
            }
        }
        if let Ok(mut current) = self.current.try_lock() {
            *current = None;
        }
    }

    async fn backend(&self) -> Result<Rc<Backend>, Failure> {
        let mut current = self.current.lock().await;
        if let Some(backend) = &*current
            && backend.is_fit(&self.config.project_root).await
        {
            return Ok(backend.clone());
        }
        *current = None;
        let (client, process) = match &self.config.attach {
            Some(url) => (self.attach(url).await?, None),
            None => {
                let (client, process) = self.launch().await.map_err(Failure::of_setup)?;
                (client, Some(process))
            }
        };
        let suspect = Cell::new(false);
        let backend = Rc::new(Backend {
            client,
            process,
            suspect,
        });
        self.started.borrow_mut().push(Rc::downgrade(&backend));
        Ok(current.insert(backend).clone())
    }

    async fn attach(&self, url: &str) -> Result<Client, Failure> {
        let connect = async { SharedServer::at(Some(url))?.attach().await };
        // A server that has answered before may come back.
        let kind = if self.started.borrow().is_empty() {
            FailureKind::Setup
        } else {
            FailureKind::Outage
        };
        connect.await.map_err(|error| Failure::new(kind, error))
    }

    async fn launch(&self) -> Result<(Client, Process)> {
        let project = &self.config.project_root;
        let copies = self.config.state_dir.join("config");
        if self.started.borrow().is_empty() {
            files::remove(&copies)?;
        }
        files::create_private_dir(&copies)?;
        let folder = tempfile::Builder::new()
            .prefix("server-")
            .tempdir_in(&copies)?;
        let fingerprint = project_files::fingerprint(project);
        let mark = Mark::tethered()?;
        let log = self.config.state_dir.join("opencode.log");
        let server = serve::start(&log, Login::new(ids::random(48)), |command| {
            private_config::install(project, folder.path(), self.config.sandboxed, command)?;
            for name in WITHHELD {
                command.env_remove(name);
            }
            command.env(crate::sys::mark::WORKER, "1");
            mark.put_on(command.current_dir(folder.path()));
            free_port()
        });
        let server = server.await?;
        let process = Process {
            pid: server.pid,
            mark,
            fingerprint,
            _group: server.group,
            folder,
        };
        Ok((server.client, process))
    }
}

impl Engine for TaskServer {
    fn prompt<'a>(
        &'a self,
        prompt: &'a Prompt,
        watch: &'a mut dyn FnMut(Activity),
        stop: &'a CancellationToken,
    ) -> LocalBoxFuture<'a, Turn> {
        Box::pin(self.converse(prompt, watch, stop))
    }
}

async fn connect(instance: Instance<'_>, server: &McpServer) -> Result<(), Failure> {
    let body = json!({"name": server.name, "config": server.transport});
    let states: Value = instance
        .submit(reqwest::Method::POST, "/mcp", &body)
        .await?;
    let state = &states[&server.name];
    if state["status"] == "connected" {
        return Ok(());
    }
    let cause = state["error"]
        .as_str()
        .or(state["status"].as_str())
        .unwrap_or_default();
    Err(server.failure(cause))
}

impl Backend {
    async fn open<'a>(
        &'a self,
        prompt: &'a Prompt,
        project: &Path,
    ) -> Result<(Conversation<'a>, Option<Permit>), Failure> {
        let instance = self.client.at(&prompt.directory);
        let agents = instance.agents().await?;
        for server in &prompt.mcp {
            connect(instance, server).await?;
        }
        if prompt.resume.is_none() {
            // What stays now goes with a later prompt, and is no reason to fail this one.
            let _ = super::retention::forget_old(instance).await;
        }
        let Some(process) = &self.process else {
            let casting = Casting::choose(&agents, prompt, Some(project))?;
            return Ok((Conversation::open(instance, prompt, casting).await?, None));
        };
        guard::require_loaded(&agents)?;
        let conversation =
            Conversation::open(instance, prompt, Casting::choose(&agents, prompt, None)?).await?;
        let issue = |enclosure| {
            Permit::issue(
                process.folder.path(),
                &conversation.session.id,
                enclosure,
                &prompt.mcp,
            )
        };
        let permit = prompt.enclosure.as_ref().map(issue).transpose();
        Ok((conversation, permit.map_err(Failure::of_setup)?))
    }

    async fn is_fit(&self, project: &Path) -> bool {
        if let Some(process) = &self.process {
            let memory = process.mark.memory_of(process.pid);
            let lean = memory.is_some_and(|bytes| bytes < BLOATED_BYTES);
            if !lean || process.fingerprint != project_files::fingerprint(project) {
                return false;
            }
        }
        !self.suspect.take() || matches!(self.client.health().await, Ok(Health::Up { .. }))
    }
}

/// OpenCode's own choice of a free port is 4096 if it can have it, and that is the user's.
fn free_port() -> Result<u16> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    Ok(listener.local_addr()?.port())
}
