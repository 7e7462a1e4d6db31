//! A project with its repository, settings and ledger: what every command about tasks starts from.

use std::io::ErrorKind;
use std::path::PathBuf;

use tokio::sync::OnceCell;

use super::confinement::Confinement;
use crate::error::{Error, Result};
use crate::git::layout::{self, scope};
use crate::git::{Repository, Revision};
use crate::settings::Settings;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::task::{Event, Ledger, NewTask, State, Task, TaskId};
use crate::team::Project;

const LEDGER: &str = "ledger.db";

/// A disk with less than this free is full.
const ROOM_BYTES: usize = 1 << 20;

/// GitHub's own limits are 256 and 65,536 characters.
const MAX_TITLE_BYTES: usize = 1024;
const MAX_BODY_BYTES: usize = 256 << 10;

pub struct Workspace {
    pub project: Project,
    pub repository: Repository,
    pub settings: Settings,
    pub ledger: Ledger,
    /// Private to the user, and shared by all worktrees of the repository.
    pub state_dir: PathBuf,
    /// Set once this process, as the runner, has made ready.
    pub(super) confinement: OnceCell<Confinement>,
}

/// The project's ledger, if it has one. Starts no git process and creates nothing.
pub fn existing_ledger(project: &Project) -> Result<Option<Ledger>> {
    let path = crate::git::Layout::of(&project.root)?
        .state_dir()
        .join(LEDGER);
    path.is_file().then(|| Ledger::open(&path)).transpose()
}

impl Workspace {
    pub async fn open(project: Project) -> Result<Self> {
        let settings = Settings::load(&project.local_dir())?;
        let repository = Repository::open_or_borrow(&project.root, &settings.caches).await?;
        let state_dir = repository.common_dir.join(scope(&repository.prefix));
        files::create_private_dir(&state_dir)?;
        let ledger = Ledger::open(&state_dir.join(LEDGER))?;
        Ok(Self {
            project,
            repository,
            settings,
            ledger,
            state_dir,
            confinement: OnceCell::new(),
        })
    }

    pub(super) fn confinement(&self) -> Result<&Confinement> {
        self.confinement
            .get()
            .ok_or_else(|| Error::new("the sandbox has not been set up"))
    }

    /// `adjust` can fill in facts before anyone sees the task, such as those from another machine.
    pub async fn add_task(
        &self,
        new: NewTask,
        base: Revision,
        adjust: impl FnOnce(&mut Task),
    ) -> Result<Task> {
        if new.title.trim().is_empty() {
            return Err(Error::usage("the task has no title").hint("say in one line what to do"));
        }
        for (part, text, limit) in [
            ("title", &new.title, MAX_TITLE_BYTES),
            ("body", &new.body, MAX_BODY_BYTES),
        ] {
            if text.len() > limit {
                return Err(
                    Error::usage(format!("the task's {part} is over {} KiB", limit >> 10))
                        .hint("put the details in a file of the project, and name that file"),
                );
            }
        }
        let task = self
            .ledger
            .add(new, base, self.settings.limits.rounds.get(), adjust)?;
        self.protect(task.id, &task.base).await?;
        Ok(task)
    }

    /// Keeps a task's base from git's garbage collection.
    pub(super) async fn protect(&self, id: TaskId, base: &Revision) -> Result<()> {
        self.repository
            .set_refs(&[self.private_ref("base", id)], &base.commit)
            .await
    }

    /// Likewise for the user's files after a merge, whose parent is their files before it.
    pub async fn keep_for_undo(&self, id: TaskId, after: &Revision) -> Result<()> {
        self.repository
            .set_refs(&[self.private_ref("undo", id)], &after.commit)
            .await
    }

    pub(super) fn private_ref(&self, kind: &str, id: impl std::fmt::Display) -> String {
        format!("refs/{}/{kind}/{id}", scope(&self.repository.prefix))
    }

    /// The runner's lock, unless another process is the runner.
    pub(super) fn elect(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.state_dir.join("runner.lock"))
    }

    pub(super) fn checkouts_dir(&self) -> Result<PathBuf> {
        layout::checkouts_dir(&self.state_dir)
    }

    /// On a full disk agents and checks fail in words of their own, and every task would meet that.
    pub(super) fn require_room(&self) -> Result<()> {
        for folder in [self.checkouts_dir()?, self.state_dir.clone()] {
            let probe = tempfile::tempfile_in(&folder)
                .and_then(|mut file| std::io::Write::write_all(&mut file, &vec![1; ROOM_BYTES]));
            if let Err(error) = probe
                && matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                )
            {
                let place = format!("cannot write in {}", folder.display());
                return Err(Error::from(error).context(place).of_storage());
            }
        }
        Ok(())
    }

    /// What the task's checks last printed.
    pub fn check_log(&self, id: TaskId) -> PathBuf {
        self.state_dir.join(format!("logs/t{id}-checks.log"))
    }

    /// Corrects tasks that only seem to be running, because their runner was killed.
    pub fn notice_dead_runner(&self) -> Result<()> {
        if !self.running()?.is_empty()
            && let Some(_runner) = self.elect()?
        {
            self.interrupt_running()?;
        }
        Ok(())
    }

    pub(super) fn interrupt_running(&self) -> Result<()> {
        for task in self.running()? {
            self.ledger.record(task.id, Event::Interrupted)?;
        }
        Ok(())
    }

    fn running(&self) -> Result<Vec<Task>> {
        let begun = [State::Working, State::Checking, State::Reviewing];
        let mut tasks = self.ledger.in_states(&begun)?;
        // A window's step needs no runner.
        tasks.retain(|task| task.running.is_some());
        Ok(tasks)
    }

    /// The team's checks that cover the `changed` paths, then the task's own.
    pub(super) fn checks_for<'a>(
        &'a self,
        task: &'a Task,
        changed: &[String],
    ) -> Result<Vec<&'a str>> {
        let changed: Vec<&str> = changed
            .iter()
            .filter_map(|path| path.strip_prefix(&self.repository.prefix))
            .collect();
        let mut commands = Vec::new();
        for check in &self.settings.checks {
            commands.extend(check.covers(&changed)?.then(|| check.command()));
        }
        for command in &task.own_checks {
            if !commands.contains(&command.as_str()) {
                commands.push(command);
            }
        }
        Ok(commands)
    }

    /// What a checkout keeps and never commits, as patterns from the top of the repository.
    pub(super) fn caches(&self) -> Vec<String> {
        let from_top = |pattern: &String| {
            let pattern = pattern
                .strip_prefix('.')
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(pattern);
            if pattern.trim_end_matches('/').contains('/') {
                format!(
                    "/{}{}",
                    self.repository.prefix,
                    pattern.trim_start_matches('/')
                )
            } else {
                pattern.to_owned()
            }
        };
        let copied = self.settings.sandbox.copy.iter();
        let copied =
            copied.map(|pattern| from_top(&format!("/{}", pattern.trim_start_matches("./"))));
        self.settings
            .caches
            .iter()
            .map(from_top)
            .chain(copied)
            .collect()
    }
}
