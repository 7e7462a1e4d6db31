//! An engine that is any command of the user's.

use super::{add, asked, install_only, user_settings};
use crate::support::World;
use crate::support::pipeline::policy;

const SETTINGS: &str = r#"
[engines]
order = ["spent", "mine"]
[engines.commands.spent]
run = ["sh", "-c", "echo 'You have hit your usage limit' >&2; exit 1"]
[engines.commands.mine]
run = ["sh", "-c", 'cat > prompt; echo "$@" > first; touch broken', "sh", "{conversation}", "--model={model}"]
resume = ["sh", "-c", 'echo "$1" > second; rm broken', "sh", "{conversation}"]
read_only = ["sh", "-c", 'case "$1" in "Squad step: review"*) printf "\140\140\140json\n{\"verdict\": \"approve\"}\n\140\140\140";; esac', "sh", "{prompt}"]
"#;

#[test]
fn a_command_works_resumes_and_reviews_but_only_without_the_sandbox() {
    let mut world = World::with_team(&policy(""));
    install_only(&mut world, &[]);
    user_settings(&world, SETTINGS);
    add(&world, "Keep {model} as it is", &[]);

    world
        .run(&["task", "run"])
        .fails(1, "accept the risk with --no-sandbox");
    world
        .run(&["task", "run", "--no-sandbox"])
        .ok()
        .warns("mine's default model takes over");

    let task = world.expect_task("Keep {model} as it is", "ready", 2, "");
    let prompts = [
        "work spent default",
        "work mine default",
        "work mine default",
        "review mine default",
    ];
    assert_eq!(asked(&world, "Keep {model} as it is"), prompts);
    assert!(task["cost"].is_null() && task["prompts"][1]["reported"] == "unknown");
    let usage = world.usage(&[]);
    assert!(
        usage["total"]["tokens"].is_null() && usage["total"]["price"] == "unmeasured",
        "{usage:#}"
    );
    let file = |name: &str| {
        world.git(&[
            "show",
            &format!("{}:{name}", task["head"].as_str().unwrap()),
        ])
    };
    assert!(file("prompt").starts_with("Squad step: work\nTask: Keep {model} as it is"));
    assert!(file("prompt").contains("You are Backend"));
    assert_eq!((file("first").len(), file("first")), (36, file("second")));
}
