//! Version 2's tables. One row has a whole model call, with its text and all its tools' output.
//!
//! On an upgrade, version 2 copies version 1's messages under the same ids, but without the cost
//! of compactions, and version 1 may go on writing to its own. So those messages are read only from version 1's tables.

mod message;

use rusqlite::OptionalExtension;

use super::format::{ChargeVisitor, Format};
use super::records::{Charge, Content, Reply, StoredTurn, Total};
use super::{Database, OWN_TITLE};
use crate::engine::Tokens;
use crate::error::Result;

pub const SESSIONS: &str = "session_v2";
pub const MESSAGES: &str = "session_message";

pub struct Tables {
    /// Whether version 1's tables are read too.
    pub beside_v1: bool,
}

impl Tables {
    /// SQL for whether the message `m` is version 2's own.
    fn is_own(&self) -> &'static str {
        match self.beside_v1 {
            true => "NOT EXISTS (SELECT 1 FROM message WHERE id = m.id)",
            false => "1",
        }
    }

    fn turns_within(
        &self,
        from: &Database,
        session: &str,
        [since, until]: [i64; 2],
    ) -> Result<Vec<StoredTurn>> {
        // `+` keeps SQLite from an index whose rows it would have to sort, output and all.
        let sql = format!(
            "SELECT id, time_created, time_updated, type, data FROM session_message m
             WHERE session_id = ? AND +time_created BETWEEN ? AND ?
               AND +type IN ('user', 'assistant', 'compaction', 'idle') AND {} ORDER BY seq",
            self.is_own()
        );
        let mut turns = Vec::<StoredTurn>::new();
        // The id and time of the turn that is under way.
        let mut current: Option<(String, i64)> = None;
        let values = (session, since, until);
        from.each_row(MESSAGES, Some(session), &sql, values, |row| {
            let (start, kind) = ((row.get(0)?, row.get(1)?), row.get_ref(3)?.as_str()?);
            let is_current =
                |turn: &&mut StoredTurn| current.as_ref().is_some_and(|it| it.0 == turn.id);
            let (turn, data) = (turns.last_mut().filter(is_current), row.get_ref(4)?);
            match kind {
                "user" => current = Some(start),
                "idle" => {
                    current = None;
                    if let Some(last) = turn.and_then(|turn| turn.replies.last_mut()) {
                        last.ends_its_turn = true;
                        last.later_error = message::failure_of_turn(data.as_bytes()?)?;
                    }
                }
                _ => {
                    let (id, began) = current.get_or_insert(start).clone();
                    let reply = message::reply(session, &id, row)?;
                    match turn {
                        Some(turn) => turn.replies.push(reply),
                        None => turns.push(StoredTurn {
                            id,
                            began,
                            replies: vec![reply],
                        }),
                    }
                }
            }
            Ok(())
        })?;
        // Until the turn is over, a failed call may be tried again in the same row.
        if let Some(last) = turns.last_mut().and_then(|turn| turn.replies.last_mut())
            && last.error.is_some()
            && !last.ends_its_turn
        {
            last.is_complete = false;
        }
        Ok(turns)
    }
}

impl Format for Tables {
    fn schema(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (
                SESSIONS,
                "id parent_id directory title version time_created time_updated cost \
                 tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write",
            ),
            (
                MESSAGES,
                "id session_id type seq time_created time_updated data",
            ),
        ]
    }

    fn sessions(&self) -> &'static str {
        SESSIONS
    }

    fn messages(&self) -> &'static str {
        MESSAGES
    }

    /// A task's conversation is the child of an empty one, which keeps OpenCode's service from
    /// resuming it. No model asked for it, so it is no subagent.
    fn parent(&self) -> String {
        format!(
            "CASE WHEN title GLOB '{OWN_TITLE}*' AND NOT EXISTS (
                 SELECT 1 FROM session_message
                 WHERE session_id = s.parent_id AND type = 'assistant' AND time_created <= s.time_created
             ) THEN NULL ELSE parent_id END"
        )
    }

    fn charges(&self, from: &Database, session: &str, visit: ChargeVisitor) -> Result<()> {
        let sql = format!(
            "SELECT id, time_created, type, data FROM session_message m
             WHERE session_id = ? AND +type IN ('assistant', 'compaction') AND {} ORDER BY seq",
            self.is_own()
        );
        let mut ends = Vec::new();
        from.each_row(MESSAGES, Some(session), &sql, [session], |row| {
            let (at, kind) = (row.get(1)?, row.get_ref(2)?.as_str()?);
            let read = message::charge(kind, row.get_ref(3)?.as_bytes()?, &mut ends);
            let charge = read.inspect_err(|_| visit(at, &Charge::UNKNOWN))?;
            visit(at, &charge);
            Ok(())
        })
    }

    /// The total of a session imported from version 1 is skipped: it includes what version 1 had spent.
    fn total(&self, from: &Database, session: &str) -> Result<Option<Total>> {
        let sql =
            "SELECT id, cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read,
                     tokens_cache_write FROM session_v2 WHERE id = ? AND version NOT GLOB '[01].*'";
        let mut total = None;
        from.each_row(SESSIONS, None, sql, [session], |row| {
            let count = |column| row.get(column).map(|count: f64| count as u64);
            let tokens = Tokens {
                input: count(2)?,
                output: count(3)?,
                reasoning: count(4)?,
                cache_read: count(5)?,
                cache_write: count(6)?,
            };
            let dollars = row.get(1)?;
            total = Some(Total { tokens, dollars });
            Ok(())
        })?;
        Ok(total)
    }

    fn turns(&self, from: &Database, session: &str, since: i64) -> Result<Vec<StoredTurn>> {
        self.turns_within(from, session, [since, i64::MAX])
    }

    fn askers(&self, from: &Database, session: &str, at: i64) -> Result<Vec<Reply>> {
        // The turn before too, as a subagent in the background may start after the next prompt.
        let sql = "SELECT time_created FROM session_message
                   WHERE session_id = ? AND type = 'user' AND time_created <= ?
                   ORDER BY seq DESC LIMIT 1 OFFSET 1";
        let mut query = from.connection.prepare_cached(sql)?;
        let since = query
            .query_row((session, at), |row| row.get(0))
            .optional()?;
        let turns = self.turns_within(from, session, [since.unwrap_or(0), at])?;
        let replies = turns.into_iter().flat_map(|turn| turn.replies);
        Ok(replies.rev().collect())
    }

    fn prompt(&self, from: &Database, session: &str, turn: &str) -> Result<String> {
        let sql = "SELECT id, data FROM session_message WHERE id = ? AND type = 'user'";
        let mut text = String::new();
        from.each_row(MESSAGES, Some(session), sql, [turn], |row| {
            text = message::prompt(row.get_ref(1)?.as_bytes()?)?;
            Ok(())
        })?;
        Ok(text)
    }

    fn content(&self, _: &Database, reply: &Reply) -> Result<Content> {
        Ok(reply.content.clone())
    }
}
