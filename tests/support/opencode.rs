//! Real OpenCode in a test's world.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::world::peers;
use super::{Model, World, hermetic};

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
        model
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
        let mut server = OpenCode {
            password,
            url: format!("http://127.0.0.1:{port}"),
            child: command.stdout(Stdio::piped()).spawn().unwrap(),
        };
        let mut lines = BufReader::new(server.child.stdout.as_mut().unwrap()).lines();
        let listening = lines.any(|line| line.unwrap().contains("listening on"));
        listening.then_some(server)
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
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let (status, body) = runtime.enable_all().build().unwrap().block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let url = format!("{}{route}", self.url);
            let request = match body {
                Some(body) => client.post(url).json(&body),
                None => client.get(url),
            };
            let request = match self.password {
                Some(password) => request.basic_auth("opencode", Some(password)),
                None => request,
            };
            let request = request.timeout(std::time::Duration::from_secs(180));
            let request = request.header("x-opencode-directory", directory.to_string());
            let response = request.send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        });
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
