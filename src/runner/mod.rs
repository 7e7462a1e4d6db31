//! Doing the steps that the state machine asks for.
//!
//! One process per repository is the runner. It records its intent, does a step and records the
//! result, so any step can be repeated after a crash.

mod ask;
mod awake;
mod background;
mod branch;
mod budget;
mod capacity;
mod checks;
mod choice;
mod confinement;
mod crew;
mod engines;
mod job;
mod landing;
mod pack;
mod pool;
mod progress;
mod recovery;
mod replay;
mod requests;
mod retries;
mod scheduler;
mod scribe;
mod services;
mod shell;
mod steps;
mod tidy;
mod trouble;
mod window;
mod workspace;
mod zones;

pub use background::{detach, work_in_background};
pub use capacity::{Capacity, Reported};
pub use crew::{Crew, Options};
pub use progress::show_progress;
pub use workspace::{Workspace, existing_ledger};
pub use zones::{Zone, Zones};
