//! The user's own `git`, with their configuration and none of their hooks.
//!
//! Outside `checkout`, nothing here touches the user's files, index, stash or current branch.

mod carry;
mod checkout;
mod command;
mod commit;
mod diff;
mod health;
mod identity;
mod landed;
pub mod layout;
mod published;
mod remote;
mod repository;
mod snapshot;
mod staging;
mod survey;
mod transfer;
mod worktree;

pub use command::Git;
pub use commit::{Merge, Revision};
pub use diff::{FileDiff, change_id};
pub use landed::Landing;
pub use layout::Layout;
pub use repository::Repository;
pub use survey::Tip;
pub use worktree::Worktree;
