//! Repositories as people really have them.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::pipeline::{approve, work};

fn paths(world: &World) -> Value {
    world.run(&["task", "diff", "1", "--json"]).ok().json()["paths"].take()
}

#[cfg(unix)]
fn write_program(world: &World, path: impl AsRef<std::path::Path>, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    world.write(&path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(world.project.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn no_commit_no_identity_and_an_odd_path() {
    let mut world = World::new();
    world.project = world.project.join("dépôt 100%25 d'été");
    world.home = world.home.join("Zoë B");
    world.write(
        world.home.join(".gitconfig"),
        "[user]\nuseConfigOnly = true\n",
    );
    world.write("code.txt", "one\n");
    world.git(&["init", "--quiet", "--initial-branch=trunk"]);
    let _model = world.start_model(json!([
        work("", "echo two >> code.txt; touch 'né ü.txt'"),
        approve("")
    ]));
    world.add_team("checks = [\"grep one code.txt\"]");
    world.add_task("日本語");

    world.run(&["task", "run"]).ok();

    assert_eq!(paths(&world), json!(["code.txt", "né ü.txt"]));
    assert_eq!(world.git(&["ls-files"]), "");
}

#[cfg(unix)]
#[test]
fn a_subfolder_of_a_linked_worktree_of_a_shallow_clone_with_submodule_hooks_and_signing() {
    let library = World::with_repository(&[("lib.txt", "library\n")]);
    let upstream = World::with_repository(&[("apps/shop/shop.txt", "shop\n")]);
    let allow = ["-c", "protocol.file.allow=always"];
    upstream.git(
        &[
            &allow[..],
            &[
                "submodule",
                "add",
                "--quiet",
                library.project.to_str().unwrap(),
                "vendor",
            ],
        ]
        .concat(),
    );
    upstream.commit_all("Add the library");

    let mut world = World::new();
    world.git(&["config", "--global", "protocol.file.allow", "always"]);
    world.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        "--recurse-submodules",
        &format!("file://{}", upstream.project.display()),
        ".",
    ]);
    let ran = world.home.join("hook-ran");
    world.git(&["worktree", "add", "--quiet", "../linked"]);
    for hook in [
        "post-checkout",
        "pre-commit",
        "reference-transaction",
        "post-index-change",
    ] {
        write_program(
            &world,
            format!(".git/hooks/{hook}"),
            &format!("touch {}", ran.display()),
        );
    }
    let signer = world.home.join("sign");
    write_program(&world, &signer, "echo no key is unlocked >&2; exit 1");
    world.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    world.git(&["config", "commit.gpgSign", "true"]);
    world.project = world.project.with_file_name("linked").join("apps/shop");
    let model = world.start_model(json!([
        work(
            "",
            "cp ../../vendor/lib.txt copy.txt; mkdir out; touch out/x"
        ),
        approve("")
    ]));
    world.add_team("checks = [{ run = \"test -e shop.txt && cat ../../vendor/lib.txt\", paths = [\"copy.txt\"] }]\ncaches = [\"/out\"]");
    world.add_task("Copy");

    world
        .run(&["task", "run"])
        .fails(1, "git cannot commit unattended");
    assert_eq!(model.requests().len(), 0);

    let signature = "-----BEGIN PGP SIGNATURE-----\n\ndummy\n-----END PGP SIGNATURE-----";
    write_program(
        &world,
        &signer,
        &format!("cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '{signature}'"),
    );
    world.run(&["task", "run"]).ok();

    assert_eq!(world.task("Copy")["proven"], true);
    assert_eq!(paths(&world), json!(["apps/shop/copy.txt"]));
    assert!(!ran.exists());
    assert!(
        world
            .git(&["cat-file", "commit", "squad/t1-copy"])
            .contains("gpgsig")
    );
}

#[test]
fn a_branch_that_the_user_has_taken_is_left_alone() {
    let mut world = World::with_team("");
    world.commit_all("Add the team");
    let _model = world.start_model(json!([work("", "touch theirs"), approve("")]));
    world.add_task("Taken");
    world.git(&["switch", "--quiet", "--create", "squad/t1-taken"]);
    let head = world.git(&["rev-parse", "HEAD"]);

    world.run(&["task", "run"]).ok().warns("is in your hands");

    assert_eq!(world.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(paths(&world), json!(["theirs"]));
}
