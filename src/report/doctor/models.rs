//! Whether OpenCode has a provider, and every model that the team and the settings name.

use super::{Level, Report};
use crate::engine::opencode::{Catalog, Program};
use crate::error::Result;
use crate::settings::{OPENCODE, Settings, Tier};
use crate::sys::text::count;
use crate::team::{Project, Team};

const NAME: &str = "models";

/// Other findings report settings or a team that cannot be read, and an OpenCode that is missing or cannot be used.
pub async fn examine(project: &Project) -> Report {
    let mut report = Report::default();
    if let (Ok(settings), Ok(team)) = (Settings::load(&project.local_dir()), Team::load(project))
        && settings.engines_in_use().contains(&OPENCODE.into())
        && let Ok(path) = settings.engines.locate(OPENCODE)
        && let Ok(program) = Program::recall(path).await
        && let Err(error) = compare(&mut report, &program, project, &settings, &team).await
    {
        report.add(Level::Fail, NAME, error);
    }
    report
}

async fn compare(
    report: &mut Report,
    program: &Program,
    project: &Project,
    settings: &Settings,
    team: &Team,
) -> Result<()> {
    let Catalog { models, default } = Catalog::of(program, &project.root).await?;
    let mut named = named_models(settings, team);
    let has = format!("OpenCode has {}", count(models.len(), "model"));
    let needs_default = Tier::ALL
        .into_iter()
        .any(|tier| settings.model_of(OPENCODE, tier).is_none());
    match default {
        Ok(default) => {
            report.add(Level::Ok, NAME, format!("{has}; the default is {default}"));
            named.push(("`model` in OpenCode's configuration".into(), default));
        }
        Err(error) if named.is_empty() => report.add(Level::Fail, NAME, error),
        Err(error) if needs_default => report.add(Level::Warn, NAME, error),
        Err(_) => report.add(Level::Ok, NAME, has),
    }
    named.retain(|(_, model)| models.iter().all(|(offered, _)| offered != model));
    for (place, model) in named {
        let detail = format!(
            "{place} is `{model}`, which OpenCode does not have; choose from `squad-oc models`, or add a provider with `opencode auth login`"
        );
        report.add(Level::Fail, NAME, detail);
    }
    Ok(())
}

/// Each model that the team and the settings name, after the place that names it.
fn named_models(settings: &Settings, team: &Team) -> Vec<(String, String)> {
    let tiers = Tier::ALL.into_iter().filter_map(|tier| {
        let model = settings.model_of(OPENCODE, tier)?;
        Some((format!("the {} tier", tier.name()), model))
    });
    let pins = team
        .workers()
        .filter_map(|member| Some((format!("{}'s model", member.name), member.model.clone()?)));
    let coordinator = team.coordinator_model.iter();
    let coordinator = coordinator.map(|model| ("the coordinator's model".into(), model.clone()));
    tiers.chain(pins).chain(coordinator).collect()
}
