//! What the front doors share.

pub mod brief;
pub mod charter;
pub mod decide;
pub mod delegation;
pub mod doctor;
pub mod generate;
pub mod git_health;
pub mod manage;
pub mod models;
pub mod overview;
pub mod run;
pub mod status;
pub mod tasks;
pub mod usage;
pub mod windows;
pub mod workflow;
