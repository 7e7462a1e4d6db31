//! Moving a team and sharing its parts: snapshots, outside folders, links, packs, plugins and MCP.
//!
//! Every name and path that comes from outside is untrusted, and is written only through `Changes`.

mod catalog;
mod clone;
pub mod external;
mod hazards;
mod install;
mod jsonc;
pub mod link;
pub mod mcp;
pub mod pack;
mod places;
mod plan;
pub mod plugin;
pub mod registry;
pub mod snapshot;
mod source;
mod tree;

pub use catalog::Offer;
pub use plan::Plan;
