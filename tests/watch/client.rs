//! Tokens, hosts, limits and outages.

use super::{expect, order, pass, preview, published};
use crate::support::github::{Fault, MAINTAINER, TRIAGER};

#[test]
fn reads_outlast_errors_and_both_kinds_of_rate_limit() {
    let (world, github) = published("");
    let number = order(&github, "Work");
    for (request, fault) in [
        ("/issues$", Fault::Refused(502)),
        ("/issues$", Fault::SlowDown(1)),
        ("/permission", Fault::QuotaSpent(1)),
        ("RepoState", Fault::QuotaSpent(1)),
    ] {
        github.hub().inject(request, fault);
    }
    expect(&preview(&world, &[]), number, "new", "");
    assert_eq!(github.hub().faults_left(), 0);

    github.hub().exchanges.clear();
    github.hub().inject("", Fault::QuotaSpent(1800));
    pass(&world, &[]).fails(1, "rate limit is reached until");
    assert_eq!(github.hub().exchanges.len(), 1, "it must not press on");
    world
        .run(&["watch", "--health"])
        .ok()
        .prints("not running")
        .prints("rate limit is reached");
}

#[test]
fn a_wrong_token_repository_or_host_is_named() {
    let (mut world, github) = published("");
    order(&github, "Work");
    github.sign_in(&mut world, TRIAGER);
    pass(&world, &[]).fails(1, "write access");
    github.sign_in(&mut world, MAINTAINER);
    let right = world.env.clone();
    for (name, value, cause) in [
        ("GH_TOKEN", "not-a-token", "Bad credentials"),
        ("GH_REPO", "acme/gadgets", "check the repository's name"),
        ("GH_REPO", "widgets", "OWNER/NAME"),
        ("GITHUB_API_URL", "ftp://127.0.0.1/api/v3", "unencrypted"),
    ] {
        world.env = right.clone();
        world.set_env(name, value);
        world.run(&["watch"]).fails(1, cause);
    }
    assert!(github.hub().writes().is_empty());
}

#[cfg(unix)]
#[test]
fn the_token_comes_from_the_first_source_that_has_one_for_the_host() {
    use std::os::unix::fs::PermissionsExt;

    let (mut world, github) = published("");
    let token = world.env.remove("GH_TOKEN").unwrap().into_string().unwrap();
    let host = world.env["GITHUB_API_URL"]
        .to_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap()
        .to_owned();
    let gh = world.home.join("bin/gh");
    world.write(
        &gh,
        format!("#!/bin/sh\ntest \"$*\" = 'auth token --hostname {host}' && echo {token}\n"),
    );
    std::fs::set_permissions(&gh, PermissionsExt::from_mode(0o755)).unwrap();
    world.set_env(
        "PATH",
        format!(
            "{}:{}",
            gh.parent().unwrap().display(),
            world.env["PATH"].display()
        ),
    );
    world.run(&["watch"]).ok();
    world.set_env("GITHUB_TOKEN", "not-a-token");
    world.run(&["watch"]).fails(1, "Bad credentials");
    world.set_env("GH_TOKEN", &token);
    world.run(&["watch"]).ok();

    // An app's token has run out, and the command gives a new one.
    let app = github.hub().issue_token("squad[bot]");
    let command =
        format!("if test -e ../asked; then echo {app}; else touch ../asked; echo expired; fi");
    let setting = format!("github_token_command = ['sh', '-c', '{command}']");
    world.write(world.home.join(".squad-oc/settings.toml"), &setting);
    github.hub().exchanges.clear();
    world.run(&["watch"]).ok();
    assert_eq!(github.hub().exchanges[0].status, 401);

    // Only `origin` names this host, so it gets none of those tokens.
    world.env.remove("GITHUB_API_URL");
    world.git(&[
        "remote",
        "set-url",
        "origin",
        "https://localhost/acme/widgets.git",
    ]);
    world
        .run(&["watch"])
        .fails(1, "no GitHub token for localhost");
    world.write(".squad/squad.toml", setting);
    world.run(&["watch"]).fails(1, "a repository may not set");
}
