//! Where a turn belongs: in a trace of its own, or under the tool call that asked a subagent.

use super::Ingest;
use crate::engine::opencode::database::{Database, Session};
use crate::error::Result;
use crate::sys::ids;
use crate::trace::history::CallName;
use crate::trace::turn::tool_span_id;

const MAX_DEPTH: usize = 32;

/// A session, then its parent, and so on. Never empty.
pub struct Lineage(pub Vec<Session>);

impl Lineage {
    pub fn of(database: &Database, session: &Session) -> Result<Self> {
        let mut sessions = vec![session.clone()];
        while let Some(parent) = sessions.last().and_then(|last| last.parent.as_ref())
            && let Some(parent) = database.session(parent)?
            && sessions.len() < MAX_DEPTH
        {
            sessions.push(parent);
        }
        Ok(Self(sessions))
    }

    pub fn own(&self) -> &Session {
        &self.0[0]
    }

    pub fn top(&self) -> &Session {
        &self.0[self.0.len() - 1]
    }
}

pub fn trace_id_of(session: &Session, turn: &str) -> String {
    ids::digest(format!("{} {turn}", session.id), 32)
}

/// The tool call that asked a subagent. Its ids are derived, so they are known before its span is written.
pub struct Asker {
    pub trace: String,
    pub span: String,
    /// `trace` is certain, but `span` may yet turn out to be another tool call's.
    pub is_provisional: bool,
}

impl Ingest<'_> {
    /// The tool call that had asked the first of `sessions` by the time `at`.
    pub(super) fn asker(&mut self, sessions: &[Session], at: i64) -> Result<Option<Asker>> {
        let [child, parent, ..] = sessions else {
            return Ok(None);
        };
        let Some(asked) = self.database.delegation(&parent.id, &child.id, at)? else {
            return Ok(None);
        };
        let recorded = self.history.call(&CallName::Message(&asked.reply.id))?;
        let recorded = recorded.map(|at| self.history.span_at(at)).transpose()?;
        let trace = match recorded.flatten() {
            Some(call) => call.trace_id,
            None => match self.asker(&sessions[1..], asked.reply.created)? {
                Some(above) => above.trace,
                None => trace_id_of(parent, &asked.reply.turn),
            },
        };
        Ok(Some(Asker {
            trace,
            span: tool_span_id(&asked.reply.id, &asked.tool),
            is_provisional: asked.is_provisional,
        }))
    }
}
