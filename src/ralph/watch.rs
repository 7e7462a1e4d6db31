//! The watcher: its start and end, and what runs beside the polling.

use std::cell::RefCell;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use super::journal::Notice;
use super::lease::{Leases, RENEWAL_TICK};
use super::sweep::Sweeper;
use super::{Journal, Options, Report, Status};
use crate::error::{Error, Result};
use crate::github::GitHub;
use crate::runner::RunnerClient;
use crate::sys::ids;
use crate::sys::lock::Lock;
use crate::task::State;
use crate::team::Project;
use crate::workspace::Workspace;

/// How often to look at the clock, the stop file and the runner.
pub const TICK: Duration = Duration::from_millis(250);
const MACHINE: &str = "ralph/machine";

pub enum Ending {
    /// With the failure, if Ralph could not do all of its own job.
    Passed(Report, Option<Error>),
    /// Why there was no pass.
    NotRun(String),
}

pub struct Watcher<'a> {
    pub workspace: &'a Workspace,
    pub github: &'a GitHub,
    pub client: &'a RunnerClient<'a>,
    pub leases: &'a Leases<'a>,
    pub journal: &'a Journal,
    pub options: &'a Options,
    pub machine: &'a str,
    pub(super) status: RefCell<Status>,
}

fn lock(workspace: &Workspace) -> Result<Option<Lock>> {
    Lock::try_acquire(&workspace.state_dir.join("ralph.lock"))
}

pub fn is_watched(workspace: &Workspace) -> Result<bool> {
    Ok(lock(workspace)?.is_none())
}

/// One pass, or with `--execute` and no `--once`, passes until it is stopped.
pub async fn watch(workspace: &Workspace, options: &Options, journal: &Journal) -> Result<Ending> {
    let mut _sole = None;
    if options.execute {
        if let Some(file) = stop_file(&workspace.project) {
            return Ok(Ending::NotRun(format!(
                "{} exists; delete it to let Ralph work",
                workspace.project.show(&file)
            )));
        }
        _sole = become_sole(workspace).await?;
        let running = "Ralph is already running in this repository";
        match _sole {
            None if options.once => return Ok(Ending::NotRun(running.into())),
            None => {
                return Err(Error::new(running).hint(
                    "`squad-oc watch --health` shows it; creating .squad/ralph-stop ends it",
                ));
            }
            Some(_) => {}
        }
    }
    let git = &workspace.repository;
    let github = connect(workspace)
        .await
        .inspect_err(|error| journal.halted(error))?;
    let (client, machine) = (
        RunnerClient::new(workspace, options.client.clone())?,
        machine(workspace)?,
    );
    let leases = Leases::new(git, &machine);
    let status = Status::begin().into();
    let watcher = Watcher {
        workspace,
        github: &github,
        client: &client,
        leases: &leases,
        journal,
        options,
        machine: &machine,
        status,
    };
    let ending = watcher.run().await;
    let signed_off = watcher.sign_off(&ending).await;
    ending.and_then(|ending| signed_off.map(|()| ending))
}

/// `--health` and a preview hold the lock for a moment, which must not pass for a watcher.
async fn become_sole(workspace: &Workspace) -> Result<Option<Lock>> {
    for _ in 0..3 {
        if let Some(lock) = lock(workspace)? {
            return Ok(Some(lock));
        }
        tokio::time::sleep(TICK).await;
    }
    Ok(None)
}

fn machine(workspace: &Workspace) -> Result<String> {
    let store = &workspace.ledger.store;
    let _turn = Lock::acquire(&workspace.state_dir.join("machine.lock"))?;
    if store.note::<String>(MACHINE)?.is_none() {
        store.set_note(MACHINE, &ids::random(16))?;
    }
    Ok(store.note(MACHINE)?.unwrap_or_default())
}

pub fn stop_file(project: &Project) -> Option<PathBuf> {
    let folders = std::iter::once(project.local_dir()).chain(project.team_dir().ok());
    folders
        .map(|folder| folder.join("ralph-stop"))
        .find(|file| file.exists())
}

