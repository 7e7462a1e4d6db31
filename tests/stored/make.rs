//! Makes a folder of fixtures with an earlier build, whose file must be named `squad-oc`:
//!
//! ```text
//! SQUAD_TEST_BINARY=/old/squad-oc SQUAD_FIXTURES=$PWD/tests/stored/v2 cargo test --test cli stored::make -- --ignored
//! ```

use std::path::PathBuf;

use super::{file, start_model};
use crate::support::github::MAINTAINER;
use crate::support::pipeline::policy;
use crate::support::{Outcome, World};

fn folder() -> PathBuf {
    let folder = std::env::var_os("SQUAD_FIXTURES").expect("SQUAD_FIXTURES names the new folder");
    std::fs::create_dir_all(&folder).unwrap();
    folder.into()
}

#[test]
#[ignore = "it writes fixtures"]
fn project() {
    let mut world = World::with_team(&policy(""));
    let _model = start_model(&mut world);
    let mut script = world.command("bash");
    script.arg(file("make-project.sh")).arg(folder());
    Outcome::from(script.output().unwrap()).ok();
}

/// Issue 1 waits for an answer. Issue 2 is ready, in pull request 3. The watcher's own project is kept too.
#[test]
#[ignore = "it writes fixtures"]
fn status_comments() {
    let mut world = World::with_team(&policy(""));
    let (github, _model) = (world.start_github(), start_model(&mut world));
    for title in ["Ask", "Again"] {
        let mut hub = github.hub();
        hub.open_issue(MAINTAINER, title, "", &["squad:backend"]);
    }
    world.run(&["watch", "--execute", "--once"]);
    let (hub, folder) = (github.hub(), folder());
    for number in [1, 2] {
        for comment in &hub.items[&number].comments {
            let marked = comment.body.strip_prefix("<!-- squad-oc:").unwrap();
            let kind = marked.split(' ').next().unwrap();
            world.write(
                folder.join(format!("issue-{number}-{kind}.txt")),
                &comment.body,
            );
        }
    }
    world.write(folder.join("pull-3.txt"), &hub.pull_for(2).body);
    let mut tar = world.command("tar");
    tar.arg("-czf").arg(folder.join("watcher.tar.gz"));
    tar.args([
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--exclude=*.sample",
        ".",
    ]);
    Outcome::from(tar.output().unwrap()).ok();
    let bundle = folder.join("github.bundle").display().to_string();
    hub.repository
        .git(&["bundle", "create", &bundle, "HEAD", "--branches"]);
}
