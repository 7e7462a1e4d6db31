//! The check at the end of a run: whether the workflow has broken something.

use crate::error::Result;
use crate::report::git_health::{self, CONFLICTED};
use crate::scaffold;
use crate::team::Team;
use crate::workspace::Workspace;

/// What is broken in the repository or the team. Stale branches and unsaved work do not count.
pub async fn problems(workspace: &Workspace) -> Result<Vec<String>> {
    let (git, project) = (&workspace.repository, &workspace.project);
    let mut problems = scaffold::broken_agents(project)?;
    problems.extend(Team::load(project).err().map(|error| error.message));
    if git.require_users_own().is_ok() {
        let (links, files) =
            tokio::try_join!(git_health::broken_links(git), git_health::uncommitted(git))?;
        let broken = links.iter().map(|link| &link.path);
        problems.extend(broken.map(|path| format!("the link {path} is broken")));
        let conflicted = files.iter().filter(|file| file.state == CONFLICTED);
        problems.extend(conflicted.map(|file| format!("{} has a conflict", file.path)));
    }
    Ok(problems)
}
