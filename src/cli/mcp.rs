use std::path::Path;

use super::common::{SandboxFlag, consent};
use crate::error::Result;
use crate::share::mcp::{self, Client, Direction, Server};
use crate::team::Project;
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
    /// Write a sample mcp-config.json in the team's folder
    Init,
    /// Show the team's servers, and whether OpenCode has each
    List,
    /// Copy the team's servers to opencode.json
    Apply,
    /// Register this program's server and a skill in the project; for OpenCode and Claude Code, hooks too
    Install {
        /// The agent program
        client: Client,
        /// Remove what was installed
        #[arg(long)]
        undo: bool,
        /// Show the changes, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Serve tasks, memory and mail to an agent's window, on stdin and stdout
    Serve {
        #[command(flatten)]
        sandbox: SandboxFlag,
    },
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    // The server starts without a team too, and then tells its client so.
    let project = Project::find(here);
    match args.action {
        Action::Serve { sandbox } => crate::mcp::serve(here, sandbox.options()).await,
        Action::Install {
            client,
            undo,
            dry_run,
        } => {
            let (direction, headline) = match undo {
                false => (Direction::Install, "Registered the server `squad`"),
                true => (Direction::Undo, "Removed the server `squad`"),
            };
            let plan = mcp::install(&project?, client, direction)?;
            consent::show(plan, Some(headline).filter(|_| !dry_run), args.json)
        }
        Action::Init => consent::apply(mcp::init(&project?)?, "Wrote a disabled sample", args.json),
        Action::Apply => {
            let plan = mcp::apply(&project?)?;
            consent::apply(plan, "Applied the team's servers", args.json)
        }
        Action::List if args.json => ui::json(&mcp::list(&project?)?),
        Action::List => ui::table(
            ["name", "source", "enabled", "applied"],
            mcp::list(&project?)?.into_iter().map(row),
        ),
    }
}

fn row(server: Server) -> [String; 4] {
    [
        server.name,
        server.source.into(),
        server.enabled.to_string(),
        server.applied.to_string(),
    ]
}
