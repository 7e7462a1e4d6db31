//! `mcp serve`, behind the official TypeScript client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::world::peers;
use super::{World, binary};

/// Hangs up when it is dropped.
pub struct McpClient {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl World {
    pub fn connect_mcp(&self) -> McpClient {
        let mut node = self.command("node");
        node.arg(peers().join("mcp-client.mjs")).arg(binary());
        node.args(["mcp", "serve"]);
        let mut child = node
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        McpClient {
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }
}

impl McpClient {
    pub fn tools(&mut self) -> Value {
        self.send(&Value::Null);
        self.receive()["tools"].take()
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.begin(tool, arguments);
        self.finish().unwrap()
    }

    #[track_caller]
    pub fn expect(&mut self, tool: &str, arguments: Value, text: &str) -> String {
        let said = self.call(tool, arguments);
        assert!(said.contains(text), "no {text:?} in {said}");
        said
    }

    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, cause: &str) {
        self.begin(tool, arguments);
        let said = self.finish().unwrap_err();
        assert!(said.contains(cause), "no {cause:?} in {said}");
    }

    /// Makes a call without waiting for it; [`Self::finish`] does.
    pub fn begin(&mut self, tool: &str, arguments: Value) {
        self.send(&json!({"name": tool, "arguments": arguments}));
    }

    pub fn finish(&mut self) -> Result<String, String> {
        let result = self.receive();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }

    fn send(&mut self, request: &Value) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the client answers")
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.child.wait();
    }
}
