//! Each state against each action, and against the advice on what to do next.

use super::machine_tests::{new_task, ready_task};
use super::*;

fn task_in(state: &str) -> Task {
    let (mut task, reason) = (ready_task(), String::new());
    let need = |kind| Some(Hold::needs_you(kind, "", ""));
    match state {
        "queued" => task = new_task(),
        "working" => (task.work_due, task.running) = (true, Some(Step::Work)),
        "checking" => (task.checks, task.running) = (None, Some(Step::Check)),
        "reviewing" => (task.review, task.running) = (None, Some(Step::Review)),
        "waiting" => task.hold = Some(Hold::awaiting(&[])),
        "needs-you" => task.hold = need(NeedKind::Other),
        "needs-you, asking" => task.hold = need(NeedKind::Question),
        "stopped" => task.hold = Some(Hold::Stopped { reason }),
        "discarded" => task.hold = Some(Hold::Discarded { reason }),
        "done" => task.purpose = Purpose::Report,
        "done, cleaned" => (task.purpose, task.cleaned) = (Purpose::Report, true),
        "ready, issue" => task.issue = Some(7),
        "merged" => task.apply(Event::Applied(Applied {
            before: task.base.clone(),
            after: task.tip().clone(),
            commit: None,
            tasks: Vec::new(),
        })),
        _ => {}
    }
    assert!(state.starts_with(&task.state().to_string()), "{state}");
    task
}

#[test]
fn each_state_permits_its_actions_and_has_its_next_action() {
    let actions = [
        ("run", TaskAction::Run),
        ("answer", TaskAction::Answer),
        ("retry", TaskAction::Retry { with_note: false }),
        ("note", TaskAction::Retry { with_note: true }),
        ("stop", TaskAction::Stop),
        ("discard", TaskAction::Discard),
        ("merge", TaskAction::Merge { force: false }),
        ("force", TaskAction::Merge { force: true }),
        ("undo", TaskAction::UndoMerge),
        ("assign", TaskAction::Assign),
        ("ack", TaskAction::Acknowledge),
        ("start", TaskAction::Start),
        ("deliver", TaskAction::Deliver),
        ("review", TaskAction::Review),
        ("close", TaskAction::Close),
    ];
    // The state; what the user may do; what an acknowledged window may do besides; what is next.
    let table = "\
        queued            | run stop discard assign              | ack start deliver | Run
        working           | run stop discard                     | ack start deliver | None
        checking          | run stop discard                     | ack start         | None
        reviewing         | run stop discard                     | ack start         | None
        waiting           | run stop discard force assign        | ack               | Run
        needs-you         | run retry note discard force assign  | ack               | Retry
        needs-you, asking | run answer note discard force assign | ack               | Answer
        stopped           | run retry note discard force assign  | ack               | BringBack
        discarded         | run retry note force assign          | ack               | BringBack
        ready             | run note discard merge force assign  | ack start close   | Merge
        ready, issue      |                                      | ack start close   | Publish
        merged            | run undo                             |                   | None
        done              | run note discard                     | ack start         | ReadReport
        done, cleaned     | run                                  |                   | None";
    let permitted = |task: &Task, actor, actions: &[(&str, TaskAction)]| {
        let allowed = actions.iter().filter(|it| task.permit(actor, it.1).is_ok());
        allowed.map(|it| it.0).collect::<Vec<_>>().join(" ")
    };
    for line in table.lines() {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let mut task = task_in(cells[0]);
        assert_eq!(permitted(&task, USER, &actions), cells[1], "{line}");
        let next = format!("{:?}", task.next_action());
        assert!(next.contains(cells[3]), "{line}: {next}");

        task.member = Some("Ada".into());
        task.assignment = Some(Assignment {
            window: "Ada".into(),
            acknowledged: true,
            ..Assignment::default()
        });
        assert_eq!(permitted(&task, "Ada", &actions[9..]), cells[2], "{line}");
    }
}
