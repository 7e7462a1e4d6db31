//! The server that `run` shares with the user's other work.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use tokio_util::sync::CancellationToken;

use super::api::Casting;
use super::casting::{find_agent, split_model};
use super::client::{Client, Login, Server, parse_url};
use super::conversation::{self, Approver, Conversation};
use super::persistent_server::{self, PersistentServer};
use super::service::{self, Service};
use super::{Major, Program};
use crate::engine::config::{self, Effect, Rule};
use crate::engine::{Activity, Failure, Prompt, Turn};
use crate::error::{Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, ids};

pub const URL_VARIABLE: &str = "OPENCODE_BASE_URL";

pub struct SharedServer {
    /// `None` is the usual one: version 2's background service, or port 4096 for version 1.
    url: Option<Url>,
    /// The installed OpenCode, or why there is none.
    program: Result<PathBuf>,
}

#[derive(Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    /// Version 2's service has none until it runs.
    pub url: Option<String>,
    pub running: bool,
    pub version: Option<String>,
    /// Known only for a server that `run` started.
    pub pid: Option<u32>,
    pub password_file: Option<PathBuf>,
}

pub struct Connection {
    server: Server,
    /// Whether the server was started for this connection.
    pub is_new: bool,
}

/// Keeps other `run` commands from reloading the project under a prompt.
pub struct Loaded {
    /// False if the project's agents may have changed since the server read them.
    pub is_current: bool,
    _in_use: Lock,
}

fn persistent_url() -> Result<Url> {
    parse_url(&format!("127.0.0.1:{}", super::client::V1_PORT))
}

/// A password that is kept in a file goes only to the server that it belongs to, and only while that runs.
fn client_for(url: &Url) -> Result<Client> {
    if *url == persistent_url()?
        && let Some(persistent) = PersistentServer::find()?
        && let Some(login) = persistent.login()?
    {
        return Client::new(url, Some(login));
    }
    match Service::find()?.as_ref().map(Service::client).transpose()? {
        Some(service) if parse_url(&service.url)? == *url => Ok(service),
        _ => Client::new(url, Login::from_environment()),
    }
}

impl SharedServer {
    /// The server at `url`, else at the address in the environment, else the usual one of `program`.
    pub fn at(url: Option<&str>, program: Result<PathBuf>) -> Result<Self> {
        let variable = std::env::var(URL_VARIABLE).unwrap_or_default();
        let url = url.or(Some(variable.trim()).filter(|url| !url.is_empty()));
        let url = url.map(parse_url).transpose()?;
        Ok(Self { url, program })
    }

    /// The one that the program's own windows use.
    pub fn usual(program: Result<PathBuf>) -> Self {
        Self { url: None, program }
    }

    /// The server at `url`. Never starts one.
    pub(super) async fn attach(url: &str) -> Result<Server> {
        let client = client_for(&parse_url(url)?)?;
        client.connect(None).await?.ok_or_else(|| {
            Error::new(format!("no server answers at {}", client.url)).hint(format!(
                "start `opencode serve` there, or leave out --url and {URL_VARIABLE} to have one started"
            ))
        })
    }

    /// The installed version, if this is the server that would be started for it.
    pub async fn startable(&self) -> Result<Option<Major>> {
        let is_persistent = self
            .url
            .as_ref()
            .map(|url| persistent_url().is_ok_and(|persistent| persistent == *url));
        let major = match &self.program {
            _ if is_persistent == Some(false) => return Ok(None),
            Ok(path) => Program::recall(path.clone()).await?.major,
            // A server on version 1's port can be used without the program.
            Err(_) => Major::V1,
        };
        Ok(Some(major).filter(|major| is_persistent.is_none() || *major == Major::V1))
    }

    fn client(&self, startable: Option<Major>) -> Result<Option<Client>> {
        match (&self.url, startable) {
            (Some(url), _) => client_for(url).map(Some),
            (None, Some(Major::V2)) => Service::find()?.map(|service| service.client()).transpose(),
            (None, _) => client_for(&persistent_url()?).map(Some),
        }
    }

    async fn running(&self, startable: Option<Major>) -> Result<Option<Server>> {
        match self.client(startable)? {
            Some(client) => client.connect(startable).await,
            None => Ok(None),
        }
    }

    /// Starts no server. An error if something else answers there.
    pub async fn status(&self) -> Result<ServerStatus> {
        let startable = self.startable().await?;
        let server = self.running(startable).await?;
        let version = server.map(|server| server.version.to_string());
        let mut status = ServerStatus {
            url: self.client(startable)?.map(|client| client.url),
            running: version.is_some(),
            version,
            ..ServerStatus::default()
        };
        match (startable, PersistentServer::find()?, Service::find()?) {
            (Some(Major::V1), Some(persistent), _) => {
                status.pid = Some(persistent.pid);
                status.password_file = persistent.password_file()?;
            }
            (Some(Major::V2), _, Some(service)) => {
                status.pid = service.is_ours()?.then_some(service.pid);
                status.password_file = Some(service::file()?);
            }
            _ => {}
        }
        Ok(status)
    }

