//! Engines that are a program started for each prompt: Claude Code, Codex, Gemini CLI, or any other.

mod child;
mod claude;
mod codex;
mod command;
mod desk;
mod failure;
#[cfg(test)]
mod fuzz;
mod gemini;
mod record;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

pub use claude::{Claude, Payer};
pub use codex::{Codex, CodexUsage};
pub use command::CommandEngine;
pub use gemini::Gemini;

use super::fault::{Fault, Reporter};
use super::toolbox::Endpoint;
use super::{Activity, Engine, Failure, Prompt, Turn};
use crate::error::Result;
use desk::Desk;
use record::{Earlier, Record};

/// How one vendor's program is started and understood.
pub trait Vendor {
    /// The engine, and its program.
    const NAME: &str;
    /// How the user signs in.
    const LOGIN: &str;

    /// Makes `command` answer the prompt on stdin with JSON lines, with no tools but the desk's.
    async fn prepare(&self, command: &mut Command, desk: &Desk, prompt: &Prompt) -> Result<()>;

    /// An error ends the turn at once.
    fn read(event: &Value, record: &mut Record) -> Result<(), Failure>;
}

pub struct Headless<V> {
    vendor: V,
    program: PathBuf,
    /// A private folder, outside any repository.
    desks: PathBuf,
    /// What each conversation has used, as some programs report only running totals.
    spent: RefCell<HashMap<String, Earlier>>,
}

impl<V: Vendor> Headless<V> {
    pub fn new(vendor: V, program: PathBuf, desks: PathBuf) -> Self {
        let spent = RefCell::default();
        Self {
            vendor,
            program,
            desks,
            spent,
        }
    }

    async fn converse(
        &self,
        prompt: &Prompt,
        toolbox: &Endpoint,
        record: &mut Record<'_>,
    ) -> Result<(), Failure> {
        let desk =
            Desk::arrange(&self.desks.join(V::NAME), prompt, toolbox).map_err(Failure::of_setup)?;
        let mut command = Command::new(&self.program);
        super::environment::keep_logins(&mut command);
        command.current_dir(&desk.folder);
        let prepared = self.vendor.prepare(&mut command, &desk, prompt).await;
        prepared.map_err(Failure::of_setup)?;
        let read = |line: &str, record: &mut Record| match serde_json::from_str(line) {
            Ok(event) => V::read(&event, record),
            Err(_) => Ok(()),
        };
        let ended = child::follow(
            command,
            &desk.mark,
            &prompt.text,
            prompt.patience,
            record,
            read,
        )
        .await?;
        if let Some(said) = &record.refusal {
            // An exit code is one byte, so 401 comes as 145.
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

/// A string of an event, or nothing.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count of an event, or zero.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
