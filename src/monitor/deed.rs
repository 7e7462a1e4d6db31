//! The key for each deed, and how to take it back from here.

pub use crate::actions::tasks::Deed;
use crate::task::TaskId;

impl Deed {
    pub fn key_and_name(self) -> (&'static str, &'static str) {
        let key = match self {
            Self::Answer => "a",
            Self::Run => "r",
            Self::Stop => "s",
            Self::Merge => "m",
            Self::Discard => "x",
        };
        (key, self.name())
    }
}

/// Follows what the user is told once `deed` is done.
pub fn way_back(deed: Deed, id: TaskId) -> String {
    match deed {
        Deed::Discard => " r brings it back.".into(),
        Deed::Merge => format!(" `squad-oc task merge {id} --undo` takes it out."),
        _ => String::new(),
    }
}
