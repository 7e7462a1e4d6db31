//! `git-health` on a repository with many branches.

use crate::measure::{medians, report, time};
use crate::support::World;
use crate::support::branches::add_branches;

pub fn beside_a_process_per_branch() {
    let count = 1000;
    let world = World::with_repository(&[("README.md", "A project\n")]);
    add_branches(&world, count);
    world.git(&["reset", "--quiet", "--hard"]);
    let ours = || time(world.squad(&["git-health", "--check", "branches"]));
    let theirs = || {
        let mut shell = world.command("sh");
        shell.args([
            "-c",
            "for b in $(git branch --format='%(refname)'); do git cherry main $b; done",
        ]);
        time(shell)
    };
    let [ours, theirs] = medians(1, [&ours, &theirs]);
    report(
        &format!("`git-health`, {count} branches"),
        ours,
        "`git cherry` for each",
        theirs,
    );
}
