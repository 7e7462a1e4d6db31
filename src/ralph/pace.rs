//! When to poll.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::decide::RestKind;
use super::journal::Notice;
use super::sweep::Sweeper;
use super::watch::{TICK, Watcher};
use crate::error::Result;

/// Polls in quick succession while GitHub catches up, or after a failure.
const QUICK_LOOKS: u32 = 3;
/// With `--auto-merge`, the longest wait while CI runs.
const CI_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30 * 60);

fn quick_pause(looks: u32) -> Duration {
    Duration::from_millis(500 << looks)
}

impl<'a> Watcher<'a> {
    /// GitHub works out whether a pull request merges only once it has been asked.
    pub(super) async fn let_settle(&self, sweeper: &mut Sweeper<'_>) -> Result<()> {
        for looks in 0..QUICK_LOOKS {
            if sweeper.any_rests(RestKind::Unsettled) {
                tokio::time::sleep(quick_pause(looks)).await;
                sweeper.poll().await?;
            }
        }
        Ok(())
    }

    pub(super) async fn keep_watch(&'a self, slot: &mut Option<Sweeper<'a>>) -> Result<()> {
        while self.notice_quiet().await? {
            tokio::time::sleep(TICK).await;
        }
        let sweeper = loop {
            match (self.begin().await, self.github.limited_until()) {
                (Err(error), Some(_)) if !self.options.once => self.journal.failed(None, &error),
                (begun, _) => break slot.insert(begun?),
            }
            while self.github.limited_until().is_some() {
                tokio::time::sleep(TICK).await;
            }
        };
        let mut quick_looks = 0;
        loop {
            sweeper.sweep().await?;
            if !self.wait_for_poll(sweeper, &mut quick_looks).await? {
                return Ok(());
            }
            while let Err(error) = sweeper.poll().await {
                self.journal.failed(None, &error);
                sweeper.error = Some(error);
                if !self.wait_for_poll(sweeper, &mut quick_looks).await? {
                    return Ok(());
                }
            }
            self.count_poll();
            self.journal.detail(&sweeper.report().summary());
        }
    }

    /// Serves the runner until the next poll is due. False if a single pass has nothing left to do.
    async fn wait_for_poll(
        &self,
        sweeper: &mut Sweeper<'_>,
        quick_looks: &mut u32,
    ) -> Result<bool> {
        let polled = Timestamp::now();
        self.status.borrow_mut().count(sweeper.error.as_ref());
        loop {
            let is_quick = sweeper.progressed
                || (*quick_looks < QUICK_LOOKS
                    && (sweeper.error.is_some() || sweeper.any_rests(RestKind::Unsettled)));
            let pause = if is_quick {
                quick_pause(*quick_looks)
            } else {
                self.pause(sweeper)
            };
            let limited = self.github.limited_until();
            let due = (polled + pause).max(limited.unwrap_or(polled));
            let is_last = self.options.once && (!is_quick || limited.is_some());
            self.save_status(sweeper, due).await?;
            loop {
                sweeper.quiet = self.notice_quiet().await?;
                let is_idle = self.client.under_way()?.is_empty();
                if sweeper.follow_runner().await? {
                    break;
                } else if is_idle && (is_last || (sweeper.quiet && self.options.once)) {
                    return Ok(false);
                } else if !sweeper.quiet && Timestamp::now() >= due {
                    *quick_looks = if is_quick && !sweeper.progressed {
                        *quick_looks + 1
                    } else {
                        0
                    };
                    return Ok(true);
                }
                let store = &self.workspace.ledger.store;
                // Either way it is time to look again.
                let _ = tokio::time::timeout(TICK, store.changed_since(store.version()?)).await;
            }
            *quick_looks = 0;
            sweeper.sweep().await?;
        }
    }

    fn pause(&self, sweeper: &Sweeper) -> Duration {
        let (interval, errors) = (
            self.options.interval,
            self.status.borrow().consecutive_errors,
        );
        if errors > QUICK_LOOKS {
            let failed_polls = errors / (QUICK_LOOKS + 1);
            (interval * failed_polls).min(LONGEST_BACKOFF).max(interval)
        } else if self.options.auto_merge && sweeper.any_rests(RestKind::AwaitingCi) {
            interval.min(CI_INTERVAL)
        } else {
            interval
        }
    }

    pub(super) fn count_poll(&self) {
        let mut status = self.status.borrow_mut();
        (status.last_poll, status.round) = (Some(Timestamp::now()), status.round + 1);
    }

    async fn save_status(&self, sweeper: &Sweeper<'_>, next_poll: Timestamp) -> Result<()> {
        self.status.borrow_mut().show(&sweeper.report());
        self.status.borrow_mut().next_poll = Some(next_poll);
        self.save().await
    }

    pub(super) fn is_quiet(&self) -> bool {
        let time = || TimeZone::system().to_datetime(Timestamp::now()).time();
        self.options
            .quiet
            .is_some_and(|window| window.contains(time()))
    }

    async fn notice_quiet(&self) -> Result<bool> {
        let quiet = self.is_quiet();
        if std::mem::replace(&mut self.status.borrow_mut().overnight, quiet) != quiet {
            let text = if quiet {
                "the overnight window has begun: nothing is polled or started"
            } else {
                "the overnight window has ended"
            };
            self.journal.tell(Notice::about("watch", None, text));
            self.save().await?;
        }
        Ok(quiet)
    }
}
