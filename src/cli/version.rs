use crate::error::Result;
use crate::ui;

pub const NUMBER: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.json {
        ui::json(&serde_json::json!({ "version": NUMBER }))
    } else {
        ui::line(format_args!("squad-oc {NUMBER}"))
    }
}