impl<'a> Watcher<'a> {
    async fn run(&'a self) -> Result<Ending> {
        if self.is_quiet() && (self.options.once || !self.options.execute) {
            self.status.borrow_mut().overnight = true;
            return Ok(Ending::NotRun(
                "it is inside the overnight window, when nothing is polled".into(),
            ));
        }
        if !self.options.execute {
            let mut sweeper = self.begin().await?;
            self.let_settle(&mut sweeper).await?;
            return Ok(self.ending(&sweeper));
        }
        let mut narrated = self.workspace.ledger.last_entry()?;
        let work = async {
            let mut sweeper = None;
            tokio::select! {
                ended = self.keep_watch(&mut sweeper) => ended?,
                Err(error) = self.narrate_forever(&mut narrated) => return Err(error),
                never = self.renew_forever() => match never {},
                () = self.stop_requested() => {}
            }
            let Some(sweeper) = &mut sweeper else {
                return Ok(Ending::NotRun("Ralph was stopped".into()));
            };
            if !self.options.once || stop_file(&self.workspace.project).is_some() {
                sweeper.pause_all("Ralph was stopped")?;
            }
            Ok(self.ending(sweeper))
        };
        let ending = self.client.during(work).await;
        self.narrate(&mut narrated).and(ending)
    }

    fn ending(&self, sweeper: &Sweeper) -> Ending {
        let report = sweeper.report();
        self.status.borrow_mut().show(&report);
        Ending::Passed(report, sweeper.error.clone().filter(|_| self.options.once))
    }

    /// The first poll. What fails here, such as a bad token, would fail all night.
    pub(super) async fn begin(&'a self) -> Result<Sweeper<'a>> {
        let sweeper = Sweeper::first_poll(self).await?;
        self.count_poll();
        let pulse = &sweeper.survey.pulse;
        if self.options.execute && pulse.is_read_only() {
            return Err(Error::new(format!(
                "{} has no write access to {}",
                pulse.viewer, pulse.name_with_owner
            ))
            .hint("use the token of an account that has"));
        }
        self.advise(&sweeper).await;
        Ok(sweeper)
    }

    pub(super) async fn save(&self) -> Result<()> {
        let status = self.status.borrow().clone();
        status.save(self.workspace, self.options.backend).await
    }

    async fn stop_requested(&self) {
        while stop_file(&self.workspace.project).is_none() {
            tokio::time::sleep(TICK).await;
        }
        self.journal.tell(Notice::about(
            "watch",
            None,
            "stopping, as ralph-stop exists; delete it before the next start",
        ));
    }

    async fn renew_forever(&self) -> Infallible {
        loop {
            tokio::time::sleep(RENEWAL_TICK).await;
            if let Err(error) = self.leases.renew().await {
                self.journal
                    .failed(None, &error.context("cannot renew a claim"));
            }
        }
    }

    async fn narrate_forever(&self, seen: &mut i64) -> Result<Infallible> {
        let store = &self.workspace.ledger.store;
        loop {
            let version = store.version()?;
            self.narrate(seen)?;
            store.changed_since(version).await?;
        }
    }

    /// Passes on what has happened to issues' tasks. A line that names a state of rest is an event.
    fn narrate(&self, seen: &mut i64) -> Result<()> {
        let ledger = &self.workspace.ledger;
        for entry in ledger.history_after(*seen)? {
            *seen = entry.id;
            let Some(issue) = ledger.get(entry.task)?.issue else {
                continue;
            };
            let rests = [
                State::Ready,
                State::NeedsYou,
                State::Merged,
                State::Stopped,
                State::Discarded,
            ];
            let first = entry.text.split(':').next();
            match rests
                .map(|state| state.to_string())
                .iter()
                .find(|state| first == Some(state))
            {
                Some(state) => self
                    .journal
                    .tell(Notice::about(state, Some(issue), &entry.text)),
                None => self.journal.progress(&format!("#{issue} {}", entry.text)),
            }
        }
        Ok(())
    }

    /// Gives the claims back and records how it ended. A preview leaves a live watcher's status alone.
    async fn sign_off(&self, ending: &Result<Ending>) -> Result<()> {
        if let Err(error) = self.leases.release_all().await {
            self.journal.failed(
                None,
                &error.context("a claim stays on origin until it runs out"),
            );
        }
        let error = match ending {
            Ok(Ending::Passed(_, error)) => error.as_ref(),
            Ok(Ending::NotRun(_)) => None,
            Err(error) => Some(error),
        };
        if let (Err(error), true) = (ending, self.options.execute) {
            self.journal.tell(Notice::about(
                "error",
                None,
                format!("Ralph has stopped: {}", error.message),
            ));
        }
        if error.is_some() || self.options.once {
            self.status.borrow_mut().count(error);
        }
        self.status.borrow_mut().next_poll = None;
        if self.options.execute || !is_watched(self.workspace)? {
            self.save().await
        } else {
            Ok(())
        }
    }
}

pub async fn connect(workspace: &Workspace) -> Result<GitHub> {
    let origin = workspace.repository.origin_url().await?.ok_or_else(|| {
        Error::new("this repository has no remote named `origin`")
            .hint("add one, or work without GitHub: `squad-oc task add TITLE`")
    })?;
    GitHub::connect(&origin, &workspace.settings.github_token_command).await
}
