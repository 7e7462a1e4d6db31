//! A pane for each running task. A pane closes itself, so it works the same in any terminal.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::board::{Board, Group, plain};
use super::tmux::Tmux;
use crate::error::{Context, Error, Result};
use crate::sys::lock::Lock;
use crate::sys::process;
use crate::task::TaskId;
use crate::ui;
use crate::workspace::Workspace;

/// Stands for the pane's command as one line for a shell.
const PLACEHOLDER: &str = "{command}";
const POLL: Duration = Duration::from_millis(200);

pub struct Panes<'w> {
    workspace: &'w Workspace,
    opener: Opener<'w>,
    /// Tasks that have had a pane in this run. They get no second, so a closed pane stays closed.
    served: BTreeSet<TaskId>,
    /// Some terminals' commands return at once, and others last as long as their window.
    started: Vec<tokio::process::Child>,
}

enum Opener<'w> {
    Tmux(Tmux),
    Own(&'w [String]),
}

impl<'w> Panes<'w> {
    pub fn new(workspace: &'w Workspace) -> Result<Self> {
        let opener = match (&workspace.settings.panes.command, Tmux::around_us()) {
            (Some(words), _) => Opener::Own(&words.0),
            (None, Some(tmux)) => Opener::Tmux(tmux),
            (None, None) => {
                return Err(Error::new(
                    "--panes does not know how to open a pane in this terminal",
                )
                .hint("run it inside tmux, or set `panes.command` in ~/.squad-oc/settings.toml"));
            }
        };
        Ok(Self {
            workspace,
            opener,
            served: BTreeSet::new(),
            started: Vec::new(),
        })
    }

    pub(super) async fn open_missing(&mut self, board: &Board) -> Result<()> {
        let open = board.ids(Group::Running).chain(board.ids(Group::Queued));
        self.served = open.filter(|id| self.served.contains(id)).collect();
        for id in board.ids(Group::Running) {
            // A window's step has no log to follow.
            if self.served.contains(&id)
                || self.workspace.ledger.get(id)?.awaited_window().is_some()
            {
                continue;
            }
            self.served.insert(id);
            if lock(self.workspace, id)?.is_some() {
                self.open(id).await.context(|| "cannot open a pane")?;
            }
        }
        let mut failure = None;
        self.started.retain_mut(|child| {
            let status = child.try_wait().ok().flatten();
            failure = failure.or(status.filter(|status| !status.success()));
            status.is_none()
        });
        failure.map_or(Ok(()), |status| {
            let message = format!("your `panes.command` ended with {status}");
            Err(Error::new(message).hint("try it by hand"))
        })
    }

    async fn open(&mut self, id: TaskId) -> Result<()> {
        let (ourselves, root) = (process::own_program()?, &self.workspace.project.root);
        let pane = [
            &ourselves.to_string_lossy(),
            "-C",
            &root.to_string_lossy(),
            "monitor",
            "--pane",
            &id.to_string(),
        ]
        .map(String::from);
        match &mut self.opener {
            Opener::Tmux(tmux) => tmux.open(&pane).await,
            Opener::Own(words) => {
                let words = filled(words, &pane)?;
                let mut command = process::command(&words[0]);
                command
                    .args(&words[1..])
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null());
                let child = command.spawn();
                let child = child.context(|| format!("cannot start `{}`", words[0]))?;
                self.started.push(child);
                Ok(())
            }
        }
    }
}

fn filled(words: &[String], pane: &[String]) -> Result<Vec<String>> {
    if !words.iter().any(|word| word.contains(PLACEHOLDER)) {
        return Ok([words, pane].concat());
    }
    let line = shlex::try_join(pane.iter().map(String::as_str))?;
    let fill = |word: &String| word.replace(PLACEHOLDER, &line);
    Ok(words.iter().map(fill).collect())
}

/// Held by the task's pane for as long as it is open.
fn lock(workspace: &Workspace, id: TaskId) -> Result<Option<Lock>> {
    Lock::try_acquire(&workspace.state_dir.join(format!("panes/{id}")))
}

/// What runs inside a pane: the task's log, until nothing has worked the task for a while.
pub async fn be_pane(workspace: &Workspace, id: TaskId) -> Result<()> {
    let Some(_sole) = lock(workspace, id)? else {
        return Ok(());
    };
    let (ledger, linger) = (&workspace.ledger, workspace.settings.panes.linger());
    let task = ledger.get(id)?;
    ui::line(format_args!("{} {}", task.reference(), plain(&task.title)))?;
    let (mut seen, mut rested) = (0, None);
    while rested.is_none_or(|since: Instant| since.elapsed() < linger) {
        let is_moving = workspace.requests().is_moving(id)?;
        for entry in ledger.log(id, seen)? {
            seen = entry.id;
            let indent = if entry.detail { "  " } else { "" };
            ui::line(format_args!("{indent}{}", entry.text))?;
        }
        if is_moving {
            rested = None;
        } else if rested.is_none() {
            rested = Some(Instant::now());
            ui::line(format_args!("This pane closes in {} s.", linger.as_secs()))?;
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
