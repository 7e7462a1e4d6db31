//! A collector that shares no code with the exporter: `receiver.py`.

use std::path::Path;
use std::process::{Child, Command};

use serde_json::Value;

use crate::support::{Outcome, World, wait_until};

pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

pub struct Receiver {
    pub port: u16,
    child: Child,
    output: tempfile::NamedTempFile,
}

fn command(world: &World, args: &[&str]) -> Command {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut python = world.command(tests.join("peers/venv/bin/python"));
    python.arg(tests.join("traces/receiver.py")).args(args);
    python.env("GRPC_VERBOSITY", "ERROR");
    python
}

/// A last line that is still being written is left out.
pub fn json_lines(text: &str) -> Vec<Value> {
    let lines = text.split_inclusive('\n');
    let whole = lines.filter(|line| line.ends_with('\n'));
    whole
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn decode(world: &World, file: &str) -> Vec<Value> {
    let output = command(world, &[file]).output().unwrap();
    json_lines(&Outcome::from(output).ok().stdout)
}

impl Receiver {
    pub fn start(world: &World, args: &[&str]) -> Self {
        let output = tempfile::NamedTempFile::new_in(&world.home).unwrap();
        let child = command(world, args)
            .stdout(output.reopen().unwrap())
            .spawn();
        let child = child.expect("scripts/install-peers has been run");
        let mut receiver = Self {
            port: 0,
            child,
            output,
        };
        wait_until("the receiver listens", || {
            assert!(!receiver.has_ended());
            !receiver.lines().is_empty()
        });
        receiver.port = receiver.lines()[0].as_u64().unwrap() as u16;
        receiver
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn lines(&self) -> Vec<Value> {
        json_lines(&std::fs::read_to_string(&self.output).unwrap())
    }

    pub fn spans(&self) -> Vec<Value> {
        self.lines().split_off(1)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Writes `authority`, `server` and `client` into the home folder, each as `.pem` and `.key`.
pub fn make_keys(world: &World) {
    let signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=IP:127.0.0.1";
    for (name, more) in [("authority", ""), ("server", signed), ("client", signed)] {
        let args = format!(
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        let mut openssl = world.command("openssl");
        openssl
            .current_dir(&world.home)
            .args(args.split_whitespace());
        Outcome::from(openssl.output().unwrap()).ok();
    }
}
