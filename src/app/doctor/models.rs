//! Whether OpenCode has a provider, and every model that the team and the settings name.

use super::{Level, Report};
use crate::engine::offer;
use crate::error::Result;
use crate::settings::{OPENCODE, Settings, Tier};
use crate::sys::text::count;
use crate::team::{Project, Team};

const NAME: &str = "models";
/// OpenCode lists some models of this provider without a login.
const HOSTED: &str = "opencode/";

/// Other rows report settings or a team that cannot be read, and a missing OpenCode.
pub async fn examine(project: &Project) -> Report {
    let mut report = Report::default();
    if let (Ok(settings), Ok(team)) = (Settings::load(&project.local_dir()), Team::load(project))
        && settings.engines_in_use().contains(&OPENCODE.into())
        && settings.engines.locate(OPENCODE).is_ok()
        && let Err(error) = compare(&mut report, project, &settings, &team).await
    {
        report.add(Level::Fail, NAME, error.hint("`opencode models` shows why"));
    }
    report
}

async fn compare(
    report: &mut Report,
    project: &Project,
    settings: &Settings,
    team: &Team,
) -> Result<()> {
    let program = settings.engines.locate(OPENCODE)?;
    // One after the other: two first starts would both set up OpenCode's database.
    let offers = offer::offered(OPENCODE, &program, &project.root).await?;
    let default = offer::opencodes_default(&program, &project.root).await?;
    let log_in = "add a provider with `opencode auth login`";
    if offers.is_empty() {
        report.add(Level::Fail, NAME, format!("OpenCode has none; {log_in}"));
        return Ok(());
    }
    let mut named = named_models(settings, team);
    named.extend(default.map(|model| ("`model` in OpenCode's configuration".into(), model)));
    if named.is_empty() && offers.iter().all(|offer| offer.id.starts_with(HOSTED)) {
        let detail = format!(
            "OpenCode has only those that it hosts, which without a login are free and soon at their limit; {log_in}"
        );
        report.add(Level::Warn, NAME, detail);
    } else {
        report.add(
            Level::Ok,
            NAME,
            format!("OpenCode has {}", count(offers.len(), "model")),
        );
    }
    named.retain(|(_, model)| offers.iter().all(|offer| offer.id != *model));
    for (place, model) in named {
        let detail = format!(
            "{place} is `{model}`, which OpenCode does not have; choose from `squad-oc models`, or {log_in}"
        );
        report.add(Level::Fail, NAME, detail);
    }
    Ok(())
}

/// Each with the place that names it.
fn named_models(settings: &Settings, team: &Team) -> Vec<(String, String)> {
    let tiers = Tier::ALL.into_iter().filter_map(|tier| {
        Some((
            format!("the {} tier", tier.name()),
            settings.model_of(OPENCODE, tier)?,
        ))
    });
    let pins = team
        .workers()
        .filter_map(|member| Some((format!("{}'s model", member.name), member.model.clone()?)));
    let coordinator = team.coordinator_model.iter();
    let coordinator = coordinator.map(|model| ("the coordinator's model".into(), model.clone()));
    tiers.chain(pins).chain(coordinator).collect()
}
