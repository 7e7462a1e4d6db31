//! Claims on the remote. Each is a ref that only changes by compare-and-swap, and whose commit
//! says who holds it and until when.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::error::{Context, Error, Result};
use crate::git::Repository;

const CLAIMS: &str = "refs/squad-oc/claims/";
const TERM: SignedDuration = SignedDuration::from_mins(30);
/// Leaves time for several tries, and for clocks that disagree.
const RENEW_WITH_LEFT: SignedDuration = SignedDuration::from_mins(20);
pub const RENEWAL_TICK: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Issue(u64),
    Merge,
}

#[derive(Serialize, Deserialize)]
struct Terms {
    version: u32,
    holder: String,
    expires: Timestamp,
}

pub struct Leases<'a> {
    git: &'a Repository,
    machine: &'a str,
    /// Each claim's commit and end. Locked across a push, so that renewals take their turn.
    held: Mutex<BTreeMap<Claim, (String, Timestamp)>>,
    /// Origin may have a claim that nobody holds, from a killed watcher or a push that failed.
    may_have_strays: Cell<bool>,
}

impl Claim {
    fn name(self) -> String {
        match self {
            Self::Issue(number) => format!("{CLAIMS}{number}"),
            Self::Merge => format!("{CLAIMS}merge"),
        }
    }
}

impl<'a> Leases<'a> {
    pub fn new(git: &'a Repository, machine: &'a str) -> Self {
        Self {
            git,
            machine,
            held: Mutex::default(),
            may_have_strays: Cell::new(true),
        }
    }

    pub async fn holds(&self, claim: Claim) -> bool {
        let held = self.held.lock().await;
        held.get(&claim)
            .is_some_and(|(_, expires)| Timestamp::now() < *expires)
    }

    /// False if another machine holds it.
    pub async fn claim(&self, claim: Claim) -> Result<bool> {
        if self.holds(claim).await {
            return Ok(true);
        }
        self.swap(claim, None, true)
            .await
            .context(|| "cannot make a claim on origin")
    }

    /// Moves `branch` forward to `commit` only if the claim is still ours, in one atomic push.
    pub async fn push(&self, claim: Claim, commit: &str, branch: &str) -> Result<()> {
        self.git.upload_large_files(commit).await?;
        let update = format!("{commit}:refs/heads/{branch}");
        let pushed = self
            .swap(claim, Some(&update), false)
            .await
            .context(|| format!("cannot push `{branch}`"))?;
        pushed
            .then_some(())
            .ok_or_else(|| Error::new("another machine has claimed it"))
    }

    pub async fn release(&self, claim: Claim) -> Result<()> {
        let Some((commit, _)) = self.held.lock().await.remove(&claim) else {
            return Ok(());
        };
        let deleted = self.git.delete_remote(&claim.name(), &commit).await;
        deleted.inspect_err(|_| self.may_have_strays.set(true))
    }

    /// Deletes the claims that have run out, and those of this machine's that it does not hold.
    pub async fn release_strays(&self) -> Result<()> {
        if !self.may_have_strays.get() {
            return Ok(());
        }
        let held = self.held.lock().await;
        for name in self.git.remote_refs(&format!("{CLAIMS}*")).await? {
            if held.keys().all(|claim| claim.name() != name)
                && let Some(commit) = self.git.fetch_ref(&name).await?
                && self.may_take(Some(&commit), true).await?
                && let Err(error) = self.git.delete_remote(&name, &commit).await
                && self.git.fetch_ref(&name).await? == Some(commit)
            {
                return Err(error);
            }
        }
        self.may_have_strays.set(false);
        Ok(())
    }

    pub async fn release_all(&self) -> Result<()> {
        let claims: Vec<_> = self.held.lock().await.keys().copied().collect();
        let mut outcome = Ok(());
        for claim in claims {
            outcome = outcome.and(self.release(claim).await);
        }
        outcome
    }

    /// A claim that turns out to be lost is no longer held.
    pub async fn renew(&self) -> Result<()> {
        let soon = Timestamp::now() + RENEW_WITH_LEFT;
        loop {
            let held = self.held.lock().await;
            let Some(claim) = held
                .iter()
                .find(|(_, (_, expires))| *expires < soon)
                .map(|(claim, _)| *claim)
            else {
                return Ok(());
            };
            drop(held);
            self.swap(claim, None, false).await?;
        }
    }

    /// Starts a new term, along with the ref update `also`. Only with `anew` may it take a claim that
    /// is free or has run out: otherwise someone else may have held it in between.
    async fn swap(&self, claim: Claim, also: Option<&str>, anew: bool) -> Result<bool> {
        let mut held = self.held.lock().await;
        let (name, expires) = (claim.name(), Timestamp::now() + TERM);
        let mut expected = held.get(&claim).map(|(commit, _)| commit.clone());
        if expected.is_none() && !anew {
            return Ok(false);
        }
        let terms = Terms {
            version: 1,
            holder: self.machine.into(),
            expires,
        };
        let commit = self
            .git
            .message_commit(&serde_json::to_string(&terms)?, None)
            .await?;
        let mut tries = 0;
        while let Err(error) = self
            .git
            .swap_remote(&name, expected.as_deref(), &commit, also)
            .await
        {
            tries += 1;
            self.may_have_strays.set(true);
            let found = self.git.fetch_ref(&name).await?;
            if !self.may_take(found.as_deref(), anew).await? {
                held.remove(&claim);
                return Ok(false);
            }
            if tries == 3 {
                return Err(error);
            }
            expected = found;
        }
        held.insert(claim, (commit, expires));
        Ok(true)
    }

    /// Terms that cannot be read are another version's, and are respected.
    async fn may_take(&self, commit: Option<&str>, anew: bool) -> Result<bool> {
        let Some(commit) = commit else {
            return Ok(anew);
        };
        let message = self
            .git
            .git(&[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%B",
                commit,
                "--",
            ])
            .text()
            .await?;
        let terms = serde_json::from_str::<Terms>(&message);
        Ok(terms.is_ok_and(|terms| {
            terms.holder == self.machine || (anew && terms.expires < Timestamp::now())
        }))
    }
}
