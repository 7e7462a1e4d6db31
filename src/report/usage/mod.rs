//! What the project's model calls used and cost, and what that bought.

mod advice;
mod rows;
mod words;
mod worth;

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::delegation;
use crate::engine::Turn;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::runner::Zones;
use crate::settings::{OPENCODE, Settings};
use crate::task::{Outcome, TaskId};
use crate::team::{Project, Team};
use crate::trace::usage::{self, Conversations, Line, Tally};
use crate::workspace::{Workspace, existing_ledger};
use advice::Advice;
use rows::Table;
pub use rows::{By, Figures, Row};
pub use words::thousands;
pub use worth::saving_per_task;
use worth::{FirstPass, KeptOffManager, PerMergedTask};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub since: Option<Timestamp>,
    pub by: Vec<By>,
    pub rows: Vec<Row>,
    pub total: Figures,
    pub per_merged_task: PerMergedTask,
    pub first_pass: FirstPass,
    pub kept_off_manager: KeptOffManager,
    pub delegation: delegation::Tally,
    pub advice: Advice,
    pub budget: Zones,
    /// What could not be read, and so is left out, or could not be cached.
    pub problems: Vec<String>,
}

pub fn report(project: &Project, since: Option<Timestamp>, by: &[By]) -> Result<Report> {
    let (settings, team) = (Settings::load(&project.local_dir())?, Team::load(project)?);
    let ledger = existing_ledger(project)?;
    let conversations = Conversations::read(project, since)?;
    let start = since.unwrap_or(Timestamp::MIN);
    let outcomes = ledger.as_ref().map(|ledger| ledger.outcomes(None));
    let outcomes = outcomes.transpose()?.unwrap_or_default();

    let mut table = Table::new(by, &team);
    add_calls(&mut table, &conversations, ledger.as_ref(), start)?;
    let (rows, total) = table.finish(outcomes.iter().map(|(_, outcome)| outcome));

    let recent = outcomes.iter().filter(|(at, _)| *at >= start);
    let recent: Vec<&Outcome> = recent.map(|(_, outcome)| outcome).collect();
    let budget = Zones::read(&settings, ledger.as_ref())?;
    Ok(Report {
        since,
        by: by.into(),
        rows,
        total,
        per_merged_task: PerMergedTask::of(&recent),
        first_pass: FirstPass::of(&recent),
        kept_off_manager: KeptOffManager::of(&recent),
        delegation: delegation::tally(project, since)?,
        advice: Advice::of(&recent, &settings, &budget),
        budget,
        problems: conversations.problems,
    })
}

/// Puts a `run`'s calls in the ledger if no local database has them, as when the server is remote.
pub async fn keep_if_unrecorded(project: &Project, turn: &Turn) -> Result<()> {
    if let Some(first) = turn.calls.first()
        && !usage::is_in_database(project, &first.conversation)
    {
        let ledger = Workspace::open(project.clone()).await?.ledger;
        // A subagent's calls belong to the conversation that started it.
        let conversation = turn.conversation.as_ref().unwrap_or(&first.conversation);
        for mut call in turn.calls.iter().cloned() {
            call.conversation = conversation.clone();
            ledger.count_call(None, OPENCODE, &call)?;
        }
    }
    Ok(())
}

/// What the ledger knows of a conversation that an engine has recorded too.
#[derive(Default)]
struct TaskConversation {
    task: Option<TaskId>,
    agent: String,
    /// How many of the ledger's calls have not been found in the engine's records.
    unrecorded: u32,
    /// The engine, model and time of each unmeasured call.
    unmeasured: Vec<(String, String, Timestamp)>,
}

impl TaskConversation {
    fn note(&mut self, task: Option<TaskId>, line: &Line) {
        if self.task.is_none() {
            (self.task, self.agent) = (task, line.agent.into());
        }
        self.unrecorded += line.tally.calls;
        let call = (line.engine.into(), line.model.into(), line.at);
        self.unmeasured
            .extend(std::iter::repeat_n(call, line.tally.unmeasured as usize));
    }
}

/// A task's conversation is in the ledger, and for a while in its engine's records too. The engine's
/// figures then win, since they include turns that a person added; the ledger names the task and member.
fn add_calls(
    table: &mut Table,
    conversations: &Conversations,
    ledger: Option<&Ledger>,
    since: Timestamp,
) -> Result<()> {
    let mut of_tasks = HashMap::<&str, TaskConversation>::new();
    if let Some(ledger) = ledger {
        let recorded: HashSet<&str> = conversations.ids().collect();
        ledger.spending(since, |task, line| match recorded.get(line.conversation) {
            Some(_) if task.is_none() => {}
            Some(id) => of_tasks.entry(id).or_default().note(task, &line),
            None => table.add(task, &line),
        })?;
    }
    for line in conversations.lines() {
        match of_tasks.get_mut(line.conversation) {
            Some(known) => {
                known.unrecorded = known.unrecorded.saturating_sub(line.tally.calls);
                let agent = &known.agent;
                table.add(known.task, &Line { agent, ..line });
            }
            None => table.add(None, &line),
        }
    }
    for (conversation, known) in &of_tasks {
        // An engine keeps no record of a call that was stopped before it was answered.
        for (engine, model, at) in known.unmeasured.iter().take(known.unrecorded as usize) {
            let (agent, tally) = (&known.agent, &Tally::of_unmeasured());
            let line = Line {
                engine,
                conversation,
                title: "",
                agent,
                model,
                at: *at,
                tally,
            };
            table.add(known.task, &line);
        }
    }
    Ok(())
}
