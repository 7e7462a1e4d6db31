//! Every test drives the built binary. Only models and GitHub have stand-ins.

mod recall;
mod run;
mod support;
mod team;
mod traces;
mod version;
