//! What happens after the work has begun: CI, reviews, pushes, questions and second thoughts.

use serde_json::json;

use super::{
    Watching, add_a_file, expect, has, order, pass, preview, published, pushed, questions, status,
};
use crate::support::Model;
use crate::support::github::{COLLEAGUE, Ci, Fault, GitHub, MAINTAINER, OUTSIDER, TRIAGER};
use crate::support::pipeline::{approve, step, times, work};

#[test]
fn it_reacts_to_ci_reviews_pushes_and_conflicts() {
    let (mut world, github) = published("");
    github.hub().private = true;
    let model = world.start_model(json!([
        work("Red.*CI failed.*expected 2", "touch mended"),
        work("Status.*CI failed.*coverage fell", "touch covered"),
        work("Reviewed.*README.md:1: Rename this", "touch renamed"),
        work("Clash.*conflicts with newer commits", "echo both > Clash"),
        add_a_file(),
        approve(""),
    ]));
    github.hub().set_ci(|run| {
        let has = |path| run.file(path).is_some();
        if (has("Red") && !has("mended")) || has("Hopeless") || (has("Flaky") && run.attempt == 1) {
            let (noise, time) = ("compiling\n".repeat(20_000), "2026-01-01T00:00:00.0000000Z");
            Ci::Fail(format!(
                "{noise}{time} expected 2\n{time} ##[error]exit 1\n{}",
                "cleaning up\n".repeat(900)
            ))
        } else {
            Ci::Pass
        }
    });
    let titles = [
        "Red", "Flaky", "Hopeless", "Status", "Reviewed", "Clash", "Refused",
    ];
    let issues = titles.map(|title| order(&github, title));
    let [red, flaky, hopeless, statused, reviewed, clash, refused] = issues;
    let mut watching = Watching::start(&world, &["--jobs", "4"]);
    watching.until("each has a pull request", || {
        issues
            .iter()
            .all(|issue| !github.hub().pulls_for(*issue).is_empty())
    });
    let pull = |issue| github.hub().pull_for(issue);
    has(&pull(flaky).body, "cost: $");

    let (head, number, branch) = (
        pull(statused).pr().head.clone(),
        pull(reviewed).number,
        pull(reviewed).pr().branch.clone(),
    );
    let (refused_pull, ticked) = (
        pull(refused).number,
        pull(reviewed).body + "\n\nA person's note",
    );
    let mut hub = github.hub();
    // The failure is on the second page of checks.
    (0..110).for_each(|index| hub.set_status(&head, &format!("lint/{index}"), Ci::Pass));
    hub.set_status(&head, "coverage", Ci::Fail("coverage fell".into()));
    let theirs = hub
        .repository
        .push(&branch, "Help out", &[("theirs", "Kept\n")]);
    hub.edit(COLLEAGUE, number, &ticked);
    hub.review(OUTSIDER, number, "CHANGES_REQUESTED", "PAYLOAD", &[]);
    hub.comment("stranger[bot]", number, "PAYLOAD");
    hub.review(
        COLLEAGUE,
        number,
        "CHANGES_REQUESTED",
        "",
        &[("README.md", 1, "Rename this")],
    );
    hub.repository
        .push("main", "Take the name", &[("Clash", "theirs\n")]);
    hub.close(MAINTAINER, refused_pull);
    drop(hub);

    for (issue, path) in [
        (red, "mended"),
        (statused, "covered"),
        (reviewed, "renamed"),
    ] {
        watching.until(&format!("{path} is pushed"), || {
            pushed(&github, issue, path).is_some()
        });
    }
    watching.until("the conflict is resolved", || {
        pushed(&github, clash, "Clash").unwrap() == "both\n"
    });
    watching.until_status(&github, flaky, "CI is flaky: `build` failed, then passed");
    watching.until_status(&github, hopeless, "after 3 rounds, CI failed: `build`");
    watching.until_status(&github, refused, "closed without merging");
    watching.until_status(&github, reviewed, "**Ready:**");
    let head = pull(reviewed).pr().head.clone();
    assert!(github.hub().repository.contains(&head, &theirs));
    has(&pull(reviewed).body, "A person's note");
    has(&pull(reviewed).body, "2 rounds");
    let prompt = &model.requests_about("expected 2")[0].user;
    assert!(
        prompt.len() < 20_000 && !prompt.contains("cleaning up") && !prompt.contains("0000000Z")
    );
    assert!(model.requests_about("PAYLOAD").is_empty());
    for (title, rounds) in [("Red", 2), ("Flaky", 1), ("Status", 2), ("Clash", 2)] {
        world.expect_task(title, "ready", rounds, "");
    }

    a_shared_failure_and_a_closed_pull_request_cost_nothing(
        &github,
        &model,
        &mut watching,
        flaky,
        refused,
    );
    the_retry_label_starts_afresh(&github, &mut watching, refused);
    watching.stop();
}

