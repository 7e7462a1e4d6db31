//! Running the team's checks on a commit, and telling a new failure from one that the base has.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::error::{Error, Result};
use crate::git::Revision;
use crate::sys::{files, text};
use crate::task::{CheckOutcome, CheckResult, TaskId};
use crate::workspace::Workspace;
use crate::workspace::checkouts::pool::{Checkout, Pool, Purpose};
use crate::workspace::shell::{self, Ending, Ran};

/// How much of a failure's output a prompt or a pull request gets.
const EXCERPT_BYTES: usize = 6000;
const REMEMBERED_BASES: usize = 16;

/// One run of one command.
struct Trial {
    result: CheckResult,
    ran: Ran,
    is_setup: bool,
}

type Baseline = Rc<OnceCell<Rc<[Trial]>>>;

pub struct Checker<'w> {
    workspace: &'w Workspace,
    pool: Pool<'w>,
    baselines: RefCell<VecDeque<(String, Baseline)>>,
}

impl<'w> Checker<'w> {
    pub fn new(workspace: &'w Workspace, purpose: Purpose, size: usize) -> Result<Self> {
        Ok(Self {
            workspace,
            pool: Pool::new(workspace, purpose, size)?,
            baselines: RefCell::default(),
        })
    }

    /// A failure is tried once more, and then compared with the base.
    pub async fn judge(
        &'w self,
        id: TaskId,
        base: &Revision,
        commit: &str,
        commands: &[&str],
    ) -> Result<Vec<CheckResult>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let mut trials = self.try_on(commit, commands).await?;
        let worth_repeating = |trial: &Trial| {
            !trial.result.passed()
                && !matches!(trial.ran.ending, Ending::TimedOut | Ending::Stalled)
        };
        if trials.iter().any(worth_repeating) {
            self.workspace
                .ledger
                .note_activity(id, "a check failed; trying it once more")?;
            let first = std::mem::replace(&mut trials, self.try_on(commit, commands).await?);
            let failed_before = |command: &str| {
                first
                    .iter()
                    .any(|old| old.result.command == command && !old.result.passed())
            };
            for trial in trials
                .iter_mut()
                .filter(|trial| trial.result.passed() && failed_before(&trial.result.command))
            {
                trial.result.outcome = CheckOutcome::Flaky;
            }
        }
        for trial in trials.iter_mut().filter(|trial| !trial.result.passed()) {
            if self
                .baseline(base)
                .await?
                .iter()
                .any(|old| trial.fails_like(old))
            {
                trial.result.outcome = CheckOutcome::FailsOnBase;
            }
        }
        let log: Vec<_> = trials
            .iter()
            .map(|trial| format!("== {}\n{}\n", trial.result, trial.ran.output))
            .collect();
        files::write_private(&self.workspace.checks().check_log(id), log.concat())?;
        Ok(trials.into_iter().map(|trial| trial.result).collect())
    }

    /// Runs `setup` and then every one of `commands`, in a checkout cleaned of all but the caches.
    async fn try_on(&'w self, commit: &str, commands: &[&str]) -> Result<Vec<Trial>> {
        let checkout = self.pool.take(commit).await?;
        if let Some(failed) = checkout.prepare(commit).await? {
            return Ok(vec![Trial {
                is_setup: true,
                ..Trial::new(&failed.command, failed.ran, &[])
            }]);
        }
        let mut trials = Vec::new();
        for command in commands {
            trials.push(self.try_one(&checkout, commit, command).await?);
        }
        Ok(trials)
    }

    async fn try_one(&self, checkout: &Checkout<'_>, commit: &str, command: &str) -> Result<Trial> {
        let ran = shell::run(command, checkout, &self.workspace.settings.limits).await?;
        let altered = checkout.worktree.altered(commit).await?;
        if !altered.is_empty() {
            checkout
                .worktree
                .restore(commit, &self.workspace.checkouts().caches())
                .await?;
        }
        Ok(Trial::new(command, ran, &altered))
    }

    /// Every check on `base`, run once however many tasks ask.
    async fn baseline(&'w self, base: &Revision) -> Result<Rc<[Trial]>> {
        let baseline = self.known(base).unwrap_or_else(|| {
            let mut baselines = self.baselines.borrow_mut();
            baselines.truncate(REMEMBERED_BASES);
            baselines.push_front((base.tree.clone(), Baseline::default()));
            baselines[0].1.clone()
        });
        let commands = self.workspace.settings.check_commands();
        let run = || async { self.try_on(&base.commit, &commands).await.map(Rc::from) };
        baseline.get_or_try_init(run).await.cloned()
    }

    /// What fails on `base`, if it has been tried already.
    pub fn known_failures(&self, base: &Revision) -> Vec<CheckResult> {
        let trials = self
            .known(base)
            .and_then(|baseline| baseline.get().cloned())
            .unwrap_or_default();
        trials
            .iter()
            .map(|trial| &trial.result)
            .filter(|result| !result.passed())
            .cloned()
            .collect()
    }

    fn known(&self, base: &Revision) -> Option<Baseline> {
        let baselines = self.baselines.borrow();
        baselines
            .iter()
            .find(|(tree, _)| *tree == base.tree)
            .map(|(_, baseline)| baseline.clone())
    }

    /// Fails if no task could pass here. A failing test is no reason: fixing it may be the task.
    pub async fn require_tools(&'w self, base: &Revision) -> Result<()> {
        let settings = &self.workspace.settings;
        if settings.setup.is_empty() && settings.checks.is_empty() {
            return Ok(());
        }
        for trial in self.baseline(base).await?.iter() {
            let command = &trial.result.command;
            let said = || Error::new(text::tail(trial.ran.output.trim(), 1000));
            if trial.lacks_tool() {
                let hint = "install it, or correct `setup` and `checks` in .squad/squad.toml";
                return Err(said()
                    .context(format!("`{command}` needs a tool that is missing"))
                    .hint(hint));
            }
            if trial.is_setup {
                let message = format!("setup fails before any change: {}", trial.result);
                return Err(said()
                    .context(message)
                    .hint("correct `setup` in .squad/squad.toml"));
            }
        }
        Ok(())
    }
}

