//! The events of OpenCode 2. Each says only what is new, so the calls under way are remembered.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::engine::UNKNOWN_MODEL;
use crate::engine::fault::Fault;
use crate::engine::opencode::client::text;
use crate::engine::opencode::update::{
    Ask, Call, Content, Delta, Part, Problem, ToolUse, Update, Usage, timestamp,
};
use crate::sys::json::items;

/// All that [`Decoder`] reads. The stream has every directory's events, and drops a reader that falls behind.
pub const TYPES: &str = "session.created session.step.started session.step.ended session.step.failed \
    session.text.started session.text.delta session.text.ended session.reasoning.delta \
    session.tool.input.started session.tool.input.delta session.tool.called session.tool.progress \
    session.tool.success session.tool.failed session.retry.scheduled session.compaction.started \
    session.compaction.delta session.compaction.ended session.compaction.failed \
    session.execution.succeeded session.execution.failed session.execution.interrupted \
    permission.asked form.created";

#[derive(Deserialize)]
struct Event {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    created: f64,
    data: Value,
}

#[derive(Default)]
pub struct Decoder {
    /// By conversation: its latest model call, and the summary that is being written.
    calls: HashMap<String, Call>,
    summaries: HashMap<String, Call>,
    /// By conversation and id, until they end.
    tools: HashMap<(String, String), ToolUse>,
    /// By conversation: until when it can have no model call that is yet to be announced.
    quiet_until: HashMap<String, Timestamp>,
}

impl Decoder {
    pub fn decode(&mut self, event: &str) -> Vec<Update> {
        let event = serde_json::from_str(event).ok();
        event
            .and_then(|event| self.updates(&event))
            .unwrap_or_default()
    }

    fn updates(&mut self, event: &Event) -> Option<Vec<Update>> {
        let (data, now) = (&event.data, timestamp(event.created));
        let (session, message) = (text(&data["sessionID"]), text(&data["assistantMessageID"]));
        let text_part = format!("{message}/{}", data["ordinal"]);
        let part = |id, content| {
            Update::Part(Part {
                id,
                call: message.clone(),
                content,
            })
        };
        let kind = event.kind.trim_start_matches("session.");
        self.note_quiet(kind, &session, data);
        let update = match kind {
            "created" => Update::Subagent {
                session,
                parent: data["parentID"].as_str()?.into(),
            },
            "step.started" => {
                let call = Call {
                    id: message,
                    session: session.clone(),
                    agent: text(&data["agent"]),
                    provider: text(&data["model"]["providerID"]),
                    model: text(&data["model"]["id"]),
                    created: data["started"].as_f64().map_or(now, timestamp),
                    ..Call::default()
                };
                self.calls.insert(session, call.clone());
                Update::Call(Box::new(call))
            }
            "step.ended" | "step.failed" => {
                return Some(ended(self.calls.get(&session)?.clone(), data, now));
            }
            "compaction.started" => {
                // Only a summary that succeeds names its model. It is the conversation's, unless set otherwise.
                let last = self.calls.get(&session).cloned().unwrap_or_default();
                let call = Call {
                    // The message's id, by which the database identifies the call.
                    id: event.id.replace("evt_", "msg_"),
                    session: session.clone(),
                    agent: "compaction".into(),
                    created: now,
                    is_summary: true,
                    ..last
                };
                self.summaries.insert(session, call.clone());
                Update::Call(Box::new(call))
            }
            "compaction.ended" | "compaction.failed" => {
                return Some(ended(self.summaries.remove(&session)?, data, now));
            }
            "text.started" | "text.ended" => part(text_part, Content::Text(text(&data["text"]))),
            "text.delta" => Update::Delta(Delta {
                session,
                part: text_part,
                text: text(&data["delta"]),
            }),
            "reasoning.delta" | "tool.input.delta" | "compaction.delta" => Update::Busy { session },
            "tool.input.started" => {
                let tool = ToolUse {
                    id: text(&data["id"]),
                    name: text(&data["name"]),
                    start: now,
                    ..ToolUse::default()
                };
                self.tools.insert((session.clone(), tool.id.clone()), tool);
                Update::Busy { session }
            }
            kind @ ("tool.called" | "tool.progress" | "tool.success" | "tool.failed") => {
                let tool = self.tool(kind, (session, text(&data["id"])), data, now)?;
                part(tool.id.clone(), Content::Tool(Box::new(tool)))
            }
            "retry.scheduled" => Update::Retry {
                session,
                fault: fault(&data["error"]),
                at: timestamp(data["at"].as_f64()?),
            },
            "execution.succeeded" | "execution.failed" => {
                self.calls.remove(&session);
                Update::Ended {
                    session,
                    problem: data.get("error").map(problem),
                }
            }
            "execution.interrupted" => return Some(self.interrupted(session, event)),
            "permission.asked" => {
                let resources: Vec<_> = items(&data["resources"]).map(text).collect();
                Update::Permission(Ask {
                    id: text(&data["id"]),
                    session,
                    wishes: vec![format!(
                        "{} {}",
                        text(&data["action"]),
                        resources.join(", ")
                    )],
                })
            }
            "form.created" => Update::Question(Ask {
                id: text(&data["form"]["id"]),
                session: text(&data["form"]["sessionID"]),
                wishes: vec![text(&data["form"]["title"])],
            }),
            _ => return None,
        };
        Some(vec![update])
    }

