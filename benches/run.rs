//! One prompt to a warm server, with a model that answers at once.

use std::time::Instant;

use serde_json::json;

use crate::measure::{medians, report, time};
use crate::raw;
use crate::support::{Version, World};

pub fn beside_opencode_run_and_raw_http() {
    for version in [Version::V2, Version::V1] {
        compare(version);
    }
}

fn compare(version: Version) {
    let mut world = World::with_team("");
    world.use_opencode(version);
    let _model = world.start_model(json!([]));
    let server = world.start_opencode();
    world.log_in_to(&server);
    let ours = || time(world.squad(&["run", "--url", &server.url, "-p", "Hello"]));
    let theirs = || {
        let attach = match version {
            Version::V1 => "--attach",
            Version::V2 => "--server",
        };
        let mut run = world.command("opencode");
        run.args([
            "run",
            attach,
            &server.url,
            "--agent",
            "squad",
            "--title",
            "Hello",
        ]);
        if version == Version::V1 {
            run.arg("--dir").arg(&world.project);
        }
        run.env("PWD", &world.project).arg("Hello");
        time(run)
    };
    let limit = || {
        let start = Instant::now();
        raw::prompt(&server, version, &world.project, "squad", "Hello");
        start.elapsed()
    };
    let [ours, theirs, limit] = medians(31, [&ours, &theirs, &limit]);
    let case = format!("`run -p`, warm, OpenCode {version:?}");
    report(&case, ours, "`opencode run`, attached", theirs);
    report(&case, ours, "raw HTTP", limit);
}
