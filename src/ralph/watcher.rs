//! What all parts of one run of `watch` share.

use std::cell::RefCell;

use super::heartbeat::Status;
use super::lease::Leases;
use super::log::Log;
use super::options::Options;
use crate::error::Result;
use crate::github::GitHub;
use crate::runner::RunnerClient;
use crate::workspace::Workspace;

pub struct Watcher<'a> {
    pub workspace: &'a Workspace,
    pub github: &'a GitHub,
    pub client: &'a RunnerClient<'a>,
    pub leases: &'a Leases<'a>,
    pub log: &'a Log,
    pub options: &'a Options,
    /// This ledger's id, as other machines see it.
    pub machine: &'a str,
    pub status: RefCell<Status>,
}

impl Watcher<'_> {
    pub async fn save_heartbeat(&self) -> Result<()> {
        let status = self.status.borrow().clone();
        status.save(self.workspace, self.options.backend).await
    }
}
