//! What confines the commands of tasks.

use super::{Level, Report};
use crate::sandbox::{Grants, Sandbox};
use crate::settings::Settings;
use crate::team::Project;

const NAME: &str = "sandbox";

pub async fn examine(report: &mut Report, project: &Project, settings: &Settings) {
    if !settings.sandbox.is_enabled() {
        let detail = "turned off in your settings, so agents run commands with all your rights";
        return report.add(Level::Warn, NAME, detail);
    }
    // Another finding reports settings that cannot be used.
    let Ok(grants) = settings.sandbox.grants() else {
        return;
    };
    let sandbox = Sandbox::new(&grants, &[&project.root]).await;
    report.check(Level::Warn, NAME, sandbox, |sandbox| {
        format!("{} works; {}", sandbox.name(), describe(&grants))
    });
}

fn describe(grants: &Grants) -> String {
    let network = if grants.network { "on" } else { "off" };
    let mut parts = vec![format!("network {network}")];
    parts.extend(grants.variables.iter().map(|name| format!("passes {name}")));
    for (verb, paths) in [("reads", &grants.read), ("writes", &grants.write)] {
        parts.extend(paths.iter().map(|it| format!("{verb} {}", it.display())));
    }
    parts.join(", ")
}
