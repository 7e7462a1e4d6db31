//! The key for each button, and how to undo what it did.

use crate::actions::tasks::Button;
use crate::task::TaskId;

pub fn key_of(button: Button) -> &'static str {
    match button {
        Button::Answer => "a",
        Button::Run => "r",
        Button::Stop => "s",
        Button::Merge => "m",
        Button::Discard => "x",
    }
}

/// Appended to the message that `button` has done its work.
pub fn undo_hint(button: Button, id: TaskId) -> String {
    match button {
        Button::Discard => " r brings it back.".into(),
        Button::Merge => format!(" `squad-oc task merge {id} --undo` takes it out."),
        _ => String::new(),
    }
}