impl Trial {
    fn new(command: &str, ran: Ran, altered: &[String]) -> Self {
        let problem = match ran.ending {
            Ending::Exited(0) if altered.is_empty() => String::new(),
            Ending::Exited(0) => text::abridge(
                &format!("it alters tracked files: {}", altered.join(", ")),
                300,
            ),
            ending => ending.to_string(),
        };
        let (outcome, output) = match problem.as_str() {
            "" => (CheckOutcome::Passed, ""),
            _ => (
                CheckOutcome::Failed,
                text::tail(ran.output.trim_end(), EXCERPT_BYTES),
            ),
        };
        let (command, output, seconds) = (command.into(), output.into(), ran.took.as_secs_f64());
        Self {
            result: CheckResult {
                command,
                outcome,
                problem,
                output,
                seconds,
            },
            ran,
            is_setup: false,
        }
    }

    /// Shells say so with a code; make, Python and Cargo only in their last words.
    fn lacks_tool(&self) -> bool {
        let last_words = text::tail(self.ran.output.trim_end(), 600);
        let last_line = last_words.lines().last().unwrap_or_default();
        match self.ran.ending {
            Ending::Exited(126 | 127 | 9009) => true,
            Ending::Exited(1..) => {
                last_line.ends_with("] Error 127")
                    || (last_line.contains(": No module named ") && !last_line.contains("Error"))
                    || last_words.contains("error: no such command")
            }
            _ => false,
        }
    }

    /// Whether both runs complain of the same things. Times, counts and line numbers may differ.
    fn fails_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.result, &other.result);
        ours.command == theirs.command
            && ours.problem == theirs.problem
            && self.complaints() == other.complaints()
    }

    /// The lines that speak of failure, or every line if none does.
    fn complaints(&self) -> BTreeSet<String> {
        const SIGNS: [&str; 9] = [
            "fail", "error", "not ok", "panic", "assert", "expect", "actual", "✖", "✕",
        ];
        let without_numbers = |line: &str| {
            let words = line
                .split_whitespace()
                .filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            words.collect::<Vec<_>>().join(" ").to_lowercase()
        };
        let lines = self.ran.output.lines().map(without_numbers);
        let (complaints, others): (BTreeSet<_>, _) =
            lines.partition(|line| SIGNS.iter().any(|sign| line.contains(sign)));
        if complaints.is_empty() {
            others
        } else {
            complaints
        }
    }
}
