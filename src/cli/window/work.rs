use super::As;
use crate::actions::windows::{self, Terms};
use crate::cli::task::parse_id;
use crate::error::Result;
use crate::task::TaskId;
use crate::task::report::Verdict;
use crate::workspace::{RunOptions, Workspace};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Give a task to a window, or change its reviewer or paths
    #[command(group = clap::ArgGroup::new("terms").required(true).multiple(true))]
    Assign {
        #[command(flatten)]
        on: On,
        /// Who works it; a member's name takes it back from a window
        #[arg(group = "terms")]
        window: Option<String>,
        /// The window that reviews it, or `team` for a member
        #[arg(long, value_name = "NAME", group = "terms")]
        reviewer: Option<String>,
        /// A folder, file or glob that it may change; repeatable
        #[arg(long, group = "terms")]
        path: Vec<String>,
    },
    /// Acknowledge a task that is assigned to you
    Ack(On),
    /// Put a task in your checkout, and print its details
    Start(On),
    /// Hand in your checkout's files, to be checked and reviewed
    Deliver(Step),
    /// Approve another window's delivery
    Approve(Judgement),
    /// Send another window's delivery back
    Reject(Judgement),
    /// End a window's part in a ready task. Merges and pushes nothing
    Close(On),
}

#[derive(Debug, clap::Args)]
pub struct On {
    /// A number from `task list`
    #[arg(value_parser = parse_id)]
    id: TaskId,
    #[command(flatten)]
    who: As,
}

#[derive(Debug, clap::Args)]
pub struct Step {
    #[command(flatten)]
    on: On,
    /// What you did or found
    #[arg(default_value = "", hide_default_value = true)]
    text: String,
    /// Have the checks and work that follow run with all your rights
    #[arg(long, visible_alias = "yolo")]
    no_sandbox: bool,
}

#[derive(Debug, clap::Args)]
pub struct Judgement {
    #[command(flatten)]
    step: Step,
    /// The commit that you have read
    #[arg(long)]
    commit: String,
}

impl Step {
    fn options(&self) -> RunOptions {
        RunOptions {
            no_sandbox: self.no_sandbox,
            ..RunOptions::default()
        }
    }
}

pub async fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    workspace.requests().notice_dead_runner()?;
    let caller = |on: &On| on.who.caller(workspace);
    let review = async |Judgement { step, commit }, verdict| {
        let (what, said) = ((step.on.id, &*commit), (verdict, &*step.text));
        windows::review(workspace, &caller(&step.on)?, what, said, &step.options()).await
    };
    let outcome = match command {
        Command::Assign {
            on,
            window,
            reviewer,
            path,
        } => {
            let terms = Terms {
                window,
                reviewer,
                paths: path,
                by: caller(&on)?,
            };
            windows::assign(workspace, on.id, terms).await
        }
        Command::Ack(on) => windows::acknowledge(workspace, &caller(&on)?, on.id),
        Command::Start(on) => windows::start(workspace, &caller(&on)?, on.id).await,
        Command::Deliver(step) => {
            let what = (step.on.id, &*step.text);
            windows::deliver(workspace, &caller(&step.on)?, what, &step.options()).await
        }
        Command::Approve(judgement) => review(judgement, Verdict::Approve).await,
        Command::Reject(judgement) => review(judgement, Verdict::Changes).await,
        Command::Close(on) => windows::close(workspace, &caller(&on)?, on.id).await,
    };
    super::print(&outcome?, json)
}
