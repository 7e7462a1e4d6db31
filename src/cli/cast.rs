use std::path::Path;

use super::common::changes;
use super::status;
use crate::error::{Error, Result};
use crate::report::status::Status;
use crate::scaffold::{self, Recruit, Theme};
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
    let (headline, outcome) = match (&args.add, &args.model[..], &args.remove, args.theme) {
        (None, [], None, None) if args.json => return ui::json(&Status::of(&project)?),
        (None, [], None, None) => return status::print_members(&Status::of(&project)?),
        (Some(name), [] | [_], ..) => {
            let (role, model) = (args.role.as_deref(), args.model.first().map(String::as_str));
            let (member, outcome) = scaffold::add(&project, &Recruit { name, role, model })?;
            let headline = format!(
                "{} is on the team as {}, agent @{}",
                member.name, member.role, member.agent
            );
            (headline, outcome)
        }
        (None, [name, model], ..) => {
            let (name, outcome) = scaffold::pin(&project, name, model)?;
            let model = match model.as_str() {
                "-" => "no model of its own",
                model => model,
            };
            (format!("{name} has {model}"), outcome)
        }
        (None, [], Some(name), _) => {
            let (member, outcome) = scaffold::remove(&project, name)?;
            let folder = project.show(&member.folder);
            let headline = format!("Removed {}; {folder} is kept", member.name);
            (headline, outcome)
        }
        (None, [], None, Some(theme)) => {
            let headline = match theme {
                Theme::Office => "The office theme is on",
                Theme::None => "The team has no theme",
            };
            (headline.to_owned(), scaffold::set_theme(&project, theme)?)
        }
        _ => {
            let message = "--model takes a member and a model, or only a model with --add";
            let example = "for example, `squad-oc cast --model lead provider/model`";
            return Err(Error::usage(message).hint(example));
        }
    };
    changes::apply(&outcome, &headline, args.json)
}
