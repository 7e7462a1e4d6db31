//! Real OpenCode in a test's world.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use scripted_model::hermetic;
use serde_json::Value;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::world::peers;
use super::{Model, World};

/// Of a server that a test starts. Version 2 always wants one.
const PASSWORD: &str = "dummy-server-password";

/// The two pinned releases of OpenCode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

impl Version {
    pub fn program(self) -> PathBuf {
        let folder = match self {
            Self::V1 => peers(),
            Self::V2 => peers().join("opencode"),
        };
        folder.join("node_modules/.bin/opencode")
    }
}

impl World {
    /// Makes this release the `opencode` on the world's PATH.
    pub fn use_opencode(&mut self, version: Version) {
        let first = version.program().parent().unwrap().to_owned();
        let rest = std::env::split_paths(&self.env["PATH"]);
        let path = std::env::join_paths([first].into_iter().chain(rest)).unwrap();
        self.set_env("PATH", path);
        self.opencode = version;
    }

    /// Starts a scripted model and makes it OpenCode's only provider. Keep it until the test ends.
    #[must_use]
    #[track_caller]
    pub fn start_model(&mut self, rules: Value) -> Model {
        let model = Model::start(rules);
        self.env.extend(hermetic::configure(&self.home, &model.url));
        // On its usual port, one test's background service would be in the way of another's.
        let service = serde_json::json!({"port": free_port()});
        self.write(
            self.home.join(".config/opencode/service.json"),
            service.to_string(),
        );
        model
    }

    /// Starts version 2's background service, as opening a window would. It ends with the world.
    #[track_caller]
    pub fn start_service(&self) {
        let mut command = self.command(Version::V2.program());
        super::Outcome::from(command.args(["service", "start"]).output().unwrap()).ok();
    }

    /// Has every later command send the password of a server that the test has started.
    pub fn log_in_to(&mut self, server: &OpenCode) {
        if let Some(password) = server.password {
            self.set_env("OPENCODE_SERVER_PASSWORD", password);
        }
    }

    /// Starts a plain `opencode serve`, as a user would. Call [`World::start_model`] first.
    pub fn start_opencode(&self) -> OpenCode {
        // Port 0 would mean 4096, which belongs to the tests of `run`.
        (0..3)
            .find_map(|_| self.serve_on(free_port()))
            .expect("opencode serve starts")
    }

    fn serve_on(&self, port: u16) -> Option<OpenCode> {
        let mut command = self.command("opencode");
        command.args(["serve", "--port", &port.to_string()]);
        let password = (self.opencode == Version::V2).then_some(PASSWORD);
        command.envs(password.map(|password| ("OPENCODE_SERVER_PASSWORD", password)));
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            // The server drops idle connections, and a request that meets that moment is lost.
            .pool_idle_timeout(Duration::from_secs(2))
            .timeout(Duration::from_secs(180));
        let mut server = OpenCode {
            password,
            client: client.build().unwrap(),
            url: format!("http://127.0.0.1:{port}"),
            child: command.stdout(Stdio::piped()).spawn().unwrap(),
        };
        let mut lines = BufReader::new(server.child.stdout.as_mut().unwrap()).lines();
        let listening = lines.any(|line| line.unwrap().contains("listening on"));
        listening.then_some(server)
    }
}

impl Drop for World {
    /// Ends the background service, if anything has started one for this world's home.
    fn drop(&mut self) {
        let record = std::fs::read(self.home.join(".local/state/opencode/service.json"));
        let record: Value = serde_json::from_slice(&record.unwrap_or_default()).unwrap_or_default();
        let Some(pid) = record["pid"].as_u64() else {
            return;
        };
        let (mut system, pid) = (System::new(), Pid::from_u32(pid as u32));
        let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        // The service may have ended, and its id gone to another process.
        let home = format!("HOME={}", self.home.display()).into();
        if let Some(service) = system
            .process(pid)
            .filter(|it| it.environ().contains(&home))
        {
            service.kill();
        }
    }
}

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// Serves until it is dropped.
pub struct OpenCode {
    pub url: String,
    pub password: Option<&'static str>,
    client: reqwest::blocking::Client,
    child: Child,
}

impl OpenCode {
    /// The server's answer about `directory`, such as its agents for the route `/agent`.
    #[track_caller]
    pub fn get(&self, route: &str, directory: &Path) -> Value {
        self.call(route, directory, None)
    }

    /// Waits for the answer, which for a message is the end of the agent's turn.
    #[track_caller]
    pub fn post(&self, route: &str, directory: &Path, body: Value) -> Value {
        self.call(route, directory, Some(body))
    }

    #[track_caller]
    fn call(&self, route: &str, directory: &Path, body: Option<Value>) -> Value {
        let directory = directory.to_str().unwrap();
        let directory =
            percent_encoding::utf8_percent_encode(directory, percent_encoding::NON_ALPHANUMERIC);
        let url = format!("{}{route}", self.url);
        let request = match body {
            Some(body) => self.client.post(url).json(&body),
            None => self.client.get(url),
        };
        let request = match self.password {
            Some(password) => request.basic_auth("opencode", Some(password)),
            None => request,
        };
        let request = request.header("x-opencode-directory", directory.to_string());
        let response = request.send().unwrap();
        let (status, body) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{route}: {status} {body}");
        if body.is_empty() {
            return Value::Null;
        }
        serde_json::from_str(&body).unwrap()
    }
}

impl Drop for OpenCode {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
