//! Going over every case: deciding, claiming, and acting until each is at rest.

use std::collections::{BTreeMap, BTreeSet};

use super::attend::Attendant;
use super::case::{Custody, Local, has_ended, is_active};
use super::decide::{Action, Next, RestKind, decide};
use super::lease::Claim;
use super::report::intent;
use super::survey::{self, Reader, Survey};
use super::watch::Watcher;

use crate::error::{Error, Result};
use crate::sys::secrets;
use crate::task::{Event, Hold, Need, NeedKind, Task, Wait, WaitKind};
use crate::team::Team;

/// More than the longest chain of actions that one issue can need at once.
const MAX_ACTIONS: usize = 20;
/// More than the quick tries of one poll, so that a short outage sends nothing to a person.
const MAX_FAILURES: u32 = 6;

/// So many failures in one poll are not the issues' own, so the rest of the board is not tried.
const OUTAGE: u32 = 3;

/// What is known between two polls.
pub struct Sweeper<'a> {
    pub(super) watcher: &'a Watcher<'a>,
    reader: Reader<'a>,
    pub(super) survey: Survey,
    pub(super) team: Team,
    pub(super) working: BTreeSet<u64>,
    /// Issues to leave alone until the next poll, and why.
    pub(super) set_aside: BTreeMap<u64, Next>,
    /// Issues that failed since the last poll.
    failures: u32,
    /// The newest failure since the last poll.
    pub error: Option<Error>,
    /// Something was done since the last poll that the list of issues may show.
    pub progressed: bool,
    /// Start nothing new.
    pub quiet: bool,
}

impl<'a> Sweeper<'a> {
    pub async fn first_poll(watcher: &'a Watcher<'a>) -> Result<Self> {
        let mut reader = Reader::new(
            watcher.workspace,
            watcher.github,
            watcher.options,
            watcher.machine,
        );
        Ok(Self {
            team: Team::load(&watcher.workspace.project)?,
            survey: reader.poll().await?,
            watcher,
            reader,
            working: BTreeSet::new(),
            set_aside: BTreeMap::new(),
            failures: 0,
            error: None,
            progressed: false,
            quiet: false,
        })
    }

    pub async fn poll(&mut self) -> Result<()> {
        (self.error, self.progressed) = (None, false);
        self.failures = OUTAGE;
        self.team = Team::load(&self.watcher.workspace.project)?;
        self.survey = self.reader.poll().await?;
        self.set_aside.clear();
        self.failures = 0;
        Ok(())
    }

    /// Takes in the runner's progress. True if an issue may need something because of it.
    pub async fn follow_runner(&mut self) -> Result<bool> {
        let milestones = |task: &Task| {
            (
                is_active(task),
                task.rounds,
                task.member.clone(),
                task.hold.clone(),
            )
        };
        let mut moved = false;
        for number in self.working.clone() {
            if !self.watcher.leases.holds(Claim::Issue(number)).await {
                self.pause(number, "its claim was lost")?;
                moved = true;
            }
            let task = self.watcher.workspace.ledger.for_issue(number)?;
            if let Some(case) = self
                .survey
                .cases
                .get_mut(&number)
                .filter(|case| case.custody == Custody::Here)
            {
                moved |= task.as_ref().map(milestones) != case.task.as_ref().map(milestones);
                case.task = task;
            }
        }
        Ok(moved)
    }

    /// Stops the task's step, keeping its work, until a watcher has the claim again.
    fn pause(&mut self, number: u64, reason: &str) -> Result<()> {
        self.working.remove(&number);
        self.hold(
            number,
            is_active,
            Hold::Waiting(Wait {
                kind: WaitKind::Source,
                reason: reason.into(),
                until: None,
            }),
        )
    }

