//! The live view of all tasks: a full screen on a terminal, plain lines anywhere else.

mod board;
mod details;
mod draw;
mod keys;
mod lines;
mod pager;
mod panes;
mod screen;
mod tmux;
mod view;
mod windows;

pub use lines::print_lines;
pub use panes::{Panes, be_pane};
pub use screen::show;
