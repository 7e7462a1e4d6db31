use std::path::Path;

use crate::error::Result;
use crate::report::status::{self, ModelSource, Seat, Status};
use crate::sys::text;
use crate::team::Project;
use crate::team::memory::Kind;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print one line with the budget and the open tasks, for a prompt or status bar
    #[arg(long, conflicts_with = "json")]
    line: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let project = Project::find(here)?;
    if args.line {
        return ui::line(status::line(&project)?);
    }
    let status = Status::in_full(&project).await?;
    if args.json {
        return ui::json(&status);
    }
    let mut facts = String::new();
    if let Some(description) = &status.description {
        facts += &format!("Project: {description}\n");
    }
    if status.location != "local" {
        facts += &format!("Team: {} ({})\n", status.team_dir, status.location);
    }
    if status.theme != "none" {
        facts += &format!("Theme: {}\n", status.theme);
    }
    if let Some(model) = &status.coordinator_model {
        facts += &format!("Coordinator's model: {model}\n");
    }
    facts.extend(unshared(&status.unshared));
    if !facts.is_empty() {
        ui::line(facts)?;
    }
    print_members(&status)?;
    if let Some(budget) = &status.budget {
        let phrases = budget.phrases().join(", ");
        ui::line(format_args!("\nTasks' budget today: {phrases}"))?;
    }
    if !status.decisions.is_empty() {
        ui::line(format!("\nDecisions:\n  {}", status.decisions.join("\n  ")))?;
    }
    if let Some(poll) = &status.last_poll {
        ui::line(format_args!("\nLast poll: {} {}", poll.at, poll.summary))?;
        if let Some(error) = &poll.error {
            ui::line(format_args!("Last error: {error}"))?;
        }
    }
    Ok(())
}

fn unshared(paths: &[String]) -> Option<String> {
    let is_memory = paths.iter().all(|path| Kind::of(path).is_some());
    let command = if is_memory { "--push" } else { "--push --all" };
    let names = text::abridge(&paths.join(", "), 200);
    (!paths.is_empty())
        .then(|| format!("Not yet shared: {names} (run `squad-oc link {command}`)\n"))
}

pub fn print_members(status: &Status) -> Result<()> {
    status.problems.iter().for_each(ui::warn);
    if status.members.is_empty() {
        return ui::line(
            "No members are listed in team.md. Add one with `squad-oc cast --add NAME`.",
        );
    }
    let rows = status.members.iter().map(row);
    ui::table(["name", "agent", "role", "status", "model"], rows)
}

fn row(seat: &Seat) -> [String; 5] {
    let model = seat.model.clone().unwrap_or_default();
    let model = match seat.model_source {
        ModelSource::Member => model,
        ModelSource::Team => format!("{model} (team)"),
        ModelSource::Session => "(session)".to_owned(),
    };
    [
        seat.name.clone(),
        format!("@{}", seat.agent),
        seat.role.clone(),
        seat.status.clone(),
        model,
    ]
}
