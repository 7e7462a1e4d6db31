//! The `--as` flag of the commands that a window can call.

use crate::actions::Caller;
use crate::error::Result;
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub struct CallerFlag {
    /// The window that you are [default: none, but the user]
    #[arg(id = "as", long = "as", value_name = "NAME", env = "SQUAD_OC_WINDOW")]
    window: Option<String>,
}

impl CallerFlag {
    pub fn caller(&self, workspace: &Workspace) -> Result<Caller> {
        let window = self.window.as_deref().filter(|name| !name.is_empty());
        Caller::named(workspace, window)
    }
}