    fn note_quiet(&mut self, kind: &str, session: &str, data: &Value) {
        let until = match kind {
            "step.started" | "compaction.started" => Timestamp::MAX,
            "step.ended" | "compaction.ended" => Timestamp::MIN,
            "retry.scheduled" => data["at"].as_f64().map_or(Timestamp::MAX, timestamp),
            _ => return,
        };
        self.quiet_until.insert(session.into(), until);
    }

    /// A call is announced only when its reply begins. One that is stopped sooner may still be charged for.
    fn interrupted(&mut self, session: String, event: &Event) -> Vec<Update> {
        let (now, mut updates) = (timestamp(event.created), Vec::new());
        if self.quiet_until.remove(&session) < Some(now) {
            let last = self.calls.remove(&session);
            let (provider, model) = last
                .map_or(("opencode".into(), UNKNOWN_MODEL.into()), |last| {
                    (last.provider, last.model)
                });
            updates.push(Update::Call(Box::new(Call {
                id: event.id.clone(),
                session: session.clone(),
                provider,
                model,
                created: now,
                problem: Some(Problem::Aborted),
                ..Call::default()
            })));
        }
        let problem = Some(Problem::Aborted);
        updates.push(Update::Ended { session, problem });
        updates
    }

    fn tool(
        &mut self,
        kind: &str,
        key: (String, String),
        data: &Value,
        now: Timestamp,
    ) -> Option<ToolUse> {
        let tool = self.tools.get_mut(&key)?;
        if let Some(subagent) = data["metadata"]["sessionID"].as_str() {
            tool.subagent = Some(subagent.into());
        }
        match kind {
            "tool.called" => (tool.input, tool.start) = (data["input"].clone(), now),
            "tool.progress" => {}
            _ => {
                let said = items(&data["content"])
                    .map(|part| &part["text"])
                    .chain([&data["error"]["message"]]);
                let exit = data["metadata"]["exit"].as_i64();
                (tool.end, tool.result) = (Some(now), said.map(text).collect());
                tool.failed = kind == "tool.failed" || exit.is_some_and(|code| code != 0);
                return self.tools.remove(&key);
            }
        }
        Some(tool.clone())
    }
}

fn ended(mut call: Call, data: &Value, now: Timestamp) -> Vec<Update> {
    if let Some(model) = data.get("model") {
        (call.provider, call.model) = (text(&model["providerID"]), text(&model["id"]));
    }
    call.completed = Some(now);
    call.tokens = Usage::deserialize(&data["tokens"])
        .unwrap_or_default()
        .into();
    call.cost = data["cost"].as_f64().unwrap_or_default();
    call.finish = data["finish"].as_str().map(String::from);
    call.problem = data.get("error").map(problem);
    let finish = Part {
        id: String::new(),
        call: call.id.clone(),
        content: Content::Finish,
    };
    vec![Update::Part(finish), Update::Call(Box::new(call))]
}

fn problem(error: &Value) -> Problem {
    if error["type"] == "aborted" {
        Problem::Aborted
    } else {
        Problem::Fault(fault(error))
    }
}

fn fault(error: &Value) -> Fault {
    let wait = error["retryAfterMs"]
        .as_i64()
        .map(SignedDuration::from_millis);
    Fault {
        message: text(&error["message"]),
        // An error in mid-stream comes with the status of the stream's start.
        status: error["status"].as_u64().filter(|status| *status >= 400),
        details: text(&error["type"]) + " " + &text(&error["response"]["body"]),
        retry_at: wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_events() {
        let seeds = [
            r#"{"id":"1","type":"session.step.started","data":{"sessionID":"s","assistantMessageID":"m","started":1}}
{"id":"2","type":"session.tool.input.started","data":{"sessionID":"s","id":"t","name":"read"}}
{"id":"3","type":"session.tool.failed","created":2,"data":{"sessionID":"s","id":"t","error":{"message":"no"}}}
{"id":"4","type":"session.step.failed","data":{"sessionID":"s","tokens":{"input":1},"error":{"retryAfterMs":9}}}"#,
        ];
        crate::sys::fuzz::run(&seeds, |events| {
            let mut decoder = Decoder::default();
            let updates: Vec<_> = events.lines().flat_map(|it| decoder.decode(it)).collect();
            for pair in updates.windows(2) {
                if let Update::Part(part) = &pair[0]
                    && matches!(part.content, Content::Finish)
                {
                    assert!(
                        matches!(&pair[1], Update::Call(it) if it.id == part.call && it.completed.is_some())
                    );
                }
            }
        });
    }
}
