use std::path::{Path, PathBuf};

use super::list::Row;
use crate::error::{Error, Result};
use crate::runner::Workspace;
use crate::sys::files;
use crate::task::NewTask;
use crate::team::Team;
use crate::ui;

/// Queue a task, starting from your files as they are now, and print its id
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to do, in one line
    title: String,
    /// The details
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the details from FILE, or from stdin for `-`
    #[arg(long, value_name = "FILE", conflicts_with = "body")]
    body_file: Option<PathBuf>,
    /// Who does it [default: by routing.md]
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    /// Print the task as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(workspace: &Workspace, args: Args) -> Result<()> {
    let member = match &args.member {
        Some(name) => Some(Team::load(&workspace.project)?.require(name)?.name.clone()),
        None => None,
    };
    let body = args
        .body_file
        .as_deref()
        .map(read)
        .transpose()?
        .or(args.body)
        .unwrap_or_default();
    let new = NewTask {
        title: args.title,
        body,
        member,
        ..NewTask::default()
    };
    let task = workspace
        .add_task(new, workspace.repository.snapshot().await?, |_| {})
        .await?;
    if args.json {
        ui::json(&Row::of(&task))
    } else {
        ui::line(task.id)
    }
}

fn read(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return Ok(files::decode(&files::read_bounded(
            std::io::stdin(),
            "stdin",
        )?));
    }
    files::read_text(path)?.ok_or_else(|| {
        Error::new(format!("there is no file {}", path.display()))
            .hint("correct --body-file, or use --body")
    })
}
