//! Making the coordinator hand work out. OpenCode and Claude Code ask here about its tool calls.
//!
//! Every call is a new process, so the common path starts no other and opens no database.

mod act;
mod claude;
mod conversation;
mod opencode;
mod proof;
mod state;
mod suggestion;
mod tally;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use proof::{prove, require_current_plugin};
pub use tally::{Tally, tally};

use crate::actions::windows;
use crate::engine::opencode::Major;
use crate::error::{Context, Result};
use crate::git::Layout;
use crate::settings::{DelegationMode, Settings};
use crate::sys::{files, paths};
use crate::team::Project;
use act::Act;
use conversation::Conversation;
use suggestion::Work;
use tally::Entry;

/// File reads in a row that are the coordinator's own business.
const FREE_READS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    /// The plugin that `mcp install opencode` writes
    Opencode,
    /// The hooks that `mcp install claude` writes
    Claude,
}

/// Who asks. Each has its own way to hand work over.
#[derive(Clone, Copy)]
enum Caller {
    Opencode(Major),
    Claude,
}

enum Event {
    /// The conversation began, or was compacted.
    Start,
    /// The person spoke.
    Prompt,
    Before(Act),
    /// Only for a call that succeeded.
    After(Act),
}

enum Answer {
    Nothing,
    State(String),
    Advice(String),
    Block(String),
}

struct Hook {
    caller: Caller,
    project: Project,
    settings: Settings,
    /// Holds a file for each conversation, and the tally.
    folder: PathBuf,
}

/// Answers one `question` in the host's own format. `None` is to be passed on as silence.
pub fn answer(host: Host, here: &Path, question: &[u8]) -> Result<Option<Value>> {
    if windows::refuse_workers(here).is_err() {
        return Ok(None);
    }
    let answer = match host {
        Host::Opencode => opencode::answer(here, read(question)?),
        Host::Claude => claude::answer(here, read(question)?),
    }?;
    proof::acknowledge()?;
    Ok(answer)
}

fn read<T: serde::de::DeserializeOwned>(question: &[u8]) -> Result<T> {
    serde_json::from_str(&files::decode(question))
        .context(|| "stdin does not hold a hook's event")
        .map_err(|error| error.hint("`squad-oc mcp install` sets up the callers of this command"))
}

fn folder_of(project: &Project) -> Result<PathBuf> {
    Ok(Layout::of(&project.root)?.state_dir().join("delegation"))
}

/// The project is the one that the host was `opened_in`, though its shell may now be `here`.
fn judge(
    caller: Caller,
    opened_in: &Path,
    here: &Path,
    session: &str,
    event: Event,
) -> Result<Answer> {
    let is_of_no_interest = matches!(event, Event::Before(Act::Other) | Event::After(Act::Other));
    if is_of_no_interest || paths::checkout_around(here).is_some() {
        return Ok(Answer::Nothing);
    }
    let Ok(project) = Project::find(opened_in) else {
        return Ok(Answer::Nothing);
    };
    let settings = Settings::load(&project.local_dir())?;
    if settings.delegation.mode == DelegationMode::Off {
        return Ok(Answer::Nothing);
    }
    let hook = Hook {
        caller,
        folder: folder_of(&project)?,
        project,
        settings,
    };
    conversation::update(&hook.folder, session, |conversation| {
        hook.follow(conversation, event)
    })
}

impl Hook {
    fn is_strict(&self) -> bool {
        self.settings.delegation.mode == DelegationMode::Strict
    }

    fn follow(&self, conversation: &mut Conversation, event: Event) -> Result<Answer> {
        match event {
            Event::Start => {
                conversation.begin_afresh();
                conversation::forget_old(&self.folder);
                return self.state();
            }
            Event::Prompt => conversation.begin_afresh(),
            Event::Before(Act::Read(files)) => {
                let files = self.members_own(files)?;
                if !files.is_empty() && conversation.count_read(files, self.is_strict()) {
                    return self.object(conversation, &Work::Reading);
                }
            }
            Event::Before(Act::Edit(files)) if self.is_strict() => {
                let files = self.members_own(files)?;
                if !files.is_empty() {
                    return self.object(conversation, &Work::Editing(files));
                }
            }
            Event::Before(Act::Web) => return self.object(conversation, &Work::Web),
            Event::After(Act::Delegate) => {
                conversation.begin_afresh();
                if std::mem::take(&mut conversation.has_open_suggestion) {
                    tally::add(&self.folder, Entry::Taken)?;
                }
            }
            Event::After(Act::Join(name)) => conversation.window = Some(name),
            Event::Before(_) | Event::After(_) => {}
        }
        Ok(Answer::Nothing)
    }

    /// Of `files`, those in the project, by their paths from its root. The team's own pages are the
    /// coordinator's to keep, and a window's checkout lies outside.
    fn members_own(&self, files: Vec<PathBuf>) -> Result<Vec<String>> {
        let (root, team) = (&self.project.root, self.project.team_dir()?);
        let is_team_page = |file: &Path| {
            file.starts_with(&team) && file.extension().is_some_and(|end| end == "md")
        };
        let files = files.into_iter();
        Ok(files
            .filter(|file| file.starts_with(root) && !is_team_page(file) && !file.is_dir())
            .map(|file| self.project.show(&file))
            .collect())
    }

    /// Advises or blocks, if somebody can take the work.
    fn object(&self, conversation: &mut Conversation, work: &Work) -> Result<Answer> {
        let Some(suggestion) = self.suggest(conversation, work)? else {
            return Ok(Answer::Nothing);
        };
        if conversation.note_suggestion() {
            tally::add(&self.folder, Entry::Made)?;
        }
        if !self.is_strict() {
            return Ok(Answer::Advice(format!("squad-oc suggests: {suggestion}")));
        }
        tally::add(&self.folder, Entry::Blocked)?;
        Ok(Answer::Block(format!(
            "squad-oc blocked this, as delegation is strict here. {suggestion}"
        )))
    }
}
