//! The user's own `git`, with their configuration and none of their hooks.
//!
//! Outside `checkout`, nothing here touches the user's files, index, stash or current branch.

mod checkout;
mod command;
mod commit;
mod diff;
pub mod layout;
mod remote;
mod repository;
mod snapshot;
mod worktree;

pub use command::Git;
pub use commit::{Merge, Revision};
pub use diff::{FileDiff, change_id};
pub use layout::Layout;
pub use repository::Repository;
pub use worktree::Worktree;
