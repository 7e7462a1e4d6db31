//! The size of what each step sends to the model, which is what it costs.

use serde_json::json;

use crate::measure::{report_bytes, time};
use crate::support::pipeline::{approve, bash, done, policy, step};
use crate::support::{Request, World};

const TESTS: &str =
    r"for n in $(seq 3000); do printf '\033[32mtest case_%s ... ok\033[0m\n' $n; done; touch made";

pub fn beside_plain_opencode() {
    let mut world = World::with_repository(&[("src/main.rs", ""), ("tests/cli.rs", "")]);
    let triage = json!([{"report": {"member": "backend", "tier": "balanced", "reason": "Sums."}}]);
    let turns = json!([bash(TESTS), done("Done.")]);
    let model = world.start_model(json!([
        step("triage", "", triage),
        step("work", "", turns.clone()),
        approve(""),
        {"user": "Plainly", "turns": turns},
    ]));
    let mut plain = world.command("opencode");
    plain.args([
        "run",
        "--standalone",
        "--title",
        "Plain",
        "Plainly: refunds round the wrong way",
    ]);
    plain.env("PWD", &world.project);
    time(plain);
    world.git(&["clean", "--force"]);
    world.add_team(&policy(""));
    world
        .run(&["task", "add", "Refunds round the wrong way", "--run"])
        .ok();

    let size = |request: &Request| request.body.to_string().len();
    let sizes = |text| {
        model
            .requests_about(text)
            .iter()
            .map(size)
            .collect::<Vec<_>>()
    };
    let (plain, work, peer) = (sizes("Plainly"), sizes("step: work"), "plain OpenCode 2");
    report_bytes("Triage opens", sizes("step: triage")[0], peer, plain[0]);
    report_bytes("Work opens", work[0], peer, plain[0]);
    report_bytes("Review opens", sizes("step: review")[0], peer, plain[0]);
    report_bytes(
        "3,000 lines of test output add",
        work[1] - work[0],
        peer,
        plain[1] - plain[0],
    );
}
