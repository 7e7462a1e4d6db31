//! Real OpenCode in a test's world.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{Model, World, hermetic};

impl World {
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
        let mut server = OpenCode {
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
            let request = request.timeout(std::time::Duration::from_secs(180));
            let request = request.header("x-opencode-directory", directory.to_string());
            let response = request.send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        });
        assert!(status.is_success(), "{route}: {status} {body}");
        serde_json::from_str(&body).unwrap()
    }
}

impl Drop for OpenCode {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
