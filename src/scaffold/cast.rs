//! Adding and removing members, and pinning their models.

use super::draft::{Conflict, Draft, Outcome};
use super::host::{self, Scope};
use super::profession::Profession;
use super::routing;
use crate::error::{Error, Result};
use crate::sys::text;
use crate::team::markdown::escape;
use crate::team::roster::{Entry, Roster};
use crate::team::{Member, Project, ROSTER, Team, edit, names};
use crate::{templates, ui};

const MAX_ROLE_BYTES: usize = 200;
const EMPTY_ROSTER: &str =
    "## Members\n\n| Name | Role | Charter | Status | Model |\n|---|---|---|---|---|";
const COORDINATOR_TABLE: &str =
    "## Coordinator\n\n| Name | Role | Model |\n|---|---|---|\n| Squad | Coordinator |  |";

pub struct Recruit<'a> {
    pub name: &'a str,
    pub role: Option<&'a str>,
    pub model: Option<&'a str>,
}

/// Adding someone who is on the team already, as described, only restores their missing files.
pub fn add(project: &Project, recruit: &Recruit) -> Result<(Member, Outcome)> {
    let name = names::check_name(recruit.name)?;
    let role = recruit.role.map(checked_role).transpose()?;
    let role = role.filter(|role| !role.is_empty());
    let model = recruit.model.map(names::check_pin).transpose()?.flatten();
    let mut draft = Draft::begin(project)?;
    let before = draft.team()?;
    let present = before.find(&name);
    match present {
        None => append_member(&mut draft, &name, role.as_deref().unwrap_or(&name), model)?,
        Some(member) => require_same_role_and_model(member, role.as_deref(), model)?,
    }
    let team = draft.team()?;
    let member = team.find(&name).cloned().ok_or_else(|| {
        let message = format!("a row for `{name}` with that role would not be read as an agent");
        let hint = format!("choose another name or role; people go in {ROSTER} by hand");
        Error::usage(message).hint(hint)
    })?;
    create_member_files(&mut draft, &member)?;
    if present.is_none() {
        routing::add_row(&mut draft, &team, &member)?;
        host::leave_users_own(&mut draft, &member);
    }
    Ok((member, host::finish(draft, &before, Scope::Agents)?))
}

fn checked_role(role: &str) -> Result<String> {
    if role.len() > MAX_ROLE_BYTES {
        return Err(
            Error::usage(format!("a role may be at most {MAX_ROLE_BYTES} bytes long"))
                .hint("give a job title, and put the detail in the member's charter"),
        );
    }
    Ok(ui::printable(&text::one_line(role)).into_owned())
}

fn require_same_role_and_model(
    member: &Member,
    role: Option<&str>,
    model: Option<&str>,
) -> Result<()> {
    let same_role = role.is_none_or(|role| role.eq_ignore_ascii_case(&member.role));
    if same_role && (model.is_none() || model == member.model.as_deref()) {
        return Ok(());
    }
    let Member { name, role, id, .. } = member;
    Err(Error::new(format!("{name} is on the team already, as {role}")).hint(format!(
        "change the role in {ROSTER}, or the model with `squad-oc cast --model {id} provider/model`"
    )))
}

fn append_member(draft: &mut Draft, name: &str, role: &str, model: Option<&str>) -> Result<()> {
    let id = text::slug(name, names::MAX_ID_BYTES);
    let (mut document, mut roster) = draft.roster()?;
    if let Some(other) = roster.entries.iter().find(|entry| entry.id == id) {
        return Err(Error::new(format!(
            "line {} of {ROSTER} lists {}, who is not a working agent",
            other.row.line, other.name
        ))
        .hint("change or remove that row and run `squad-oc recast`, or choose another name"));
    }
    if roster.main_table().is_none() {
        edit::append_block(&mut document, EMPTY_ROSTER);
        roster = Roster::parse(&document.text);
    }
    let (table, columns) = roster.main_table().ok_or_else(unclosed_block)?;
    let folder = Team::folder_named(&draft.dir, &id);
    let charter = format!("`{}/{folder}/charter.md`", draft.agents_folder());
    let mut cells = vec![String::new(); table.header.cells.len()];
    for (column, text) in [
        (columns.role, escape(role)),
        (columns.name, escape(name)),
        (columns.charter, charter),
        (columns.status, "Active".to_owned()),
    ] {
        if let Some(cell) = column.and_then(|column| cells.get_mut(column)) {
            *cell = text;
        }
    }
    edit::append_row(&mut document, table, &cells);
    draft.write(ROSTER, &document)?;
    set_model(
        draft,
        |roster| roster.agents().find(|it| it.name == name),
        model,
    )
}

