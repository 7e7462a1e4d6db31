//! A new skill: drafted by the lead in a read-only task, and kept until the user says yes or no.

mod skill;

use serde_json::json;

use skill::InstalledSkills;
pub use skill::Skill;

use crate::actions::tasks::{self, plan};
use crate::error::{Context, Error, Result};
use crate::ledger::{Key, Note};
use crate::runner::RunnerClient;
use crate::sys::{ids, text};
use crate::task::{NewTask, Purpose, Task};
use crate::templates;
use crate::workspace::{RunOptions, Workspace};

pub struct SkillRequest<'a> {
    pub workspace: &'a Workspace,
    pub description: &'a str,
    pub name: Option<&'a str>,
}

impl SkillRequest<'_> {
    fn note(&self) -> Note<Option<String>> {
        let request = format!("{:?} {:?}", self.description.trim(), self.name);
        Note::new(Key::GeneratedDraft(ids::digest(request, 16)))
    }

    /// The draft that an earlier command showed for the same request.
    pub fn saved_draft(&self) -> Result<Option<String>> {
        Ok(self.workspace.ledger.note(&self.note())?.flatten())
    }

    /// `None` forgets the saved draft.
    pub fn save_draft(&self, draft: Option<&str>) -> Result<()> {
        self.workspace
            .ledger
            .set_note(&self.note(), &draft.map(String::from))
    }

    /// A draft that cannot be used is asked for once more, with the reason.
    pub async fn draft(&self, options: RunOptions) -> Result<Skill> {
        let workspace = self.workspace;
        let id = self.add_task().await?.id;
        let client = RunnerClient::new(workspace, options)?;
        let read = |task: Task| self.check(&Skill::from_reply(&task.summary, self.name)?.text);
        let drafting = async {
            let problem = match read(tasks::result_of(workspace, &client, id).await?) {
                Ok(skill) => return Ok(skill),
                Err(error) => error.message,
            };
            let note =
                format!("That draft cannot be used: {problem}. Give the whole json block again.");
            tasks::retry(workspace, id, Some(note)).await?;
            read(tasks::result_of(workspace, &client, id).await?).map_err(|error| {
                let hint = format!("`squad-oc task show {id}` has the reply; describe it more exactly, or give a --name");
                error.context("the second draft cannot be used either").hint(hint)
            })
        };
        tasks::run_with_progress(&client, drafting).await
    }

    async fn add_task(&self) -> Result<Task> {
        if self.description.trim().is_empty() {
            return Err(Error::usage("the description is empty").hint("say what the skill is for"));
        }
        let installed = InstalledSkills::read(&self.workspace.project)?;
        if let Some(name) = self.name {
            skill::require_name(name).map_err(|error| Error::usage(error.message))?;
            installed.require_free(name)?;
        }
        let context = json!({
            "wish": self.description.trim(),
            "name": self.name,
            "taken": installed.names,
            "examples": installed.examples()?,
        });
        let wish = text::abridge(&text::one_line(self.description), 80);
        let task = NewTask {
            title: format!("Draft a skill: {wish}"),
            body: templates::render("generate.md", context)?,
            member: Some(plan::lead(self.workspace)?),
            purpose: Purpose::Report,
            ..NewTask::default()
        };
        tasks::add(self.workspace, task.into()).await
    }

    /// The draft as a skill, if OpenCode would list it and it would replace none.
    pub fn check(&self, draft: &str) -> Result<Skill> {
        let skill = Skill::parse(draft)?;
        InstalledSkills::read(&self.workspace.project)?.require_free(&skill.name)?;
        Ok(skill)
    }

    pub fn install(&self, draft: &str) -> Result<Skill> {
        let project = &self.workspace.project;
        let mut changes = project.begin_changes()?;
        let skill = self
            .check(draft)
            .context(|| "the draft cannot be installed")?;
        changes.write(&project.root, &skill.path, skill.text.clone())?;
        changes.apply()?;
        self.save_draft(None)?;
        Ok(skill)
    }
}
