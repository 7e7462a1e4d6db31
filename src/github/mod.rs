//! GitHub, behind small types of our own. Knows nothing of teams or tasks.
//!
//! Lists come from REST, where an unchanged page is free; details come from GraphQL, many at a time.

mod client;
mod graphql;
mod issues;
mod overview;
mod pulls;
mod reply;
mod repository;
mod site;
pub mod text;
mod token;

pub use client::{GitHub, Pages};
pub use issues::{Actor, Comment, Event, Issue, Label, Listed, Written};
pub use overview::PullSummary;
pub use pulls::{
    Check, Discussion, MergeState, NewPull, Outcome, Pull, PullState, Review, Verdict,
};
pub use repository::Pulse;
pub use site::is_loopback;
