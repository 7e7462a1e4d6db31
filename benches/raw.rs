//! The least that any client can do to have OpenCode answer one prompt: the limit for our own speed.

use std::path::Path;

use serde_json::json;

use crate::support::{OpenCode, Version};

/// Starts a conversation, sends `text`, and reads the reply when it is whole.
pub fn prompt(server: &OpenCode, version: Version, directory: &Path, agent: &str, text: &str) {
    let post = |route: &str, body| server.post(route, directory, body);
    let reply = match version {
        Version::V1 => {
            let session = post("/session", json!({"title": "Raw"}))["id"].take();
            let route = format!("/session/{}/message", session.as_str().unwrap());
            let body = json!({"agent": agent, "parts": [{"type": "text", "text": text}]});
            post(&route, body)["info"].take()
        }
        Version::V2 => {
            let body =
                json!({"title": "Raw", "agent": agent, "location": {"directory": directory}});
            let session = post("/api/session", body)["data"]["id"].take();
            let session = session.as_str().unwrap();
            post(
                &format!("/api/session/{session}/prompt"),
                json!({"text": text}),
            );
            post(
                &format!("/api/experimental/session/{session}/wait"),
                json!({}),
            );
            // The newest message only says that the conversation is idle.
            let route = format!("/api/session/{session}/message?order=desc&limit=2");
            server.get(&route, directory)["data"][1].take()
        }
    };
    assert_eq!(reply["finish"], "stop", "{reply:#}");
}
