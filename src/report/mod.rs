//! Commands that read the project and say where things stand.

pub mod brief;
pub mod doctor;
pub mod git_health;
pub mod overview;
pub mod status;
pub mod usage;
