//! A task: its recorded facts, the events that change them, and what it says to models.

mod assignment;
#[cfg(test)]
mod assignment_tests;
mod event;
mod facts;
mod history;
pub mod instructions;
mod ledger;
mod machine;
#[cfg(test)]
mod machine_tests;
mod mail;
mod model_use;
mod order;
mod outcome;
mod plan;
pub mod prompt;
mod proof;
pub mod report;
pub mod risk;
mod saved;
mod spending;
pub mod test_changes;
mod transitions;
mod windows;

pub use assignment::{Act, Assignment, WindowStep};
pub use event::{Event, Footing, Round};
pub use facts::{Applied, Feedback, Hold, Need, NeedKind, Spend, Task, TaskId, Wait, WaitKind};
pub use ledger::{Entry, Ledger};
pub use machine::{State, Step};
pub use mail::{Draft, Letter, LetterKind, PROGRAM};
pub use model_use::ModelUse;
pub use order::{NewTask, Purpose, Wishes, WorkKind};
pub use outcome::{FirstRound, Outcome};
pub use plan::{Plan, Planned};
pub use proof::{CheckOutcome, CheckResult, CheckRun, Review};
pub use saved::SavedLedger;
pub use windows::{Presence, Window};