    fn hold(&self, number: u64, applies: impl Fn(&Task) -> bool, hold: Hold) -> Result<()> {
        let ledger = &self.watcher.workspace.ledger;
        match ledger.for_issue(number)? {
            Some(task) if applies(&task) && task.hold.as_ref() != Some(&hold) => {
                ledger.record(task.id, Event::Held(hold)).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub fn pause_all(&mut self, reason: &str) -> Result<()> {
        self.working
            .clone()
            .into_iter()
            .try_for_each(|number| self.pause(number, reason))
    }

    pub async fn sweep(&mut self) -> Result<()> {
        while let Some(number) = self.next_due() {
            let outcome = self.attend(number).await;
            self.settle(number, outcome).await?;
            self.follow_runner().await?;
        }
        self.complain(self.watcher.leases.release_strays().await);
        self.tidy().await
    }

    /// A claim that cannot be given back runs out by itself, so the work goes on.
    fn complain(&self, released: Result<()>) {
        if let Err(error) = released {
            let error = error.context("a claim may stay on origin until it runs out");
            self.watcher.journal.debug(&error.to_string());
        }
    }

    fn next_due(&self) -> Option<u64> {
        let scene = self.scene();
        let is_outage = self.failures >= OUTAGE || self.watcher.github.limited_until().is_some();
        self.in_order().into_iter().find(|number| {
            let case = &self.survey.cases[number];
            let has_finished =
                self.working.contains(number) && !case.task.as_ref().is_some_and(is_active);
            (!is_outage || self.working.contains(number))
                && !self.set_aside.contains_key(number)
                && (has_finished || matches!(decide(case, &scene), Next::Do(_)))
        })
    }

    /// `Some` if the issue must wait for the next poll.
    async fn attend(&mut self, number: u64) -> Result<Option<Next>> {
        let watcher = self.watcher;
        if !watcher.leases.claim(Claim::Issue(number)).await? {
            self.pause(number, "another machine has claimed it")?;
            return Ok(Some(Next::skipped(
                "claimed",
                "another machine has claimed it",
            )));
        }
        let (mut last, mut local) = (None, false);
        for _ in 0..MAX_ACTIONS {
            self.reader.refresh(&mut self.survey, number, local).await?;
            let (scene, Some(case)) = (self.scene(), self.survey.cases.get(&number)) else {
                return Ok(None);
            };
            let Next::Do(action) = decide(case, &scene) else {
                return Ok(None);
            };
            // An action that left no mark is not repeated before GitHub has had time to show it.
            let mark = (
                action.clone(),
                case.status.clone(),
                case.task.as_ref().map(|task| task.published.clone()),
            );
            if last.replace(mark.clone()) == Some(mark) {
                break;
            }
            watcher.journal.debug(&format!("#{number}: {action:?}"));
            let Watcher {
                workspace,
                github,
                client,
                leases,
                journal,
                ..
            } = *watcher;
            let attendant = Attendant {
                workspace,
                github,
                client,
                leases,
                journal,
                survey: &self.survey,
                scene: &scene,
            };
            let done = attendant.perform(case, action.clone()).await;
            self.count(number, &action, done)?;
            local = action.is_local() || action == Action::Work;
            self.progressed |= matches!(action, Action::End(_));
            self.working
                .extend((action == Action::Work).then_some(number));
        }
        Ok(Some(Next::rest(
            RestKind::Unsettled,
            "GitHub has not caught up, or another machine is merging",
        )))
    }

    /// What keeps failing for one issue, such as a push that is refused, is for a person.
    fn count(&self, number: u64, action: &Action, done: Result<()>) -> Result<()> {
        let ledger = &self.watcher.workspace.ledger;
        let before = Local::load(ledger, number)?.failures;
        let is_outage = self.watcher.github.limited_until().is_some();
        let failures = if done.is_ok() {
            0
        } else {
            before + u32::from(!is_outage)
        };
        if failures != before {
            Local::change(ledger, number, |local| local.failures = failures)?;
        }
        let Err(error) = done else { return Ok(()) };
        let error = error.context(format!("cannot {}", intent(action)));
        if failures >= MAX_FAILURES {
            let reason = Error {
                hint: None,
                ..error.clone()
            }
            .to_string();
            let need = Need::new(
                NeedKind::Other,
                secrets::scrub(&reason),
                error.hint.as_deref().unwrap_or("remove the cause"),
            );
            self.hold(number, |task| task.hold.is_none(), Hold::NeedsYou(need))?;
        }
        Err(error)
    }

    /// The claim is kept only while the runner has the task.
    async fn settle(&mut self, number: u64, outcome: Result<Option<Next>>) -> Result<()> {
        let task = self.watcher.workspace.ledger.for_issue(number)?;
        let is_here = self
            .survey
            .cases
            .get(&number)
            .is_some_and(|case| case.custody == Custody::Here);
        let has_unseen_result = task.as_ref().map(is_active)
            != self
                .survey
                .cases
                .get(&number)
                .and_then(|case| case.task.as_ref())
                .map(is_active);
        let keep = self.working.contains(&number)
            && is_here
            && (task.as_ref().is_some_and(is_active) || has_unseen_result);
        let mut outcome = outcome;
        if !keep {
            self.pause(number, "it waits for a watcher")?;
            let released = self.watcher.leases.release(Claim::Issue(number)).await;
            outcome = outcome.and_then(|aside| released.map(|()| aside));
        }
        let aside = outcome.unwrap_or_else(|error| {
            self.failures += 1;
            self.watcher.journal.failed(Some(number), &error);
            Some(Next::rest(
                RestKind::Unsettled,
                self.error.insert(error).to_string(),
            ))
        });
        self.set_aside.extend(aside.map(|next| (number, next)));
        Ok(())
    }

    /// Brings the ledger into line with what happened elsewhere, and forgets finished business.
    async fn tidy(&mut self) -> Result<()> {
        let workspace = self.watcher.workspace;
        let stopped = |reason: &str| Hold::Stopped {
            reason: reason.into(),
        };
        for number in std::mem::take(&mut self.survey.gone) {
            self.hold(
                number,
                |task| !has_ended(task),
                stopped("the issue was deleted or moved"),
            )?;
            self.working.remove(&number);
            self.complain(self.watcher.leases.release(Claim::Issue(number)).await);
            survey::follow(workspace, number, false)?;
        }
        for number in survey::followed(workspace)? {
            let Some(case) = self
                .survey
                .cases
                .get(&number)
                .filter(|_| !self.set_aside.contains_key(&number))
            else {
                continue;
            };
            let task = case.task.as_ref();
            if case.custody == Custody::Elsewhere {
                let end = task
                    .filter(|task| has_ended(task))
                    .and_then(|task| task.hold.clone());
                self.hold(
                    number,
                    |_| true,
                    end.unwrap_or_else(|| stopped("another machine went on with it")),
                )?;
            }
            let is_dropped =
                |task: &Task| task.pr.is_none() && matches!(task.hold, Some(Hold::Stopped { .. }));
            if task.is_none_or(|task| has_ended(task) || is_dropped(task)) {
                survey::follow(workspace, number, false)?;
            }
        }
        Ok(())
    }
}
