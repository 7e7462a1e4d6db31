use serde_json::json;

use super::common;
use crate::engine::opencode::SharedServer;
use crate::error::Result;
use crate::standalone::models::opencode_program;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Say whether it runs, and who started it
    Status {
        /// Its address [default: OPENCODE_BASE_URL, else the usual one]
        #[arg(long)]
        url: Option<String>,
    },
    /// Abort its work and end it, if `run` started it
    Stop,
}

pub async fn run(args: &Args) -> Result<()> {
    match &args.action {
        Action::Status { url } => {
            let server = SharedServer::at(url.as_deref(), opencode_program())?;
            common::print(&server.status().await?, args.json)
        }
        Action::Stop => match SharedServer::stop(opencode_program()).await? {
            pid if args.json => ui::json(&json!({"stopped": pid.is_some(), "pid": pid})),
            Some(pid) => ui::line(format_args!("Stopped OpenCode (process {pid})")),
            None => ui::line("No server is running"),
        },
    }
}
