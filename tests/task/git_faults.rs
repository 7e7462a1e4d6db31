//! Merges that git reports in unusual ways.

use serde_json::json;

use crate::support::World;
use crate::support::pipeline::{approve, work};

#[test]
fn a_folder_that_was_split_is_a_conflict_though_git_names_no_file() {
    let mut world = World::with_repository(&[("d/a", "first\n"), ("d/b", "second\n")]);
    world.add_team("");
    let _model = world.start_model(json!([work("Add c", "echo third > d/c"), approve("")]));
    world.add_task("Add c");
    world.run(&["task", "run"]).ok();
    world.write("one/a", "first\n");
    world.write("two/b", "second\n");
    std::fs::remove_dir_all(world.project.join("d")).unwrap();

    world
        .run(&["task", "merge", "1"])
        .fails(1, "conflicts with your changes in d");
}
