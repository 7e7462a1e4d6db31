//! What someone who comes from the Go squad-oc will find different.

use super::{Level, Report};
use crate::team::{Config, Project};

const DIFFERENCES: [&str; 7] = [
    "a row whose Status says inactive, retired or human gets no agent; set it to Active in team.md to keep one",
    "`watch` takes only issues labelled `squad` or `squad:<member>`, not every open one; `--label` names others",
    "`watch --execute` works each issue in its own checkout and opens a pull request, instead of editing your files; `--auto-merge` also merges it",
    "work counts as proven only if `checks` in .squad/squad.toml pass; `squad-oc init` detects them and changes no file you have",
    "a task stops after 3 rounds or $10, and a day at $50; `[limits]` in .squad/squad.toml changes these",
    "the server that `run` starts has a password; OPENCODE_SERVER_PASSWORD chooses it",
    "`upgrade` and `recast` keep agents that they did not write; `upgrade --force` replaces them and saves copies",
];

/// Says nothing once the team has a `squad.toml`, which the Go tool never wrote.
pub fn examine(report: &mut Report, project: &Project) {
    let is_for_opencode =
        Config::load(project).is_ok_and(|config| config.get("host") == Some("opencode"));
    if is_for_opencode && !project.local_dir().join("squad.toml").exists() {
        for difference in DIFFERENCES {
            report.add(Level::Note, "differs from the Go tool", difference);
        }
    }
}
