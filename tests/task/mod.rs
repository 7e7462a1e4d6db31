mod commands;
mod crashes;
mod dead_ends;
mod limits;
mod pipeline;
mod repositories;
