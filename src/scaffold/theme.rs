//! The office theme: other names for the four stock members.
//!
//! Chosen at `init`, the names are the members' ids too. Applied later, ids and folders stay, and
//! `mentions.md` remembers the names to go back to.

use super::draft::{Draft, Outcome};
use super::host::{self, Scope};
use crate::error::{Error, Result};
use crate::team::markdown::{self, escape};
use crate::team::routing::target_column;
use crate::team::{MENTIONS, Member, Project, ROSTER, ROUTING, Team, edit, names};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Theme {
    /// Michael, Jim, Dwight and Pam
    Office,
    /// Lead, Frontend, Backend and Tester
    None,
}

/// One member's new name and tag.
struct Renaming<'a> {
    member: &'a Member,
    name: String,
    tag: String,
}

pub fn set_theme(project: &Project, theme: Theme) -> Result<Outcome> {
    let mut draft = Draft::begin(project)?;
    let before = draft.team()?;
    let is_marked = before.has_applied_theme || draft.config.get("theme") == Some("office");
    match theme {
        Theme::Office if !before.is_themed(&draft.config) => apply(&mut draft, &before)?,
        Theme::None if is_marked => reverse(&mut draft, &before)?,
        _ => {}
    }
    host::finish(draft, &before, Scope::Agents)
}

fn apply(draft: &mut Draft, team: &Team) -> Result<()> {
    let mut map = String::from("# Mentions\n\n| Role | Tag now | Was |\n|---|---|---|\n");
    let mut renamings = Vec::new();
    for (id, name) in names::OFFICE {
        if let Some(member) = team.members.iter().find(|member| member.id == id) {
            let tag = names::id_of(name);
            map += &format!("| {} | @{tag} | @{id} |\n", escape(&member.name));
            let name = name.to_owned();
            renamings.push(Renaming { member, name, tag });
        }
    }
    if renamings.is_empty() {
        return Err(Error::new("the office theme renames lead, frontend, backend and tester, and this team has none of them")
            .hint(format!("change the names in {ROSTER} yourself, then run `squad-oc recast`")));
    }
    let (roster, _) = draft.roster()?;
    for renaming @ Renaming { member, tag, .. } in &renamings {
        if member.agent != *tag && retag(&roster.text, tag, "") != roster.text {
            return Err(Error::new(format!("{ROSTER} already mentions @{tag}"))
                .hint("reword that line first, so that the theme can be taken off again"));
        }
        rename(draft, team, renaming)?;
    }
    draft.config.set("theme", "office");
    draft.config.set("themeOrigin", "applied");
    if draft.read(MENTIONS)?.is_some() {
        return Err(Error::new(format!("the team has a {MENTIONS} of its own"))
            .hint("rename it, then try again"));
    }
    draft.create(MENTIONS, map)?;
    let themed = draft.team()?;
    for Renaming { member, tag, .. } in &renamings {
        if themed.find(&member.id).is_none_or(|now| now.agent != *tag) {
            let message = format!("{} cannot be renamed and keep its id", member.name);
            let hint = format!("give its row in {ROSTER} a plain name and a Charter cell");
            return Err(Error::new(message).hint(hint));
        }
    }
    Ok(())
}

fn reverse(draft: &mut Draft, team: &Team) -> Result<()> {
    let map = draft.read(MENTIONS)?.filter(|_| team.has_applied_theme);
    let tables = markdown::tables(map.as_ref().map_or("", |map| &map.text));
    for (id, themed) in names::OFFICE {
        let tag = names::id_of(themed);
        let Some(member) = team.members.iter().find(|member| member.agent == tag) else {
            continue;
        };
        let has_moved = member.id != id;
        if has_moved && team.has_applied_theme {
            continue;
        }
        let mut rows = tables.iter().flat_map(|table| &table.rows);
        let name = match rows.find(|row| row.text(Some(2)) == format!("@{id}")) {
            Some(row) => row.text(Some(0)).to_owned(),
            None => id[..1].to_uppercase() + &id[1..],
        };
        let tag = id.to_owned();
        let renaming = Renaming { member, name, tag };
        rename(draft, team, &renaming)?;
        if has_moved {
            move_home(draft, team, &renaming)?;
        }
    }
    draft.config.remove("themeOrigin");
    draft.config.remove("theme");
    if map.is_some() {
        draft.changes.remove(&draft.dir, MENTIONS)?;
    }
    Ok(())
}

/// Changes the Name cell, the tags in the roster, the charter's title and the agent's file name.
fn rename(draft: &mut Draft, team: &Team, Renaming { member, name, tag }: &Renaming) -> Result<()> {
    let (mut document, roster) = draft.roster()?;
    let is_taken =
        |other: &Member| other.id != member.id && (other.is_called(name) || other.is_called(tag));
    if let Some(other) = team.members.iter().find(|other| is_taken(other)) {
        return Err(Error::new(format!(
            "{} cannot become {name}: the team has {} already",
            member.name, other.name
        ))
        .hint("rename or remove that member first"));
    }
    if let Some(entry) = roster.agent(&member.id) {
        let (_, columns) = roster.tables[entry.table];
        edit::replace_in_cell(&mut document, &entry.row, columns.name, &member.name, name);
    }
    document.text = retag(&document.text, &member.agent, tag);
    draft.write(ROSTER, &document)?;

    let path = draft.file_of(member, "charter.md")?;
    if let Some(mut charter) = draft.read(&path)? {
        let title = format!("# {}", member.name);
        let rest = charter.text.strip_prefix(&title);
        if rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric)) {
            charter.text.replace_range("# ".len()..title.len(), name);
            draft.write(&path, &charter)?;
        }
    }
    host::rename_agent(draft, &member.agent, tag)
}

/// Gives a member who was themed at `init` the stock id: its folder, and all that points there.
fn move_home(draft: &mut Draft, team: &Team, renaming: &Renaming) -> Result<()> {
    let Renaming { member, name, tag } = renaming;
    let [from, to] = [&member.id, tag].map(|id| format!("agents/{id}"));
    draft.changes.rename(&draft.dir, &from, &to)?;
    let (mut document, roster) = draft.roster()?;
    if let Some(entry) = roster.agent(&member.id) {
        let (_, columns) = roster.tables[entry.table];
        edit::replace_in_cell(&mut document, &entry.row, columns.charter, &member.id, tag);
        draft.write(ROSTER, &document)?;
    }
    let (old, new) = (from + "/", to + "/");
    let charter_path = format!("{new}charter.md");
    if let Some(mut charter) = draft.read(&charter_path)? {
        charter.text = charter.text.replace(&old, &new);
        draft.write(&charter_path, &charter)?;
    }
    host::repoint_unrecorded(draft, tag, &old, &new)?;
    if let Some(mut routing) = draft.read(ROUTING)? {
        for table in markdown::tables(&routing.text).iter().rev() {
            let target = target_column(table, team);
            for row in table.rows.iter().rev() {
                edit::replace_in_cell(&mut routing, row, target, &member.name, name);
            }
        }
        draft.write(ROUTING, &routing)?;
    }
    Ok(())
}

/// Replaces the whole tag `@old`: not `@older`, `@old/package` or `me@old`.
fn retag(text: &str, old: &str, new: &str) -> String {
    let joins = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '/');
    let (old, mut result, mut done) = (format!("@{old}"), String::new(), 0);
    for (start, _) in text.match_indices(&old) {
        let end = start + old.len();
        if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(joins) {
            result = result + &text[done..start] + "@" + new;
            done = end;
        }
    }
    result + &text[done..]
}