fn a_shared_failure_and_a_closed_pull_request_cost_nothing(
    github: &GitHub,
    model: &Model,
    watching: &mut Watching,
    flaky: u64,
    refused: u64,
) {
    let pull = |issue| github.hub().pull_for(issue);
    // A failure that the base shares is nobody's to fix, and talk does not reopen what was closed.
    watching.poll();
    let (prompts, head) = (model.requests().len(), pull(flaky).pr().head.clone());
    let mut hub = github.hub();
    for commit in [hub.repository.tip("main").unwrap(), head] {
        (0..110).for_each(|index| hub.set_status(&commit, &format!("lint/{index}"), Ci::Pass));
        hub.set_status(&commit, "audit", Ci::Fail("an advisory".into()));
    }
    hub.comment(MAINTAINER, refused, "Not this way");
    drop(hub);
    watching.until_status(github, flaky, "CI already fails on `main`: `audit`");
    watching.poll();
    assert_eq!(model.requests().len(), prompts);
    assert!(!pull(refused).open);
}

fn the_retry_label_starts_afresh(github: &GitHub, watching: &mut Watching, refused: u64) {
    github.hub().label(MAINTAINER, refused, "ralph-retry");
    watching.until("it starts afresh", || {
        github.hub().pulls_for(refused).len() == 2
    });
    assert_eq!(github.hub().items[&refused].labels, ["squad:backend"]);
}

#[test]
fn only_maintainers_are_heard() {
    let (mut world, github) = published("trusted_bots = [\"helper\"]");
    let question =
        json!({"text": "Which store?", "options": ["Redis", "SQLite"], "recommended": "SQLite"});
    let ask = json!([{"report": {"status": "question", "question": question}}]);
    let model = world.start_model(json!([
        work("(Asks|Bot).*Answer:.*Take Redis", "touch {{1}}"),
        work("Theirs.*Second thoughts", "touch Theirs"),
        step("work", "(Asks|Bot|Theirs|Racing)", ask),
        times(2, step("work", "Slow", json!([{"hang": true}]))),
        add_a_file(),
        approve(""),
    ]));
    let [asks, bot, closed] = ["Asks", "Bot", "Slow one"].map(|title| order(&github, title));
    let mut hub = github.hub();
    let unlabelled = hub.open_issue(MAINTAINER, "Slow API endpoint", "", &["squad"]);
    let templated = hub.open_issue(OUTSIDER, "PAYLOAD", "PAYLOAD", &["squad:backend"]);
    let [theirs, racing] = ["Theirs API endpoint", "Racing API endpoint"]
        .map(|title| hub.open_issue(OUTSIDER, title, "Seen<!-- PAYLOAD --> by\u{E0041} all", &[]));
    hub.comment(OUTSIDER, theirs, "Steps to reproduce");
    let rewritten = hub.comment(OUTSIDER, theirs, "Harmless");
    [theirs, racing]
        .iter()
        .for_each(|issue| hub.label(COLLEAGUE, *issue, "squad"));
    hub.edit_comment(OUTSIDER, rewritten, "PAYLOAD");
    hub.comment(OUTSIDER, theirs, "PAYLOAD");
    // Ralph's label, under a maintainer's token, lands just after the outsider's edit.
    let edit = move |hub: &mut crate::support::github::Hub| hub.edit(OUTSIDER, racing, "PAYLOAD");
    hub.inject(
        &format!("POST .*/{racing}/labels"),
        Fault::Race(Box::new(edit)),
    );
    drop(hub);

    let mut watching = Watching::start(&world, &["--jobs", "4"]);
    for issue in [asks, bot, theirs, racing] {
        watching.until_status(
            &github,
            issue,
            "Which store?\n\n- Redis\n- SQLite\n\nRecommended: SQLite",
        );
    }
    has(
        &model.requests_about("Theirs")[0].user,
        "Seen by all\n\noutsider (not a maintainer) wrote:\nSteps to reproduce",
    );
    has(
        &status(&github, theirs),
        "Withheld from the team: what outsider wrote",
    );
    has(
        &status(&github, racing),
        "Withheld from the team: the issue's present text",
    );

    outsiders_cannot_answer(
        &github,
        &model,
        &mut watching,
        [asks, templated, closed, unlabelled],
    );
    maintainers_can_answer(
        &github,
        &mut watching,
        [asks, bot, racing, unlabelled, theirs],
    );
    watching.stop();
    assert_eq!(
        github.hub().items[&racing].labels,
        ["squad"],
        "a label that a person removed stays off"
    );
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.body.to_string().contains("PAYLOAD"))
    );
    assert_eq!(github.hub().pulls().count(), 4);
}

