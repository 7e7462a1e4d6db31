//! An engine that starts a vendor's program for each prompt, and reads its events.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::launch_dir::LaunchDir;
use super::record::{Earlier, Record};
use super::vendor::Vendor;
use super::{child, failure};
use crate::engine::fault::{Fault, Reporter};
use crate::engine::toolbox::Endpoint;
use crate::engine::{Activity, Engine, Failure, Prompt, Turn, environment};
use crate::error::Result;

pub struct Headless<V> {
    vendor: V,
    program: PathBuf,
    /// A private folder, outside any repository.
    launch_dirs: PathBuf,
    /// What each conversation has used, as some programs report only running totals.
    spent: RefCell<HashMap<String, Earlier>>,
}

impl<V: Vendor> Headless<V> {
    pub fn new(vendor: V, program: PathBuf, launch_dirs: PathBuf) -> Self {
        let spent = RefCell::default();
        Self {
            vendor,
            program,
            launch_dirs,
            spent,
        }
    }

    async fn converse(
        &self,
        prompt: &Prompt,
        toolbox: &Endpoint,
        record: &mut Record<'_>,
    ) -> Result<(), Failure> {
        let launch_dir = LaunchDir::create(&self.launch_dirs.join(V::NAME), prompt, toolbox)
            .map_err(Failure::of_setup)?;
        let mut command = Command::new(&self.program);
        environment::keep_logins(&mut command);
        command.current_dir(&launch_dir.folder);
        let prepared = self.vendor.prepare(&mut command, &launch_dir, prompt).await;
        prepared.map_err(Failure::of_setup)?;
        let read = |line: &str, record: &mut Record| match serde_json::from_str(line) {
            Ok(event) => V::read(&event, record),
            Err(_) => Ok(()),
        };
        let ended = child::follow(
            command,
            &launch_dir.mark,
            &prompt.text,
            prompt.patience,
            record,
            read,
        )
        .await?;
        if let Some(said) = &record.refusal {
            // Gemini CLI exits with the HTTP status. An exit code is one byte, so 401 comes as 145.
            let code = ended
                .status
                .and_then(|status| u64::try_from(status.code()?).ok());
            let status = code
                .map(|code| code % 256 + 256)
                .filter(|status| *status >= 400);
            return Err(Fault {
                status,
                ..Fault::new(said)
            }
            .into_failure(record.program));
        }
        if record.finished {
            return Ok(());
        }
        Err(failure::ended_early(
            record.program,
            &ended,
            record.conversation.is_some(),
        ))
    }
}

impl<V: Vendor> Engine for Headless<V> {
    fn prompt<'a>(
        &'a self,
        prompt: &'a Prompt,
        toolbox: &'a Endpoint,
        watch: &'a mut dyn FnMut(Activity),
        stop: &'a CancellationToken,
    ) -> LocalBoxFuture<'a, Turn> {
        Box::pin(async move {
            let program = Reporter {
                name: V::NAME,
                login: V::LOGIN,
            };
            let mut record = Record::new(program, prompt, watch);
            let earlier = prompt
                .resume
                .as_ref()
                .and_then(|id| self.spent.borrow_mut().remove(id));
            record.earlier = earlier.unwrap_or_default();
            let outcome = stop
                .run_until_cancelled(self.converse(prompt, toolbox, &mut record))
                .await;
            let earlier = record.earlier;
            let turn = record.into_turn(outcome);
            if let Some(id) = turn.conversation.clone() {
                self.spent.borrow_mut().insert(id, earlier.and(&turn.calls));
            }
            turn
        })
    }
}
