use std::path::Path;

use super::common::changes;
use super::status;
use crate::error::{Error, Result};
use crate::report::status::Status;
use crate::scaffold::{self, Outcome, Recruit, Theme};
use crate::team::Project;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Add a member, with a charter and a routing row
    #[arg(long, value_name = "NAME", conflicts_with_all = ["remove", "theme"])]
    add: Option<String>,
    /// The new member's role [default: the name]
    #[arg(long, requires = "add", conflicts_with_all = ["remove", "theme"])]
    role: Option<String>,
    /// Pin a model: `--model MEMBER provider/id`, or `--model provider/id` with --add.
    /// The member `squad` is the coordinator, whose model the others inherit. `-` clears a pin
    #[arg(long, value_names = ["MEMBER", "MODEL"], num_args = 1..=2, action = clap::ArgAction::Set, conflicts_with_all = ["remove", "theme"])]
    model: Vec<String>,
    /// Remove a member, keeping their charter and notes
    #[arg(long, value_name = "MEMBER", conflicts_with = "theme")]
    remove: Option<String>,
    /// Rename the stock members
    #[arg(long, value_name = "NAME")]
    theme: Option<Theme>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    match stage(&project, args)? {
        Some((headline, outcome)) => changes::apply(&outcome, &headline, args.json),
        None if args.json => ui::json(&Status::of(&project)?),
        None => status::print_members(&Status::of(&project)?),
    }
}

fn stage(project: &Project, args: &Args) -> Result<Option<(String, Outcome)>> {
    Ok(Some(
        match (&args.add, &args.model[..], &args.remove, args.theme) {
            (None, [], None, None) => return Ok(None),
            (Some(name), [] | [_], ..) => {
                let (role, model) = (args.role.as_deref(), args.model.first().map(String::as_str));
                let (member, outcome) = scaffold::add(project, &Recruit { name, role, model })?;
                (
                    format!(
                        "{} is on the team as {}, agent @{}",
                        member.name, member.role, member.agent
                    ),
                    outcome,
                )
            }
            (None, [name, model], ..) => {
                let (name, outcome) = scaffold::pin(project, name, model)?;
                let model = if model == "-" {
                    "no model of its own"
                } else {
                    model
                };
                (format!("{name} has {model}"), outcome)
            }
            (None, [], Some(name), _) => {
                let (member, outcome) = scaffold::remove(project, name)?;
                let folder = project.show(&member.folder);
                (
                    format!("Removed {}; {folder} is kept", member.name),
                    outcome,
                )
            }
            (None, [], None, Some(theme)) => {
                let headline = if theme == Theme::Office {
                    "The office theme is on"
                } else {
                    "The team has no theme"
                };
                (headline.to_owned(), scaffold::set_theme(project, theme)?)
            }
            _ => {
                return Err(Error::usage(
                    "--model takes a member and a model, or only a model with --add",
                )
                .hint("for example, `squad-oc cast --model lead provider/model`"));
            }
        },
    ))
}
