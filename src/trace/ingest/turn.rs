//! One stored turn: the calls that the file lacks, and the span that holds them.

use jiff::Timestamp;

use super::Ingest;
use super::lineage::{Lineage, trace_id_of};
use crate::engine::opencode::database::{Reply, Session, StoredTurn};
use crate::error::Result;
use crate::trace::Span;
use crate::trace::history::CallName;
use crate::trace::span::{AGENT, CHAT, PARENT_SESSION, SESSION, SESSION_GROUP, fit_text};
use crate::trace::turn::call_spans;

/// A killed server never finishes its turn, so a turn that is idle this long counts as abandoned.
const ABANDONED_AFTER_MS: i64 = 60 * 60 * 1000;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    /// It may yet go on, as when it waits for a permission.
    Abandoned,
    Over,
}

fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::UNIX_EPOCH)
}

impl Ingest<'_> {
    /// Adds to `spans` what the file lacks, and says whether the turn is settled.
    pub(super) fn turn(
        &mut self,
        lineage: &Lineage,
        turn: &StoredTurn,
        is_last: bool,
        spans: &mut Vec<Span>,
    ) -> Result<bool> {
        let (session, is_ours) = (lineage.own(), lineage.top().is_ours());
        let stage = self.stage(turn, is_last);
        let (recorded, missing) = self.sort_replies(session, turn, stage)?;
        let may_be_recording = self.quiet.is_none_or(|quiet| quiet <= time(turn.began));
        if recorded.is_none() && is_ours && may_be_recording {
            return Ok(false);
        }
        let mut calls = Vec::new();
        for reply in missing {
            calls.extend(self.database.call(reply)?);
        }
        let root = self.root_span(lineage, turn, stage)?;
        let is_settled = !root.is_open();
        let (parent, owns_root) = match &recorded {
            Some(call) if call.parent_span_id != root.span_id => (parent_of(call), false),
            Some(_) => (root, true),
            // A turn with no calls needs no root span if this program traced it, or a fork copied it.
            None if calls.is_empty() && (is_ours || session.inherited(turn.began)) => (root, false),
            None => (root, true),
        };
        let mut new: Vec<_> = calls
            .iter()
            .flat_map(|call| call_spans(&parent, call))
            .collect();
        if let Some(first) = new.first_mut().filter(|_| recorded.is_none()) {
            first.prompt = fit_text(&self.database.prompt(turn)?);
        }
        spans.append(&mut new);
        if owns_root && !self.history.has(&parent)? {
            spans.push(parent);
        }
        Ok(is_settled)
    }

    /// A session's total can include calls that left no message. Adds them as one call in its first turn.
    pub(super) fn unlisted_calls(
        &mut self,
        lineage: &Lineage,
        spans: &mut Vec<Span>,
    ) -> Result<()> {
        let session = lineage.own();
        let Some(total) = self.database.total(&session.id)? else {
            return Ok(());
        };
        let mut counted = self.history.total(&session.id)?;
        for call in spans.iter().filter(|span| span.name == CHAT) {
            counted.add(call.tokens(), call.cost);
        }
        let Some(rest) = total.beyond(&counted) else {
            return Ok(());
        };
        let turns = self.database.turns(&session.id, session.created)?;
        let Some(turn) = turns.first() else {
            return Ok(());
        };
        let parent = match self.sort_replies(session, turn, Stage::Over)? {
            (Some(recorded), _) => parent_of(&recorded),
            (None, _) => self.root_span(lineage, turn, Stage::Over)?,
        };
        let id = format!("{}-{}", session.id, total.tokens.total());
        let call = rest.to_call(id, &session.id, turn.began);
        spans.extend(call_spans(&parent, &call));
        Ok(())
    }

    pub(super) fn is_long_ago(&self, time: i64) -> bool {
        self.now.as_millisecond().saturating_sub(time) > ABANDONED_AFTER_MS
    }

    fn stage(&self, turn: &StoredTurn, is_last: bool) -> Stage {
        let last = &turn.replies[turn.replies.len() - 1];
        if !is_last || last.ends_its_turn {
            Stage::Over
        } else if self.is_long_ago(last.touched) {
            Stage::Abandoned
        } else {
            Stage::Running
        }
    }

    /// One of the turn's calls that the file has, and the final replies that it does not.
    fn sort_replies<'t>(
        &mut self,
        session: &Session,
        turn: &'t StoredTurn,
        stage: Stage,
    ) -> Result<(Option<Span>, Vec<&'t Reply>)> {
        let (mut recorded, mut missing) = (None, Vec::new());
        for reply in &turn.replies {
            let is_final = reply.is_complete
                || !session.inherited(reply.created)
                    && (stage == Stage::Over || stage == Stage::Abandoned && reply.is_measured());
            match self.find(session, reply)? {
                Some(at) => recorded = Some(at),
                None if is_final => missing.push(reply),
                None => {}
            }
        }
        let recorded = recorded.map(|at| self.history.span_at(at)).transpose()?;
        Ok((recorded.flatten(), missing))
    }

    /// Where the file has this call, whether it was seen live, read before, or copied by a fork.
    fn find(&self, session: &Session, reply: &Reply) -> Result<Option<i64>> {
        let history = &self.history;
        let (by_id, by_time) = (CallName::Message(&reply.id), CallName::Began(reply.created));
        let mut found = history.call(&by_id)?;
        if found.is_none() && session.inherited(reply.created) {
            return history.call(&by_time);
        }
        if found.is_none()
            && let Some(at) = history.call(&CallName::FirstOf(&session.id))?
            && self.database.is_first_reply(reply)?
        {
            history.name_call(&by_id, at)?;
            found = Some(at);
        }
        if let Some(at) = found {
            // The Go tool timed spans by its own clock. A fork's copy has OpenCode's time, so index that too.
            history.name_call(&by_time, at)?;
        }
        Ok(found)
    }

    fn root_span(&mut self, lineage: &Lineage, turn: &StoredTurn, stage: Stage) -> Result<Span> {
        let (first, last) = (&turn.replies[0], &turn.replies[turn.replies.len() - 1]);
        let trace_id = trace_id_of(lineage.own(), &turn.id);
        let mut span = Span::root(SESSION, &trace_id, time(turn.began))
            .attribute(AGENT, &first.charge.agent)
            .attribute("source", "sqlite")
            .attribute("message_id", &first.id)
            .attribute("parent_message_id", &turn.id);
        span.session_id = lineage.own().id.clone();
        if let Some(parent) = &lineage.own().parent {
            span = span
                .attribute(PARENT_SESSION, parent)
                .attribute(SESSION_GROUP, &lineage.top().id);
        }
        let is_running = stage == Stage::Running;
        let mut may_move = false;
        if let Some(asker) = self.asker(&lineage.0, turn.began)? {
            (span.trace_id, span.parent_span_id) = (asker.trace, asker.span);
            may_move = asker.is_provisional && !self.is_long_ago(last.touched);
        }
        let cut_off = (!is_running && !last.is_complete).then(|| "the turn never ended".into());
        let span = span.ended(time(last.touched), last.failure().or(cut_off));
        Ok(span.open_if(is_running || may_move))
    }
}

/// As much of a call's parent as is needed to give it another child.
fn parent_of(call: &Span) -> Span {
    Span {
        span_id: call.parent_span_id.clone(),
        ..call.clone()
    }
}