fn outsiders_cannot_answer(
    github: &GitHub,
    model: &Model,
    watching: &mut Watching,
    issues: [u64; 4],
) {
    let [asks, templated, closed, unlabelled] = issues;
    watching.until("both slow ones run", || {
        model.requests_about("Task: Slow").len() == 2
    });
    let mut hub = github.hub();
    let genuine = hub.items[&asks].comments[0].body.clone();
    for issue in [asks, templated] {
        hub.comment(OUTSIDER, issue, &format!("{genuine} PAYLOAD"));
        hub.comment(TRIAGER, issue, "Take Redis PAYLOAD");
        hub.comment("helper", issue, "Take Redis PAYLOAD");
        hub.label(TRIAGER, issue, "ralph-retry");
    }
    hub.close(MAINTAINER, closed);
    hub.unlabel(MAINTAINER, unlabelled, "squad");
    drop(hub);
    let prompts = model.requests().len();
    watching.until_status(github, closed, "the issue was closed");
    watching.until_status(github, unlabelled, "its label was removed");
    watching.poll();
    assert_eq!(
        model.requests().len(),
        prompts,
        "neither time nor an outsider is an answer"
    );
    let [posted] = &questions(github, asks)[..] else {
        panic!("a question is one comment: {:?}", questions(github, asks));
    };
    has(posted, "**Backend has a question**\n\nWhich store?");
    expect(
        &preview(watching.world, &[]),
        templated,
        "skipped",
        "no write access",
    );
}

fn maintainers_can_answer(github: &GitHub, watching: &mut Watching, issues: [u64; 5]) {
    let [asks, bot, racing, unlabelled, theirs] = issues;
    let mut hub = github.hub();
    hub.comment(MAINTAINER, asks, "Take Redis");
    hub.comment("helper[bot]", bot, "Take Redis");
    hub.edit(OUTSIDER, racing, "PAYLOAD again");
    hub.unlabel(MAINTAINER, racing, "squad:backend");
    hub.unlabel(MAINTAINER, unlabelled, "squad:backend");
    hub.label(MAINTAINER, unlabelled, "squad:frontend");
    hub.edit(OUTSIDER, theirs, "Second thoughts");
    hub.items
        .get_mut(&theirs)
        .unwrap()
        .comments
        .retain(|comment| comment.body != "PAYLOAD");
    hub.unlabel(COLLEAGUE, theirs, "squad");
    hub.label(COLLEAGUE, theirs, "squad");
    drop(hub);
    for issue in [asks, bot, theirs] {
        watching.until_status(github, issue, "**Ready:**");
    }
    watching.until_status(github, unlabelled, ", by Frontend");
}

#[test]
fn a_card_that_leaves_the_board_stops_its_task_and_one_that_moves_does_not() {
    let (mut world, github) = published("");
    let _model = world.start_model(json!([add_a_file(), approve("")]));
    let [moved, removed] = ["Moved", "Removed"].map(|title| order(&github, title));
    let card = |issue, column| ("acme/widgets", issue, column);
    let board = ["--project", "1", "--column", "Ready", "--json"];
    github.hub().cards = vec![card(moved, "Ready"), card(removed, "Ready")];
    pass(&world, &board).ok();

    github.hub().cards = vec![card(moved, "In review")];
    expect(&preview(&world, &[]), removed, "ready", "for you to review");
    let report = pass(&world, &board).ok().json();
    expect(&report, moved, "ready", "");
    expect(&report, removed, "stopped", "taken off the board");

    github.hub().cards.push(card(removed, "In review"));
    github.hub().label(MAINTAINER, removed, "ralph-retry");
    expect(&pass(&world, &board).ok().json(), removed, "ready", "");
}
