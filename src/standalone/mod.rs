//! The logic of the small commands that belong to no larger part of the program.

pub mod charter;
pub mod decide;
pub mod generate;
pub mod manage;
pub mod models;
pub mod run;
