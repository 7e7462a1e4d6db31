//! What it means when a program ends with no word on how its turn went.

use super::child::Ended;
use crate::engine::fault::{Fault, Reporter};
use crate::engine::{Failure, FailureKind};
use crate::sys::text;

const LAST_WORDS_BYTES: usize = 900;

pub fn ended_early(program: Reporter, ended: &Ended, had_begun: bool) -> Failure {
    let status = ended.status.map_or(String::new(), |it| it.to_string());
    let said = anstream::adapter::strip_str(ended.stderr.trim()).to_string();
    let fault = Fault {
        message: format!("{} ({status})", text::tail(&said, LAST_WORDS_BYTES)),
        details: said,
        ..Fault::default()
    };
    let mut failure = fault.into_failure(program);
    let was_killed = ended.status.is_some_and(|status| status.code().is_none());
    if failure.kind == FailureKind::Rejected && was_killed {
        failure.kind = FailureKind::Outage;
    } else if failure.kind == FailureKind::Rejected && !had_begun {
        failure.kind = FailureKind::Setup;
        let hint = format!(
            "see that `{}` works in a terminal; `squad-oc doctor` checks its version",
            program.name
        );
        failure.error.hint = Some(hint);
    }
    failure
}
