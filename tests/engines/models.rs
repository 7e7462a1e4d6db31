//! `models`, `models setup`, and what `doctor` says of engines.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::{install_only, user_settings};
use crate::support::{Outcome, World};

#[test]
fn every_installed_engine_lists_its_models_and_none_is_called() {
    let mut world = World::new();
    let model = world.start_model(json!([]));

    let engines = world.run(&["models", "--json"]).ok().json();

    let offers = |index: usize, id: &str| {
        engines[index]["models"]
            .as_array()
            .unwrap()
            .iter()
            .any(|model| model["id"] == id)
    };
    assert!(
        offers(0, "mock/strong")
            && offers(1, "opus")
            && offers(2, "gpt-6-luna")
            && offers(3, "pro"),
        "{engines:#}"
    );
    assert!(!offers(2, "codex-auto-review"));
    assert!(model.requests().is_empty());
    world
        .run(&["models", "--engine", "gemini"])
        .ok()
        .prints("gemini  pro         strong");
}

#[test]
fn setup_saves_the_answers_and_doctor_checks_the_engines() {
    let mut world = World::with_team("engine_for.member.nobody = 'gemini'");
    let _model = world.start_model(json!([]));
    install_only(&mut world, &["claude", "codex"]);
    user_settings(
        &world,
        "# Mine\njobs = 2\n[engines.claude]\neffort = 'low'\n",
    );
    let before = world.read(world.home.join(".squad-oc/settings.toml"));
    let answer = |answers: &str| {
        let mut terminal = world.command(which::which("script").unwrap());
        terminal.args([
            "-qec",
            &format!("{} models setup", crate::support::binary().display()),
            "/dev/null",
        ]);
        let mut terminal = terminal
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut keyboard = terminal.stdin.take().unwrap();
        keyboard.write_all(answers.as_bytes()).unwrap();
        Outcome::from(terminal.wait_with_output().unwrap())
    };
    world.run(&["models", "setup"]).fails(2, "needs a terminal");
    answer("claude\n\n\n\n\nn\n").prints("nothing was saved");
    assert_eq!(
        world.read(world.home.join(".squad-oc/settings.toml")),
        before
    );

    answer("gemini\nCodex, claude\n99\ngpt-6-luna\n\n1\nhuge\nhigh\nwork\n\n\nfable\n-\ny\n")
        .ok()
        .prints("`gemini` is not an installed engine")
        .prints("no model has the number 99")
        .prints("`huge` is not one of low");

    let saved = world.read(world.home.join(".squad-oc/settings.toml"));
    let expected = json!({"jobs": 2, "engines": {
        "order": ["codex", "claude"],
        "codex": {"effort": "high", "profile": "work", "models": {"fast": "gpt-6-luna", "strong": "gpt-6.3-astra"}},
        "claude": {"models": {"strong": "fable"}},
    }});
    assert_eq!(
        toml_edit::de::from_str::<serde_json::Value>(&saved).unwrap(),
        expected
    );
    assert!(saved.starts_with("# Mine\n"));
    world
        .run(&["doctor", "--quick"])
        .fails(1, "")
        .prints("[OK  ] engine: codex: 0.177.4\n[OK  ] engine: claude: 2.1.358\n[NOTE] engine: claude is paid by the token, and not by a subscription, as ANTHROPIC_API_KEY is set\n[FAIL] engine: `gemini` was not found")
        .prints("names `nobody`, who is not on the team");
    world
        .run(&["models"])
        .ok()
        .warns("npm install -g @opencode/cli");
}
