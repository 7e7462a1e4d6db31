//! The server that `run` shares with the user's other work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::agents::Casting;
use super::client::{Client, Health, Instance, Login, parse_url};
use super::conversation::{self, Approver, Conversation};
use super::events::Events;
use super::kept::{self, KeptServer};
use super::project_files;
use super::wire::Event;
use crate::engine::{Activity, Failure, Prompt, Turn};
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids};

pub const URL_VARIABLE: &str = "OPENCODE_BASE_URL";

pub struct SharedServer {
    url: Url,
}

#[derive(Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub url: String,
    pub running: bool,
    pub version: Option<String>,
    /// Known only for a server that `run` started.
    pub pid: Option<u32>,
    pub password_file: Option<PathBuf>,
}

pub struct Connection {
    client: Client,
    /// Whether the server was started for this connection.
    pub is_new: bool,
}

/// Keeps other `run` commands from reloading the project under a prompt.
pub struct Loaded {
    /// False if the project's agents may have changed since the server read them.
    pub is_current: bool,
    _in_use: Lock,
}

fn default_url() -> Result<Url> {
    parse_url(&format!("127.0.0.1:{}", kept::PORT))
}

impl SharedServer {
    /// The server at `url`, else at the address in the environment, else on the default port.
    pub fn at(url: Option<&str>) -> Result<Self> {
        let variable = std::env::var(URL_VARIABLE).unwrap_or_default();
        let url = match url.or(Some(variable.trim()).filter(|url| !url.is_empty())) {
            Some(url) => parse_url(url)?,
            None => default_url()?,
        };
        let is_alias = url == parse_url(&format!("localhost:{}", kept::PORT))?;
        Ok(Self {
            url: if is_alias { default_url()? } else { url },
        })
    }

    pub fn is_default(&self) -> bool {
        default_url().is_ok_and(|url| url == self.url)
    }

    fn kept(&self) -> Result<Option<KeptServer>> {
        if self.is_default() {
            KeptServer::find()
        } else {
            Ok(None)
        }
    }

    fn client(&self) -> Result<Client> {
        let kept = self.kept()?.map(|kept| kept.login()).transpose()?;
        Client::new(&self.url, kept.flatten().or_else(Login::from_environment))
    }

    /// One request, and no process. An error if something else answers there.
    pub async fn status(&self) -> Result<ServerStatus> {
        let (client, kept) = (self.client()?, self.kept()?);
        let version = match client.health().await? {
            Health::Up { version } => Some(version),
            Health::Down => None,
        };
        Ok(ServerStatus {
            url: client.url,
            running: version.is_some(),
            version,
            pid: kept.as_ref().map(|kept| kept.pid),
            password_file: kept.map(|kept| kept.password_file()).transpose()?.flatten(),
        })
    }

    /// Never starts a server.
    pub(super) async fn attach(&self) -> Result<Client> {
        let client = self.client()?;
        match client.health().await? {
            Health::Up { .. } => Ok(client),
            Health::Down => Err(Error::new(format!("no server answers at {}", client.url)).hint(format!(
                "start `opencode serve` there, or leave out --url and {URL_VARIABLE} to have one started"
            ))),
        }
    }

    /// Starts a server if the default port has none.
    pub async fn connect(&self) -> Result<Connection> {
        if !self.is_default() {
            let client = self.attach().await?;
            return Ok(Connection {
                client,
                is_new: false,
            });
        }
        let _alone = Lock::queue(&kept::file("shared.lock")?).await?;
        let client = self.client()?;
        let is_new = client.health().await? == Health::Down;
        let client = if is_new {
            KeptServer::start().await?
        } else {
            client
        };
        Ok(Connection { client, is_new })
    }

    /// Aborts the work on the server that `run` started, and ends it. Returns its process id.
    pub async fn stop_kept() -> Result<Option<u32>> {
        let _alone = Lock::queue(&kept::file("shared.lock")?).await?;
        let client = Self {
            url: default_url()?,
        }
        .client()?;
        let Some(server) = KeptServer::find()? else {
            if matches!(client.health().await, Ok(Health::Down)) {
                return Ok(None);
            }
            let message = format!("squad-oc did not start the server at {}", client.url);
            return Err(Error::new(message).hint("stop it where it was started"));
        };
        client.abort_everything().await;
        let pid = server.pid;
        server.stop().map(|()| Some(pid))
    }
}

impl Connection {
    pub fn url(&self) -> &str {
        &self.client.url
    }

    /// Makes the server read the project's agents again if they have changed. That would abort
    /// whatever else it is doing in the project, so it is done only when there is nothing.
    pub async fn load(&self, project: &Path) -> Result<Loaded> {
        let key = ids::digest(format!("{} {}", self.url(), project.display()), 24);
        let stamp = kept::file(&format!("loaded/{key}"))?;
        let lock = stamp.with_extension("lock");
        let fingerprint = project_files::fingerprint(project);
        let is_current =
            || Ok::<_, Error>(files::read_text(&stamp)?.as_ref() == Some(&fingerprint));
        if !is_current()?
            && let Some(_alone) = Lock::try_acquire(&lock)?
        {
            let reload = reload_if_idle(self.client.at(project));
            if self.is_new || reload.await.map_err(|failure| failure.error)? {
                files::write_private(&stamp, &fingerprint)?;
            }
        }
        let _in_use = Lock::share(&lock)?;
        Ok(Loaded {
            is_current: is_current()?,
            _in_use,
        })
    }

    pub async fn prompt(
        &self,
        prompt: &Prompt,
        approver: Approver,
        watch: &mut dyn FnMut(Activity),
        stop: &CancellationToken,
    ) -> Turn {
        let open = async {
            let instance = self.client.at(&prompt.directory);
            let casting =
                Casting::choose(&instance.agents().await?, prompt, Some(&prompt.directory))?;
            Conversation::open(instance, prompt, casting).await
        };
        conversation::converse(open, approver, watch, stop).await
    }
}

/// The server answers first and reloads afterwards. It says so only to a stream that has been open
/// for a moment, so the request is repeated if that word is missed.
async fn reload_if_idle(instance: Instance<'_>) -> Result<bool, Failure> {
    let mut events = Events::subscribe(instance).await?;
    tokio::time::sleep(Duration::from_millis(50)).await;
    for seconds in [2, 10, 30] {
        let busy: HashMap<String, Value> = instance.get("/session/status").await?;
        if !busy.is_empty() {
            return Ok(false);
        }
        instance.post("/instance/dispose", &json!({})).await?;
        let disposed =
            async { while !matches!(events.next().await, Ok(Event::Disposed {}) | Err(_)) {} };
        if tokio::time::timeout(Duration::from_secs(seconds), disposed)
            .await
            .is_ok()
        {
            return Ok(true);
        }
    }
    let error = Error::new("the server did not reload the project").hint("restart the server");
    Err(Failure::of_setup(error))
}

impl std::fmt::Display for ServerStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(version) = &self.version else {
            return write!(formatter, "No server is running at {}", self.url);
        };
        write!(formatter, "OpenCode {version} is running at {}", self.url)?;
        if let Some(pid) = self.pid {
            write!(formatter, ", started by squad-oc as process {pid}")?;
        }
        match &self.password_file {
            Some(file) => write!(formatter, "; its password is in {}", file.display()),
            None => Ok(()),
        }
    }
}
