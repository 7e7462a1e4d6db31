//! One prompt to a warm server, with a model that answers at once.

use serde_json::json;

use crate::measure::{medians, report, time};
use crate::support::World;

pub fn beside_attach() {
    let mut world = World::with_team("");
    let _model = world.start_model(json!([]));
    let server = world.start_opencode();
    let ours = || time(world.squad(&["run", "--url", &server.url, "-p", "Hello"]));
    let theirs = || {
        let mut attach = world.command("opencode");
        attach.args([
            "run",
            "--attach",
            &server.url,
            "--agent",
            "squad",
            "--title",
            "Hello",
        ]);
        attach.arg("--dir").arg(&world.project).arg("Hello");
        time(attach)
    };
    let [ours, theirs] = medians(15, [&ours, &theirs]);
    report("`run -p`, warm", ours, "`opencode run --attach`", theirs);
}