    /// Starts the usual server if it is not running.
    pub async fn connect(&self) -> Result<Connection> {
        let attached = |server| {
            Ok(Connection {
                server,
                is_new: false,
            })
        };
        let startable = self.startable().await?;
        if let (Some(url), None) = (&self.url, startable) {
            return attached(Self::attach(url.as_str()).await?);
        }
        let _alone = Lock::queue(&persistent_server::file("shared.lock")?).await?;
        if let Some(server) = self.running(startable).await? {
            return attached(server);
        }
        let program = Program::examine(self.program.clone()?).await?;
        if let Some(server) = self.running(Some(program.major)).await? {
            return attached(server);
        }
        let server = match program.major {
            Major::V1 => PersistentServer::start(&program).await?,
            Major::V2 => Server::new(Service::start(&program).await?.client()?, program.version)?,
        };
        Ok(Connection {
            server,
            is_new: true,
        })
    }

    /// Aborts the work on the server that `run` started, and ends it. Returns its process id.
    pub async fn stop(program: Result<PathBuf>) -> Result<Option<u32>> {
        let _alone = Lock::queue(&persistent_server::file("shared.lock")?).await?;
        let mut stopped = None;
        // Both are looked for, as the user may have changed versions since one was started.
        if let Some(persistent) = PersistentServer::find()? {
            abort_work(client_for(&persistent_url()?)?).await;
            stopped = Some(persistent.pid);
            persistent.stop()?;
        }
        if let Some(service) = Service::find()?
            && service.is_ours()?
        {
            abort_work(service.client()?).await;
            stopped = Some(service.pid);
            service.stop().await?;
        }
        let usual = Self::usual(program);
        let startable = usual.startable().await.ok().flatten();
        match usual.client(startable)? {
            Some(client)
                if stopped.is_none() && !matches!(client.connect(startable).await, Ok(None)) =>
            {
                let way_out = match startable {
                    Some(Major::V2) => {
                        "`opencode service stop` ends it, and the work of your own windows with it"
                    }
                    _ => "stop it where it was started",
                };
                let message = format!("squad-oc did not start the server at {}", client.url);
                Err(Error::new(message).hint(way_out))
            }
            _ => Ok(stopped),
        }
    }
}

/// The server is about to be ended, whatever it answers.
async fn abort_work(client: Client) {
    let abort = async {
        if let (Ok(Some(server)), Ok(folder)) =
            (client.connect(None).await, persistent_server::file(""))
        {
            let _ = server.at(&folder).abort_everything().await;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(10), abort).await;
}

impl Connection {
    pub fn url(&self) -> &str {
        &self.server.client.url
    }

    /// Makes the server read the project's agents again if they have changed. On version 1 that would
    /// abort whatever else it is doing in the project, so it is done only when there is nothing.
    pub async fn load(&self, project: &Path) -> Result<Loaded> {
        let key = ids::digest(format!("{} {}", self.url(), project.display()), 24);
        let stamp = persistent_server::file(&format!("loaded/{key}"))?;
        let lock = stamp.with_extension("lock");
        let fingerprint = config::files::fingerprint(project);
        let is_current =
            || Ok::<_, Error>(files::read_text(&stamp)?.as_ref() == Some(&fingerprint));
        if !is_current()? {
            let alone = Lock::try_acquire(&lock)?;
            let api = self.server.at(project);
            let may_reload = alone.is_some() || self.server.major == Major::V2;
            if may_reload && (self.is_new || api.reload().await.map_err(|failure| failure.error)?) {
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
        let api = self.server.at(&prompt.directory);
        let open = async {
            let name = prompt.agent.as_deref().unwrap_or_default();
            let mut casting = match find_agent(&api.agents().await?, name) {
                Ok(agent) => Casting::of(&*api, agent, prompt).await?,
                Err(unknown) if self.server.major == Major::V2 => return Err(unknown),
                Err(unknown) => Casting::with_stand_in(&*api, name, &prompt.directory, prompt)
                    .await?
                    .ok_or(unknown)?,
            };
            casting.rules.push(Rule::new("question", Effect::Deny));
            Conversation::open(&*api, prompt, casting, None).await
        };
        conversation::converse(open, approver, watch, stop).await
    }

    /// An empty conversation with `agent`, for OpenCode's own window to open. Returns its id.
    pub async fn begin(
        &self,
        project: &Path,
        title: &str,
        agent: &str,
        model: Option<&str>,
    ) -> Result<String, Failure> {
        let api = self.server.at(project);
        let agents = api.agents().await?;
        let agent = find_agent(&agents, agent)?;
        let casting = Casting {
            agent: agent.name.clone(),
            model: model
                .or(agent.model.as_deref())
                .map(split_model)
                .transpose()?,
            ..Casting::default()
        };
        Ok(api.create(title, None, &casting).await?.id)
    }
}

impl std::fmt::Display for ServerStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = self.url.as_ref().map(|url| format!(" at {url}"));
        let place = place.unwrap_or_default();
        let Some(version) = &self.version else {
            return write!(formatter, "No server is running{place}");
        };
        write!(formatter, "OpenCode {version} is running{place}")?;
        if let Some(pid) = self.pid {
            write!(formatter, ", started by squad-oc as process {pid}")?;
        }
        match &self.password_file {
            Some(file) => write!(formatter, "; its password is in {}", file.display()),
            None => Ok(()),
        }
    }
}
