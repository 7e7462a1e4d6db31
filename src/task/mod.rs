//! A task: its recorded facts, the events that change them, and what it says to models.

mod assignment;
#[cfg(test)]
mod assignment_tests;
mod event;
mod facts;
pub mod history;
pub mod instructions;
mod machine;
#[cfg(test)]
mod machine_tests;
mod model_use;
mod new;
mod next_action;
mod outcome;
mod plan;
pub mod prompt;
mod proof;
pub mod report;
pub mod risk;
pub mod test_changes;
mod transitions;

pub use assignment::{Act, Assignment, WindowStep};
pub use event::{Ancestry, Event, Round};
pub use facts::{Applied, Feedback, Hold, Need, NeedKind, Spend, Task, TaskId, Wait, WaitKind};
pub use machine::{State, Step};
pub use model_use::ModelUse;
pub use new::{NewTask, Overrides, Purpose, WorkKind};
pub use next_action::NextAction;
pub use outcome::{FirstRound, Outcome, WINDOW};
pub use plan::{Plan, Planned};
pub use proof::{CheckOutcome, CheckResult, CheckRun, Review};
