//! A loopback stand-in for GitHub's releases, and a copy of the binary that is bound to it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use serde_json::json;

use crate::support::{Outcome, World, binary};

#[derive(Default)]
pub struct State {
    /// Without one, there is no release.
    pub tag: Option<String>,
    pub assets: Vec<(String, Vec<u8>)>,
    /// Archives end halfway.
    pub cuts: bool,
    pub is_down: bool,
    /// The head of each request.
    pub requests: Vec<String>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let (base, shared) = (url.clone(), state.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                shared.lock().unwrap().serve(&stream.unwrap(), &base);
            }
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn publish(&self, tag: &str, assets: &[(&str, &[u8])]) {
        let assets = assets
            .iter()
            .map(|&(name, bytes)| (name.into(), bytes.into()));
        *self.state() = State {
            tag: Some(tag.into()),
            assets: assets.collect(),
            ..State::default()
        };
    }

    pub fn repository(&self) -> String {
        format!("{}/acme/tools", self.url)
    }
}

impl State {
    fn serve(&mut self, mut stream: &TcpStream, base: &str) {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let head = head.join("\n");
        let path = head.split(' ').nth(1).unwrap_or_default();
        let (status, body) = match self.body(path, base) {
            _ if self.is_down => (503, Vec::new()),
            Some(body) => (200, body),
            None => (404, Vec::new()),
        };
        let length = body.len();
        let is_cut = self.cuts && path.ends_with(".tar.gz");
        let reply =
            format!("HTTP/1.1 {status} -\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
        let sent = &body[..if is_cut { length / 2 } else { length }];
        let _ = stream.write_all(&[reply.as_bytes(), sent].concat());
        self.requests.push(head);
    }

    fn body(&self, path: &str, base: &str) -> Option<Vec<u8>> {
        if let Some(wanted) = path.strip_prefix("/download/") {
            let asset = self.assets.iter().find(|(name, _)| name == wanted);
            return asset.map(|(_, bytes)| bytes.clone());
        }
        let (tag, which) = (
            self.tag.as_ref()?,
            path.strip_prefix("/repos/acme/tools/releases/")?,
        );
        let listed = |(name, _): &(String, _)| json!({"name": name, "url": format!("{base}/download/{name}")});
        let assets: Vec<_> = self.assets.iter().map(listed).collect();
        let release =
            json!({"tag_name": tag, "created_at": "2026-01-01T00:00:00Z", "assets": assets});
        (which == "latest" || which == format!("tags/{tag}")).then(|| release.to_string().into())
    }
}

/// Puts the binary at `path`, as if it had been built with SQUAD_OC_RELEASE_REPO=`repository`.
pub fn install(world: &World, path: &Path, repository: &str) {
    static FIELD: LazyLock<usize> = LazyLock::new(|| {
        let label = regex::bytes::Regex::new("squad-oc release repository=").unwrap();
        label.find(&std::fs::read(binary()).unwrap()).unwrap().end()
    });
    world.write("../field", format!("{repository:\0<200}"));
    // Written from here, the file could still be open in another test's fork, and so refuse to run.
    let script = r#"mkdir -p "${2%/*}" && cp "$1" "$2" && dd if=../field of="$2" bs=1 seek="$3" conv=notrunc &&
        if [ "$(uname)" = Darwin ]; then codesign --force --sign - "$2"; fi"#;
    let mut shell = world.command("sh");
    shell.args(["-c", script, "sh"]).arg(binary()).arg(path);
    Outcome::from(shell.arg(FIELD.to_string()).output().unwrap()).ok();
}
