use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Error, Result};
use crate::share::snapshot;
use crate::sys::text;
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write it
    #[arg(default_value = "squad-export.json")]
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    if args.file == Path::new("-") {
        let error = Error::usage("a snapshot is written to a file, not to stdout");
        return Err(error.hint("name the file, or leave it out for squad-export.json"));
    }
    let path = here.join(&args.file);
    let exported = snapshot::export(&Project::find(here)?, &path)?;
    if args.json {
        return ui::json(
            &json!({ "path": path, "files": exported.files, "notes": exported.notes }),
        );
    }
    exported.notes.iter().for_each(ui::warn);
    let files = text::count(exported.files, "file");
    ui::line(format_args!("Exported {files} to {}", args.file.display()))
}
