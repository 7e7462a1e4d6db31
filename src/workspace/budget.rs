//! The limits on what a task and a day may spend.

use jiff::ZonedDateTime;

use crate::error::Result;
use crate::ledger::Ledger;
use crate::settings::Limits;
use crate::task::{Hold, NeedKind, Task, Wait, WaitKind};

pub struct Budget<'w> {
    pub(super) ledger: &'w Ledger,
    pub(super) limits: &'w Limits,
}

impl Budget<'_> {
    /// What holds `task` back if it has spent all that it may.
    pub fn overspent(&self, task: &Task) -> Result<Option<Hold>> {
        let (limits, spend) = (self.limits, &task.spend);
        let of_task = |key: &str, spent: String| {
            let reason = format!("it has spent {spent}, which reaches limits.{key}");
            let way_out = format!("raise limits.{key} in .squad/squad.toml");
            Ok(Some(Hold::needs_you(NeedKind::Budget, reason, &way_out)))
        };
        let (usd_today, _) = self.ledger.today()?;
        if spend.usd >= limits.task_usd.0 {
            of_task("task_usd", spend.to_string())
        } else if spend.counted_tokens() >= limits.task_tokens {
            let tokens = spend.counted_tokens();
            let spent = format!("{tokens} tokens, with cached ones at a tenth");
            of_task("task_tokens", spent)
        } else if usd_today >= limits.day_usd.0 {
            until_tomorrow(&format!("today's ${usd_today:.2} reaches limits.day_usd"))
        } else {
            Ok(None)
        }
    }

    /// Counts one more prompt, unless a limit forbids it.
    pub fn admit_prompt(&self, task: &Task) -> Result<Option<Hold>> {
        if let Some(hold) = self.overspent(task)? {
            return Ok(Some(hold));
        }
        let (_, prompts) = self.ledger.today()?;
        if u64::from(prompts) >= self.limits.day_prompts {
            return until_tomorrow(&format!(
                "today's {prompts} prompts reach limits.day_prompts"
            ));
        }
        self.ledger.count_prompt()?;
        Ok(None)
    }
}

fn until_tomorrow(cause: &str) -> Result<Option<Hold>> {
    let until = Some(ZonedDateTime::now().tomorrow()?.start_of_day()?.timestamp());
    let reason = format!("{cause}; it goes on tomorrow, or when run again with a higher limit");
    Ok(Some(Hold::Waiting(Wait {
        kind: WaitKind::DayLimit,
        reason,
        until,
    })))
}
