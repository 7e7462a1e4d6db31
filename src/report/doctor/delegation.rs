//! Whether the hooks that make the coordinator delegate are live.

use super::{Level, Report};
use crate::delegation::{self, Host};
use crate::engine::opencode::PLUGIN_FILE;
use crate::settings::{DelegationMode, OPENCODE, Settings};
use crate::share::mcp;
use crate::team::Project;

const NAME: &str = "delegation";
const OPENCODE_HOOK: &str = "opencode hook";

/// With `quick` no host is started, so a hook is not shown to be live.
pub async fn examine(report: &mut Report, project: &Project, settings: &Settings, quick: bool) {
    let is_strict = settings.delegation.mode == DelegationMode::Strict;
    // Even with delegation off, the plugin is what brings the team's tools.
    let mut is_outdated = false;
    if let Ok(opencode) = settings.engines.locate(OPENCODE)
        && let Err(error) = delegation::require_current_plugin(&opencode, &project.root).await
    {
        let level = if is_strict { Level::Fail } else { Level::Warn };
        report.add(level, OPENCODE_HOOK, error);
        is_outdated = true;
    }
    let (mode, if_dead, if_absent) = match settings.delegation.mode {
        DelegationMode::Off => return report.add(Level::Note, NAME, "off"),
        DelegationMode::Advisory => ("advisory", Level::Warn, Level::Note),
        DelegationMode::Strict => ("strict", Level::Fail, Level::Fail),
    };
    let tally = delegation::tally(project, None);
    report.check(Level::Warn, NAME, tally, |tally| format!("{mode}; {tally}"));
    let has_plugin = Ok(project.root.join(PLUGIN_FILE).is_file());
    let has_hooks = mcp::has_claude_hooks(project);
    let hosts = [
        (Host::Opencode, OPENCODE, OPENCODE_HOOK, has_plugin),
        (Host::Claude, "claude", "claude hook", has_hooks),
    ];
    if hosts.iter().all(|(.., is_set)| matches!(is_set, Ok(false))) {
        let way_out = "no hook is installed; run `squad-oc mcp install opencode`, or `claude`";
        report.add(if_absent, NAME, way_out);
    }
    for (host, engine, name, is_set) in hosts {
        let proof = match (is_set, settings.engines.locate(engine)) {
            _ if is_outdated && host == Host::Opencode => continue,
            (Ok(true), Ok(program)) if !quick => {
                delegation::prove(host, &program, &project.root).await
            }
            (Err(error), Ok(_)) => Err(error),
            _ => continue,
        };
        report.check(if_dead, name, proof, |()| {
            format!("live: {engine} was started, and called it")
        });
    }
}
