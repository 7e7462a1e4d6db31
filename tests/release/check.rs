use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Installed, VERSION, server};

const CACHE: &str = if cfg!(target_os = "macos") {
    "../home/Library/Caches/squad-oc/update-check.json"
} else {
    "../home/.cache/squad-oc/update-check.json"
};

#[test]
fn it_compares_with_the_latest_release_and_keeps_only_a_good_answer() {
    let it = Installed::new();
    let check = |flags: &[&str]| {
        it.run(&[&["update-check", "--json"], flags].concat())
            .ok()
            .json()
    };

    assert_eq!(check(&[])["status"], "unknown");
    it.server.publish("nightly", &[]);
    assert_eq!(check(&[])["status"], "unknown");
    it.server.state().is_down = true;
    it.run(&["update-check"]).fails(1, "503");
    assert!(!it.world.exists(CACHE));

    it.server.publish("v90.0.0", &[]);
    let message = format!(
        "squad-oc 90.0.0 is available, and this is {VERSION}; run `squad-oc upgrade --self`"
    );
    assert_eq!(
        check(&[]),
        json!({"local": VERSION, "latest": "v90.0.0", "status": "update available", "message": message})
    );
    it.server.publish("v0.9.0", &[]);
    it.run(&["update-check"]).ok().prints(&message);
    for other in [
        &["version"][..],
        &["init", "--preset", "default"],
        &["upgrade"],
        &["status"],
    ] {
        it.run(other).ok();
    }
    assert_eq!(it.server.state().requests, [""; 0]);
    assert_eq!(check(&["--refresh"])["status"], "up to date");

    // As after an upgrade: the verdict in the cache is no longer true.
    let mut cache: Value = serde_json::from_str(&it.world.read(CACHE)).unwrap();
    cache["result"]["latest"] = json!(format!("v{VERSION}"));
    cache["result"]["status"] = json!("update available");
    it.world.write(CACHE, cache.to_string());
    assert_eq!(check(&[])["status"], "up to date");

    let with = |key: &str, value: Value| {
        let mut cache = cache.clone();
        cache[key] = value;
        cache
    };
    let hours_ago = |hours| json!(Timestamp::now() - SignedDuration::from_hours(hours));
    let of_the_go_tool = json!({"checkedAt": cache["checkedAt"], "result": cache["result"]});
    for unusable in [
        with("checkedAt", hours_ago(7)),
        with("checkedAt", hours_ago(-7)),
        with("repository", json!("acme/other")),
        of_the_go_tool,
        json!("torn"),
    ] {
        it.world.write(CACHE, unusable.to_string());
        assert_eq!(check(&[])["latest"], "v0.9.0", "{unusable}");
    }
}

#[test]
fn a_build_without_a_repository_says_so_and_takes_none_from_its_surroundings() {
    let mut it = Installed::new();
    server::install(&it.world, &it.program, "");
    it.server.publish("v90.0.0", &[]);
    it.world
        .set_env("SQUAD_OC_RELEASE_REPO", it.server.repository());
    it.world.set_env("GITHUB_API_URL", &it.server.url);
    it.world.set_env("GH_REPO", "acme/tools");

    let check = it
        .run(&["update-check", "--json"])
        .ok()
        .prints("no release repository");
    assert_eq!(check.json()["status"], "unknown");
    it.run(&["upgrade", "--self"])
        .fails(1, "no release repository");
    assert_eq!(it.server.state().requests, [""; 0]);
}
