use std::path::PathBuf;

use crate::actions::windows;
use crate::error::Result;
use crate::sys::text;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write the windows, mail, tasks, history and the tasks' commits to one file
    Save {
        /// The backup file
        file: PathBuf,
        /// Overwrite FILE
        #[arg(long)]
        force: bool,
    },
    /// Put a saved ledger in this repository
    Restore {
        /// The backup file
        file: PathBuf,
        /// Replace the tasks and windows that are here, after saving them
        #[arg(long)]
        force: bool,
    },
}

pub async fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    let (verb, contents) = match command {
        Command::Save { file, force } => ("Saved", windows::save(workspace, &file, force).await?),
        Command::Restore { file, force } => {
            ("Restored", windows::restore(workspace, &file, force).await?)
        }
    };
    if json {
        return ui::json(&contents);
    }
    if let Some(backup) = &contents.backup {
        ui::note(format!("What was here is saved in {}", backup.display()));
    }
    ui::line(format_args!(
        "{verb} {} and {}: {}",
        text::count(contents.tasks, "task"),
        text::count(contents.windows, "window"),
        contents.file.display()
    ))
}
