//! The morning's report: what needs the user, what is ready, what was merged, and the board.

mod board;
mod comms;
mod since;
mod text;
mod work;

use jiff::Timestamp;
use serde::Serialize;

pub use since::parse as parse_since;

use super::status::Status;
use crate::error::Result;
use crate::git::Repository;
use crate::ralph;
use crate::team::{Config, Project, Team};
use crate::workspace::Workspace;
use board::{Board, Pull, Ticket};
use work::{Cost, Item, Work};

const LAST_DONE: usize = 5;
const DEFAULT_HOURS: i64 = 24;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    since: Timestamp,
    needs_you: Vec<Need>,
    ready: Vec<Item>,
    merged: Vec<Item>,
    cost: Cost,
    team: Roster,
    prs: Listing<Pull>,
    tickets: Listing<Ticket>,
    in_progress: InProgress,
    last_done: LastDone,
    next: Option<Ticket>,
    ralph: Ralph,
    ceremonies: Ceremonies,
}

/// A task that waits for a person, or a rejected review in `comms/`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Need {
    file: String,
    author: String,
    fix_owner: String,
    same_owner: bool,
    #[serde(flatten)]
    item: Item,
}

#[derive(Serialize)]
struct Roster {
    theme: &'static str,
    link: String,
    external: String,
    members: Vec<super::status::Seat>,
}

#[derive(Serialize)]
struct Listing<T> {
    ok: bool,
    items: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InProgress {
    prs: Vec<Pull>,
    design_reviews: Vec<String>,
    tasks: Vec<Item>,
}

#[derive(Serialize)]
struct LastDone {
    ok: bool,
    prs: Vec<Pull>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ralph {
    last_summary: String,
    last_error: String,
    overnight: bool,
    stop: bool,
    present: bool,
    running: bool,
    last_poll: Option<Timestamp>,
}

#[derive(Serialize)]
struct Ceremonies {
    path: String,
    present: bool,
}

impl Brief {
    pub async fn gather(project: &Project, asked: Option<Timestamp>) -> Result<Self> {
        let since =
            asked.unwrap_or(Timestamp::now() - jiff::SignedDuration::from_hours(DEFAULT_HOURS));
        let team_dir = Team::load(project)?.dir;
        // Outside a repository there are no tasks, but the rest of the brief still applies.
        let workspace = match Repository::open(&project.root).await {
            Ok(_) => Ok(Workspace::open(project.clone()).await?),
            Err(error) => Err(error),
        };
        let board = match &workspace {
            Ok(workspace) => Board::read(workspace, since).await,
            Err(error) => Err(error.clone()),
        };
        let work = Work::read(workspace.as_ref().ok(), board.as_ref().ok(), since)?;
        let error = board.as_ref().err().map(ToString::to_string);
        let (ok, board) = (error.is_none(), board.unwrap_or_default());
        let mut merged = board.merged;
        match asked {
            Some(since) => merged.retain(|pull| pull.merged_at >= Some(since)),
            None => merged.truncate(LAST_DONE),
        }
        let mut taken = work.taken;
        taken.extend(board.open.iter().flat_map(|pull| &pull.linked_issue));
        let is_free = |ticket: &&Ticket| !taken.contains(&ticket.number);
        let comms = comms::read(project, &team_dir)?;
        let ceremonies = team_dir.join("ceremonies.md");
        let needs = work.needs.into_iter().map(|item| Need {
            author: item.member.clone().unwrap_or_default(),
            item,
            ..Need::default()
        });
        Ok(Self {
            since,
            needs_you: needs.chain(comms.rejected).collect(),
            ready: work.ready,
            merged: work.merged,
            cost: work.cost,
            team: Roster::of(project)?,
            next: board.tickets.iter().find(is_free).cloned(),
            in_progress: InProgress {
                prs: board.open.clone(),
                design_reviews: comms.design_reviews,
                tasks: work.under_way,
            },
            prs: Listing {
                ok,
                items: board.open,
                error: error.clone(),
            },
            tickets: Listing {
                ok,
                items: board.tickets,
                error,
            },
            last_done: LastDone { ok, prs: merged },
            ralph: Ralph::of(project, workspace.as_ref().ok())?,
            ceremonies: Ceremonies {
                path: project.show(&ceremonies),
                present: ceremonies.exists(),
            },
        })
    }
}

impl Roster {
    fn of(project: &Project) -> Result<Self> {
        let (status, config) = (Status::of(project)?, Config::load(project)?);
        Ok(Self {
            theme: status.theme,
            link: match config.get("linkPath") {
                Some(_) => status.team_dir,
                None => String::new(),
            },
            external: config.get("externalPath").unwrap_or_default().into(),
            members: status.members,
        })
    }
}

impl Ralph {
    fn of(project: &Project, workspace: Option<&Workspace>) -> Result<Self> {
        let (status, damage) = match ralph::Status::read(project) {
            Ok(status) => (status, None),
            Err(error) => (Some(ralph::Status::default()), Some(error.to_string())),
        };
        let (present, status) = (status.is_some(), status.unwrap_or_default());
        Ok(Self {
            last_summary: status.last_summary,
            last_error: status.last_error.or(damage).unwrap_or_default(),
            overnight: status.overnight,
            stop: ralph::stop_file(project).is_some(),
            present,
            running: workspace.map_or(Ok(false), ralph::is_watched)?,
            last_poll: status.last_poll,
        })
    }
}
