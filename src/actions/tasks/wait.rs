//! Blocking until there is something to act on, so that nobody has to poll.

use std::fmt;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use super::summary::Summary;
use crate::actions::Caller;
use crate::error::{Error, Result};
use crate::ledger::Letter;
use crate::task::{State, Task, TaskId};
use crate::workspace::Workspace;

/// Below the minute after which most MCP clients give a call up.
pub const WAIT_SECONDS: u32 = 50;
const MOST_SECONDS: u32 = 3600;
/// How often to look for a killed runner, which cannot record its own end.
const PULSE: Duration = Duration::from_secs(2);
/// How long a runner may take to start after a window has acted.
const HANDOVER: SignedDuration = SignedDuration::from_secs(60);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub timed_out: bool,
    pub tasks: Vec<Summary>,
    /// Tasks that are unfinished, and that nothing is working.
    pub stalled: Vec<TaskId>,
    pub mail: Vec<Letter>,
}

impl fmt::Display for Waited {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> = self.tasks.iter().map(Summary::outcome).collect();
        lines.extend(self.stalled.iter().map(|id| {
            format!("Nothing is working t{id}; `squad-oc task run {id} --detach` starts it.")
        }));
        lines.extend(self.mail.iter().map(ToString::to_string));
        if self.timed_out {
            lines.push("The time is up; wait again to go on.".into());
        } else if lines.is_empty() {
            lines.push("No task is under way.".into());
        }
        formatter.write_str(&lines.join("\n"))
    }
}

pub fn time_limit(seconds: u32) -> Result<Instant> {
    if seconds > MOST_SECONDS {
        return Err(Error::usage(format!("{seconds} seconds is too long"))
            .hint(format!("give at most {MOST_SECONDS}")));
    }
    Ok(Instant::now() + Duration::from_secs(seconds.into()))
}

/// Waits until none of `ids` is being worked, or a window has mail. With no ids, a window waits
/// only for mail, and the user for every unfinished task.
pub async fn wait(
    workspace: &Workspace,
    caller: &Caller,
    mut ids: Vec<TaskId>,
    seconds: u32,
) -> Result<Waited> {
    let (ledger, deadline) = (&workspace.ledger, time_limit(seconds)?);
    let window = caller.window.as_deref();
    if ids.is_empty() && window.is_none() {
        let unfinished = ledger.in_states(&State::UNFINISHED)?;
        ids.extend(unfinished.iter().map(|task| task.id));
    }
    loop {
        let seen = ledger.version()?;
        caller.answer_ping(workspace)?;
        workspace.requests().notice_dead_runner()?;
        let (tasks, mut stalled, mut moving) = (ledger.get_all(&ids)?, Vec::new(), false);
        for task in tasks
            .iter()
            .filter(|it| State::UNFINISHED.contains(&it.state()))
        {
            if will_move(workspace, task)? {
                moving = true;
            } else {
                stalled.push(task.id);
            }
        }
        // A task that ended between the two looks is not stalled.
        if !stalled.is_empty() && ledger.version()? != seen {
            continue;
        }
        let mail = window.map(|_| caller.read_mail(workspace)).transpose()?;
        let mail = mail.unwrap_or_default();
        let is_over = !mail.is_empty() || !(moving || (ids.is_empty() && window.is_some()));
        if is_over || Instant::now() >= deadline {
            return Ok(Waited {
                timed_out: !is_over,
                tasks: tasks.iter().map(Summary::of).collect(),
                stalled,
                mail,
            });
        }
        let until = deadline.min(Instant::now() + PULSE);
        let news = timeout_at(until, ledger.changed_since(seen));
        news.await.unwrap_or(Ok(()))?;
    }
}

fn will_move(workspace: &Workspace, task: &Task) -> Result<bool> {
    let is_at_a_window = |task: &Task| {
        let has_just_acted = task.assignment.is_some()
            && task.hold.is_none()
            && task.updated > Timestamp::now() - HANDOVER;
        task.awaited_window().is_some() || has_just_acted
    };
    Ok(is_at_a_window(task)
        || workspace.ledger.ancestors(task)?.iter().any(is_at_a_window)
        || workspace.requests().is_moving(task.id)?)
}
