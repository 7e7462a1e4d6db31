//! Live progress on stderr: a line for each event and, on a terminal, a spinner for each task.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::RunnerClient;
use crate::error::Result;
use crate::task::TaskId;
use crate::ui;

const FRAME: Duration = Duration::from_millis(120);

struct Display<'c> {
    client: &'c RunnerClient<'c>,
    seen: i64,
    all: MultiProgress,
    spinners: HashMap<TaskId, ProgressBar>,
}

/// Shows the client's tasks until it is dropped.
pub fn show_progress<'c>(
    client: &'c RunnerClient<'c>,
) -> Result<impl Future<Output = Result<Infallible>>> {
    ui::idle();
    let seen = client.workspace.ledger.last_entry()?;
    let mut display = Display {
        client,
        seen,
        all: MultiProgress::new(),
        spinners: HashMap::new(),
    };
    Ok(async move {
        loop {
            display.print_news()?;
            if !display.all.is_hidden() {
                display.spin()?;
            }
            tokio::time::sleep(FRAME).await;
        }
    })
}

impl Display<'_> {
    fn print_news(&mut self) -> Result<()> {
        let ledger = &self.client.workspace.ledger;
        for entry in ledger.history_after(self.seen)? {
            self.seen = entry.id;
            if self.client.requested.borrow().contains(&entry.task) {
                let reference = ledger.get(entry.task)?.reference();
                self.all
                    .suspend(|| ui::note(format_args!("{reference:<4} {}", entry.text)));
            }
        }
        Ok(())
    }

    fn spin(&mut self) -> Result<()> {
        let mut tasks = Vec::new();
        for task in self.client.under_way()? {
            let activity = self.client.workspace.ledger.activity(task.id)?;
            let activity = activity.filter(|entry| entry.detail);
            if task.running.is_some() || (activity.is_some() && task.started.is_none()) {
                let doing = activity.map_or_else(|| task.title.clone(), |entry| entry.text);
                tasks.push((doing, task));
            }
        }
        self.spinners
            .retain(|id, _| tasks.iter().any(|(_, task)| task.id == *id));
        for (doing, task) in tasks {
            let spinner = self.spinners.entry(task.id).or_insert_with(|| {
                let style =
                    ProgressStyle::with_template("{spinner} {prefix} {elapsed:>3} {wide_msg}");
                let spinner =
                    ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
                self.all.add(spinner.with_finish(ProgressFinish::AndClear))
            });
            let state = task.state().to_string();
            spinner.set_prefix(format!("{:<4} {state:<9}", task.reference()));
            spinner.set_message(ui::printable(&doing).into_owned());
            spinner.tick();
        }
        Ok(())
    }
}

impl Drop for Display<'_> {
    fn drop(&mut self) {
        self.spinners.clear();
        // The last lines are a courtesy; the command reports a broken ledger itself.
        let _ = self.print_news();
    }
}