fn unclosed_block() -> Error {
    Error::new(format!("{ROSTER} ends inside a code block or comment"))
        .hint("close it, then try again")
}

/// The charter and notes, where they are missing. A history stands in for notes.
pub(super) fn create_member_files(draft: &mut Draft, member: &Member) -> Result<()> {
    let charter = Profession::of(&member.name, &member.role)?.charter(&member.name)?;
    draft.create(draft.file_of(member, "charter.md")?, charter)?;
    if !member.folder.join("history.md").exists() {
        let notes = templates::render("team/knowledge.md", ())?;
        draft.create(draft.file_of(member, "knowledge.md")?, notes)?;
    }
    Ok(())
}

/// The member's charter and notes stay, for the day they come back.
pub fn remove(project: &Project, name: &str) -> Result<(Member, Outcome)> {
    let mut draft = Draft::begin(project)?;
    let before = draft.team()?;
    let member = before.require(name)?.clone();
    // The Model column is removed with the last pin.
    set_model(&mut draft, |roster| roster.agent(&member.id), None)?;
    let (mut document, roster) = draft.roster()?;
    let rows = roster.agents().filter(|entry| entry.id == member.id);
    for entry in rows.rev() {
        edit::remove_row(&mut document, &entry.row);
    }
    edit::remove_block(&mut document, EMPTY_ROSTER);
    draft.write(ROSTER, &document)?;
    routing::remove_row(&mut draft, &before, &member)?;
    host::retire(&mut draft, &member)?;
    Ok((member, host::finish(draft, &before, Scope::Agents)?))
}

/// Pins the model of a member or of the coordinator, whose name it returns. `-` clears the pin.
pub fn pin(project: &Project, name: &str, model: &str) -> Result<(String, Outcome)> {
    let model = names::check_pin(model)?;
    let mut draft = Draft::begin(project)?;
    let before = draft.team()?;
    let (mut document, roster) = draft.roster()?;
    let own_name = roster.coordinator().map_or("Squad", |entry| &entry.name);
    let is_coordinator = [names::COORDINATOR, "coordinator", "-", own_name]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name));
    let name = if is_coordinator && before.find(name).is_none() {
        if roster.coordinator().is_none() && model.is_some() {
            edit::append_block(&mut document, COORDINATOR_TABLE);
            draft.write(ROSTER, &document)?;
        }
        set_model(&mut draft, Roster::coordinator, model)?;
        let (mut document, _) = draft.roster()?;
        edit::remove_block(&mut document, COORDINATOR_TABLE);
        draft.write(ROSTER, &document)?;
        if draft.team()?.coordinator_model.as_deref() != model {
            return Err(unclosed_block());
        }
        own_name
    } else {
        let member = before.require(name)?;
        set_model(&mut draft, |roster| roster.agent(&member.id), model)?;
        &member.name
    };
    let outcome = host::finish(draft, &before, Scope::Agents)?;
    if let Some(Conflict { file, .. }) = outcome.conflicts.iter().find(|it| it.part == "model") {
        let message = format!("{file} has a `model:` line that was set by hand");
        return Err(Error::new(message)
            .hint("pin that model with `squad-oc cast --model` first, or undo the edit"));
    }
    Ok((name.to_owned(), outcome))
}

fn set_model(
    draft: &mut Draft,
    row: impl Fn(&Roster) -> Option<&Entry>,
    model: Option<&str>,
) -> Result<()> {
    let (mut document, roster) = draft.roster()?;
    let Some(entry) = row(&roster).filter(|entry| entry.model != model.unwrap_or_default()) else {
        return Ok(());
    };
    let (table, columns) = &roster.tables[entry.table];
    if let Some(column) = columns.model {
        if model.is_some() || !edit::remove_column(&mut document, table, column, &entry.row) {
            edit::set_cell(&mut document, &entry.row, column, model.unwrap_or_default());
        }
        return draft.write(ROSTER, &document);
    }
    if table.separator.is_none() {
        let line = table.header.line;
        let message = format!("the table at line {line} of {ROSTER} has no header");
        return Err(Error::new(message).hint("give it a header row with a Model column"));
    }
    edit::append_column(&mut document, table, "Model");
    draft.write(ROSTER, &document)?;
    set_model(draft, row, model)
}
