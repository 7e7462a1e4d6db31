use std::path::{Path, PathBuf};

use super::{help, version};
use crate::error::Result;
use crate::sys::files;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write a page for every command into DIR, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR", conflicts_with = "markdown")]
    to: Option<PathBuf>,
    /// Print the reference of all commands as Markdown
    #[arg(long)]
    markdown: bool,
}

pub fn run(mut top: clap::Command, args: &Args) -> Result<()> {
    top.build();
    match &args.to {
        Some(folder) => write_pages(&top, folder),
        None if args.markdown => ui::write(&help::markdown::reference(&top)),
        None => ui::bytes(&page(&top)?),
    }
}

fn write_pages(top: &clap::Command, folder: &Path) -> Result<()> {
    for command in help::family(top) {
        let path = folder.join(help::path_of(command).replace(' ', "-") + ".1");
        files::write(&path, page(command)?)?;
        ui::line(path.display())?;
    }
    Ok(())
}

fn page(command: &clap::Command) -> Result<Vec<u8>> {
    let mut roff = Vec::new();
    clap_mangen::Man::new(command.clone())
        .source(format!("squad-oc {}", version::NUMBER))
        .render(&mut roff)?;
    Ok(roff)
}
