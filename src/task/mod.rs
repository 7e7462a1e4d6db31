//! A task: its recorded facts, the events that change them, and what it says to models.

mod event;
mod facts;
mod history;
mod ledger;
mod machine;
#[cfg(test)]
mod machine_tests;
mod model_use;
mod order;
mod plan;
pub mod prompt;
mod proof;
pub mod report;
pub mod risk;
pub mod test_changes;
mod transitions;

pub use event::{Event, Footing, Round};
pub use facts::{Applied, Feedback, Hold, Need, NeedKind, Spend, Task, TaskId, Wait, WaitKind};
pub use ledger::{Entry, Ledger};
pub use machine::{State, Step};
pub use model_use::ModelUse;
pub use order::{NewTask, Purpose, Wishes, WorkKind};
pub use plan::{Plan, Planned};
pub use proof::{CheckOutcome, CheckResult, CheckRun, Review};
