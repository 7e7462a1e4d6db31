use super::caller::CallerFlag;
use crate::actions::tasks;
use crate::cli::common::{parse_id, print};
use crate::error::{Error, Result};
use crate::task::TaskId;
use crate::workspace::Workspace;

/// Block until tasks come to rest or, for a window, until it has mail
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tasks to wait for [default: for a window none, otherwise every unfinished one]
    #[arg(value_name = "ID", value_parser = parse_id)]
    ids: Vec<TaskId>,
    /// Give up after this long, with exit code 1
    #[arg(long, default_value_t = tasks::WAIT_SECONDS)]
    seconds: u32,
    #[command(flatten)]
    who: CallerFlag,
}

pub async fn run(workspace: &Workspace, args: Args, json: bool) -> Result<()> {
    let (caller, seconds) = (args.who.caller(workspace)?, args.seconds);
    let waited = tasks::wait(workspace, &caller, args.ids, seconds).await?;
    print(&waited, json)?;
    match waited.stalled.first() {
        _ if waited.timed_out => Err(Error::new(format!("still waiting after {seconds} s"))),
        Some(id) => Err(Error::new(format!("nothing is working task {id}"))),
        None => Ok(()),
    }
}
