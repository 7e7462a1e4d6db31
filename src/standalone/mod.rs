//! Commands that each stand by themselves, and are not about a task or a report.

pub mod charter;
pub mod decide;
pub mod generate;
pub mod manage;
pub mod models;
pub mod run;
