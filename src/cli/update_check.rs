use crate::error::Result;
use crate::{release, ui};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Ask again, even if the last answer is under six hours old
    #[arg(long)]
    refresh: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let check = tokio::task::spawn_blocking(move || release::check(args.refresh)).await??;
    if args.json {
        ui::json(&check)
    } else {
        ui::line(check.message)
    }
}
