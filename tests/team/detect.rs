//! What `init` writes into `squad.toml`.

use serde_json::json;

use super::*;
#[cfg(unix)]
use crate::support::Outcome;

const NODE_TEST: &str = r#"{"scripts": {"test": "node --test"}, "dependencies": {"left": "1"}}"#;
#[cfg(unix)]
const UNITTEST: &str = "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.TWO, 2)\n";

fn policy(world: &World) -> Value {
    world.run(&["init"]).ok();
    toml_edit::de::from_str(&world.read(".squad/squad.toml")).unwrap()
}

#[track_caller]
fn check(files: &[(&str, &str)], setup: &[&str], checks: Value) {
    let world = World::new();
    files
        .iter()
        .for_each(|(path, text)| world.write(path, text));
    let policy = policy(&world);
    let list = |key: &str| policy.get(key).cloned().unwrap_or(json!([]));
    assert_eq!((list("setup"), list("checks")), (json!(setup), checks));
}

#[test]
fn node_installs_follow_the_lock_file_that_git_has() {
    let manifest = ("package.json", NODE_TEST);
    let unlocked = ["npm install --no-package-lock"];
    check(
        &[manifest, ("package-lock.json", "")],
        &["npm ci"],
        json!(["npm test"]),
    );
    check(&[manifest], &unlocked, json!(["npm test"]));
    check(
        &[
            manifest,
            ("package-lock.json", ""),
            (".gitignore", "*-lock.js[o]n\r\n"),
        ],
        &unlocked,
        json!(["npm test"]),
    );
    check(
        &[manifest, ("pnpm-lock.yaml", "")],
        &["pnpm install --frozen-lockfile"],
        json!(["pnpm test"]),
    );
    check(
        &[manifest, ("yarn.lock", "")],
        &["yarn install --frozen-lockfile"],
        json!(["yarn test"]),
    );
    check(
        &[manifest, ("yarn.lock", ""), (".yarnrc.yml", "")],
        &["yarn install --immutable"],
        json!(["yarn test"]),
    );
}

#[test]
fn scripts_that_cannot_prove_anything_are_left_out() {
    for (scripts, checks) in [
        (
            json!({"test": "echo \"Error: no test specified\" && exit 1"}),
            json!([]),
        ),
        (
            json!({"test": "jest --watch", "test:ci": "jest"}),
            json!(["npm run test:ci"]),
        ),
        (
            json!({"test": "jest", "lint": "eslint . --fix", "typecheck": "tsc"}),
            json!(["npm run typecheck", "npm test"]),
        ),
    ] {
        check(
            &[("package.json", &json!({ "scripts": scripts }).to_string())],
            &[],
            checks,
        );
    }
}

#[test]
fn python_packages_go_inside_the_checkout() {
    let test = ("tests/test_a.py", "def test_a():\n    pass\n");
    let (venv, pytest) = (
        "python3 -m venv .venv",
        json!([".venv/bin/python -B -m pytest"]),
    );
    check(
        &[test, ("requirements.txt", "")],
        &[
            venv,
            ".venv/bin/python -m pip install -r requirements.txt pytest",
        ],
        pytest.clone(),
    );
    let package = "[build-system]\n[project.optional-dependencies]\ntest = []\n";
    check(
        &[test, ("pyproject.toml", package)],
        &[
            venv,
            ".venv/bin/python -m pip install -e \".[test]\" pytest",
        ],
        pytest.clone(),
    );
    let application = "[project]\ndependencies = ['six>=1', '$(evil)']\n";
    check(
        &[test, ("pyproject.toml", application)],
        &[venv, ".venv/bin/python -m pip install \"six>=1\" pytest"],
        pytest,
    );
    check(
        &[test, ("uv.lock", "")],
        &["uv sync --locked --all-extras"],
        json!(["uv run --with pytest python -B -m pytest"]),
    );
}

#[test]
fn other_ecosystems_and_the_parts_of_a_monorepo() {
    check(
        &[("Cargo.toml", "[workspace]"), ("core/Cargo.toml", "")],
        &[],
        json!(["cargo test --workspace"]),
    );
    check(&[("go.mod", "")], &[], json!(["go test ./..."]));
    check(&[("pom.xml", "")], &[], json!(["mvn --batch-mode test"]));
    check(
        &[("build.gradle.kts", ""), ("gradlew", "")],
        &[],
        json!(["sh gradlew --no-daemon test"]),
    );
    check(
        &[("My App.sln", ""), ("A.csproj", "")],
        &[],
        json!(["dotnet test \"My App.sln\""]),
    );
    check(
        &[("Makefile", ".PHONY: test\ntest := 1\ncheck: all\n")],
        &[],
        json!(["make check"]),
    );
    check(&[("README.md", "")], &[], json!([]));
    check(
        &[
            ("go.mod", ""),
            ("web/package.json", NODE_TEST),
            ("examples/package.json", NODE_TEST),
            ("a;b/package.json", NODE_TEST),
        ],
        &["cd web && npm install --no-package-lock"],
        json!([{"run": "cd web && npm test", "paths": ["web/**"]}, "go test ./..."]),
    );
}

/// Runs the detected commands in a fresh worktree. They must pass, leave only caches, and notice `fault`.
#[cfg(unix)]
#[track_caller]
fn prove(files: &[(&str, &str)], fault: (&str, &str)) {
    let world = World::with_repository(files);
    let policy = policy(&world);
    let list = |key: &str| -> Vec<String> {
        serde_json::from_value(policy[key].clone()).unwrap_or_default()
    };
    world.write(".git/info/exclude", list("caches").join("\n"));
    world.git(&["worktree", "add", "--quiet", "--detach", "../fresh"]);
    let run = |key: &str| -> Outcome {
        let script = format!("set -e; cd ../fresh\n{}", list(key).join("\n"));
        world
            .command("sh")
            .args(["-c", &script])
            .env("npm_config_offline", "true")
            .output()
            .unwrap()
            .into()
    };
    run("setup").ok();
    run("checks").ok();
    assert_eq!(world.git(&["-C", "../fresh", "status", "--porcelain"]), "");
    world.write(format!("../fresh/{}", fault.0), fault.1);
    assert_ne!(run("checks").code, Some(0));
}

#[cfg(unix)]
#[test]
fn detected_commands_work_in_a_fresh_worktree() {
    let manifest = r#"{"scripts": {"test": "node check.js"}, "dependencies": {"two": "file:two"}}"#;
    let package = [
        ("package.json", manifest),
        ("check.js", "require('assert').equal(require('two'), 2)"),
        ("two/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
        ("two/index.js", "module.exports = 2"),
    ];
    prove(&package, ("two/index.js", "module.exports = 3"));
    prove(
        &[("calc.py", "TWO = 2"), ("tests/test_calc.py", UNITTEST)],
        ("calc.py", "TWO = 3"),
    );
}
