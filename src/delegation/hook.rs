//! What one call of the hook knows about its project.

use std::path::PathBuf;

use super::event::Caller;
use crate::error::Result;
use crate::git::Layout;
use crate::settings::{DelegationMode, Settings};
use crate::team::Project;

pub struct Hook {
    pub caller: Caller,
    pub project: Project,
    pub settings: Settings,
    /// Holds a file for each conversation, and the tally.
    pub folder: PathBuf,
}

impl Hook {
    pub fn is_strict(&self) -> bool {
        self.settings.delegation.mode == DelegationMode::Strict
    }
}

pub fn folder_of(project: &Project) -> Result<PathBuf> {
    Ok(Layout::of(&project.root)?.state_dir().join("delegation"))
}
