use crate::actions::windows::{self, Duty, WindowInfo};
use crate::cli::common::print;
use crate::cli::task::caller::CallerFlag;
use crate::error::Result;
use crate::sys::ids;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Join under a name, and get a checkout of your own
    Join {
        /// The window's name
        name: String,
        /// Take over the tasks and mail of the active window of that name
        #[arg(long)]
        replace: bool,
    },
    /// List the windows and their tasks; with --json, the newest mail too
    List,
    /// Put windows that stay silent on stand-by, without stopping them
    Ping {
        /// How long to listen
        #[arg(long, default_value_t = windows::PING_SECONDS)]
        seconds: u32,
        #[command(flatten)]
        who: CallerFlag,
    },
    /// Remove a window that has no open task, and its checkout
    Leave {
        /// The window's name
        name: String,
    },
}

pub async fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    match command {
        Command::Join { name, replace } => {
            let session = ids::random(16);
            let joined = windows::join(workspace, &name, "command line", &session, replace).await?;
            print(&joined, json)
        }
        Command::List if json => ui::json(&windows::overview(workspace)?),
        Command::List => table(&windows::list(workspace)?),
        Command::Ping { seconds, who } => {
            let windows = windows::ping(workspace, &who.caller(workspace)?, seconds).await?;
            if json {
                ui::json(&windows)
            } else {
                table(&windows)
            }
        }
        Command::Leave { name } => match windows::leave(workspace, &name).await? {
            kept if json => ui::json(&serde_json::json!({ "kept": kept })),
            Some(kept) => ui::line(format_args!("Removed {name}; its edits are kept in {kept}")),
            None => ui::line(format_args!("Removed {name}")),
        },
    }
}

fn table(windows: &[WindowInfo]) -> Result<()> {
    if windows.is_empty() {
        ui::note("No window has joined. Join with `squad-oc window join NAME`, or over MCP.");
        return Ok(());
    }
    let rows = windows.iter().map(|info| {
        let describe = |duty: &Duty| format!("t{} ({})", duty.id, duty.role);
        let duties: Vec<_> = info.tasks.iter().map(describe).collect();
        [
            info.window.name.clone(),
            info.window.client.clone(),
            info.window.status.to_string(),
            ui::local_time(info.window.heard, "%F %T"),
            info.unread.to_string(),
            duties.join(", "),
        ]
    });
    let header = ["name", "client", "status", "heard", "unread", "tasks"];
    ui::table(header, rows)
}
