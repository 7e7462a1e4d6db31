//! `usage`, `capacity` and budget zones. OpenCode's real conversations are checked with the traces.

mod database;
mod logs;
mod worth;
mod zones;
