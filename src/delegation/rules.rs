//! When the coordinator is advised to hand work out, and when it is blocked.

use std::path::{Path, PathBuf};

use super::conversation::{self, Conversation};
use super::event::{Answer, Caller, Event};
use super::hook::{Hook, folder_of};
use super::suggestion::Work;
use super::tally::{self, Entry};
use super::tool_call::ToolCall;
use crate::error::Result;
use crate::settings::{DelegationMode, Settings};
use crate::sys::paths;
use crate::team::Project;

/// Answers one event. The project is found from `opened_in`, as the host's shell may have moved to `here`.
pub fn answer_event(
    caller: Caller,
    opened_in: &Path,
    here: &Path,
    session: &str,
    event: Event,
) -> Result<Answer> {
    let is_of_no_interest = matches!(
        event,
        Event::Before(ToolCall::Other) | Event::After(ToolCall::Other)
    );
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
        hook.handle(conversation, event)
    })
}

impl Hook {
    fn handle(&self, conversation: &mut Conversation, event: Event) -> Result<Answer> {
        match event {
            Event::Start => {
                conversation.reset_count();
                conversation::forget_old(&self.folder);
                return self.team_summary();
            }
            Event::Prompt => conversation.reset_count(),
            Event::Before(ToolCall::Read(files)) => {
                let files = self.project_files(files)?;
                if !files.is_empty() && conversation.count_read(files, self.is_strict()) {
                    return self.advise_or_block(conversation, &Work::Reading);
                }
            }
            Event::Before(ToolCall::Edit(files)) if self.is_strict() => {
                let files = self.project_files(files)?;
                if !files.is_empty() {
                    return self.advise_or_block(conversation, &Work::Editing(files));
                }
            }
            Event::Before(ToolCall::Web) => return self.advise_or_block(conversation, &Work::Web),
            Event::After(ToolCall::Delegate) => {
                conversation.reset_count();
                if std::mem::take(&mut conversation.has_open_suggestion) {
                    tally::add(&self.folder, Entry::Taken)?;
                }
            }
            Event::After(ToolCall::Join(name)) => conversation.window = Some(name),
            Event::Before(_) | Event::After(_) => {}
        }
        Ok(Answer::Nothing)
    }

    /// Of `files`, those in the project, by their paths from its root. The team's Markdown files are
    /// left out, as the coordinator maintains them itself.
    fn project_files(&self, files: Vec<PathBuf>) -> Result<Vec<String>> {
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
    fn advise_or_block(&self, conversation: &mut Conversation, work: &Work) -> Result<Answer> {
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
