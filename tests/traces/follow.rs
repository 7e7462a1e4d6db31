//! `traces --follow --json`, running until it is dropped.

use std::process::Child;

use serde_json::Value;

use super::receiver::json_lines;
use crate::support::{World, signal, wait_until};

pub struct Follower {
    child: Child,
    output: tempfile::NamedTempFile,
}

impl Follower {
    pub fn start(world: &World) -> Self {
        let output = tempfile::NamedTempFile::new_in(&world.home).unwrap();
        let mut command = world.squad(&["traces", "--follow", "--json", "--last", "0"]);
        let child = command.stdout(output.reopen().unwrap()).spawn().unwrap();
        Self { child, output }
    }

    pub fn spans(&self) -> Vec<Value> {
        json_lines(&std::fs::read_to_string(&self.output).unwrap())
    }

    pub fn wait_for(&self, prompt: &str) {
        let is_asked = |span: &Value| span["prompt"] == prompt;
        wait_until(prompt, || self.spans().iter().any(is_asked));
    }

    pub fn interrupt(&mut self) {
        signal(self.child.id(), "INT");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
