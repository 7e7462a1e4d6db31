use proptest::prelude::*;
use serde_json::{Value, json};

use super::file::Workflow;
use crate::error::Result;
use crate::sys::{files, seeded};

fn with_command(command: &Value) -> Result<Workflow> {
    Workflow::parse(&json!({"variables": {"x": ""}, "steps": [{"command": command}]}).to_string())
}

fn step() -> impl Strategy<Value = Value> {
    let text = r#"[a-z]( |é|//|/\*|\*/|"|\\|\n|,|\}|\{\{x\}\} ){0,6}"#;
    prop_oneof![
        text.prop_map(|text| json!({"command": ["echo", text]})),
        text.prop_map(|text| json!({"prompt": text, "member": "lead"})),
        (text, any::<bool>()).prop_map(|(text, merge)| json!({"task": text, "merge": merge})),
    ]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_file_means_the_same_however_it_is_saved(
        steps in prop::collection::vec(step(), 1..5),
        (comments, commas, newline, encoding) in (any::<bool>(), any::<bool>(), "\n|\r\n|\r", 0..3),
    ) {
        let clean = format!("{:#}", json!({"variables": {"x": 1}, "steps": steps}));
        let mut text = clean.clone();
        if commas {
            text = text.replace("}\n  ]", "},\n  ]");
        }
        if comments {
            text = format!("/* \"steps\": [] */\n{}", text.replace('\n', " // it's {{y}}\n"));
        }
        let text = text.replace('\n', &newline);
        let bytes: Vec<u8> = match encoding {
            0 => text.into(),
            1 => format!("\u{feff}{text}").into(),
            _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        };
        let workflow = Workflow::parse(&files::decode(&bytes)).unwrap();
        prop_assert_eq!(workflow.steps.len(), steps.len());
        prop_assert_eq!(workflow, Workflow::parse(&clean).unwrap());
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused(steps in prop::collection::vec(step(), 1..4), cut: prop::sample::Index) {
        let whole = json!({"variables": {"x": 1}, "steps": steps}).to_string();
        prop_assert!(Workflow::parse(crate::sys::text::head(&whole, cut.index(whole.len()))).is_err());
    }

    #[test]
    fn a_step_is_known_only_to_later_ones(count in 1..6_usize, user: prop::sample::Index, used: prop::sample::Index) {
        let (user, used) = (user.index(count), used.index(count));
        let step = |at| json!({"id": format!("s{at}"), "prompt": if at == user { format!("{{{{s{used}}}}}") } else { "Hi".into() }});
        let parsed = Workflow::parse(&json!({"steps": (0..count).map(step).collect::<Vec<_>>()}).to_string());
        prop_assert_eq!(parsed.is_ok(), used < user);
    }

    #[cfg(unix)]
    #[test]
    fn a_real_shell_takes_any_value_as_one_word(
        value in r#"(\$\(touch ran\)|`touch ran`|; touch ran|'|"|\\|\n| |\*|\$HOME|\}|\{\{x\}\}|#|é){0,6}"#,
        command in prop::sample::select(vec![
            json!("printf '<%s>' {{x}}"),
            json!("printf '%s' \"<{{x}}>\""),
            json!("printf '%s' \"$(printf '<%s>' {{x}})\" # it's fine"),
            json!("v={{x}}; printf '<%s>' \"$v\" | cat"),
            json!("sh -c 'printf \"<%s>\" \"$1\"' sh {{x}}"),
            json!(["printf", "%s", "<{{x}}>"]),
        ]),
    ) {
        let (workflow, folder) = (with_command(&command).unwrap(), tempfile::tempdir().unwrap());
        let super::step::Action::Command(command) = &workflow.steps[0].action else { unreachable!() };
        let values = super::template::Values::from([("x".into(), value.clone())]);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let output = runtime.block_on(command.run(&values, folder.path(), std::time::Duration::from_secs(180), |_| {}));
        prop_assert_eq!(output.unwrap(), Some(format!("<{value}>")));
        prop_assert!(!folder.path().join("ran").exists());
    }
}

#[test]
fn a_value_is_refused_where_it_would_be_code() {
    let refused = [
        json!("{{x}}"),
        json!("true && A=1 sudo {{x}} now"),
        json!("timeout 60 {{x}}"),
        json!("echo {{x}} | sudo -u me sh"),
        json!("echo \"$({{x}})\""),
        json!("echo `{{x}}`"),
        json!("eval echo {{x}}"),
        json!("sh -c \"echo {{x}}\""),
        json!("bash -o pipefail -c \"echo {{x}}\""),
        json!("docker exec box /bin/sh -lc \"echo {{x}}\""),
        json!("echo {{x}} | sh"),
        json!("echo {{x}} | python3 - 2>&1"),
        json!("ssh box echo {{x}}"),
        json!("echo $(( {{x}} + 1 ))"),
        json!("cat <<'END'\nsee {{x}}\nEND"),
        json!("[[ {{x}} -eq 1 ]]"),
        json!("echo '{{x}}'"),
        json!("echo ${{x}}"),
        json!(["{{x}}"]),
        json!(["node", "--eval={{x}}"]),
        json!(["python3", "-c", "print('{{x}}')"]),
        json!(["cmd.exe", "/c", "echo", "{{x}}"]),
    ];
    for command in refused {
        assert!(with_command(&command).is_err(), "{command}");
    }
    let accepted = [
        "bash release.sh {{x}}",
        "grep node {{x}}",
        "echo $(date) {{x}}",
        "ssh {{x}} uptime",
        "timeout {{x}} make",
        "echo a | sh",
    ];
    for command in accepted {
        assert_eq!(
            with_command(&json!(command)).is_ok(),
            cfg!(unix) || !command.contains('{'),
            "{command}"
        );
    }
}

#[test]
fn destructive_commands_are_recognised_by_their_words() {
    let is_destructive =
        |command: &str| with_command(&json!(command)).unwrap().steps[0].destructive;
    for command in [
        "make && /bin/rm -rf out",
        "git -C a push -uf origin",
        "ls | xargs rm",
        "git reset --hard",
        "git push --force-with-lease=a",
        "git push origin +main",
        "timeout 60 sudo -u me rm -r out",
        "ls | xargs -I {} rm {}",
    ] {
        assert!(is_destructive(command), "{command}");
    }
    for command in [
        "echo rm -rf",
        "git push --follow-tags",
        "git push -u origin HEAD:main",
        "git commit -m 'clean up; rm it'",
        "make # rm",
    ] {
        assert!(!is_destructive(command), "{command}");
    }
}

#[test]
fn fuzz_workflow_files() {
    let seed = r#"{"variables": {"x": {"default": 1}}, /* c */ "steps": [{"id": "a", "command": ["echo", "{{x}}"]},
        {"prompt": "{{a}} {{{{", "member": "{{x}}", "notes": "n"}, {"task": "t", "checks": ["c"]},]}"#;
    crate::sys::fuzz::run(&[seed], |text| {
        for step in Workflow::parse(text).map_or(Vec::new(), |it| it.steps) {
            assert!(!step.names().contains(&step.id.as_str()));
        }
    });
}

#[test]
fn fuzz_shell_lines() {
    let seeds = [
        "A=1 sudo git push -f {{x}} && echo \"$(cat `ls` {{ x }})\" 2>&1 | sh -c 'a' # b\n(rm \\{{x}})",
    ];
    crate::sys::fuzz::run(&seeds, |line| {
        assert!(with_command(&json!(format!("{{{{x}}}} a; {line}"))).is_err());
        if let Ok(workflow) = with_command(&json!(line)) {
            let names = workflow.steps[0].names();
            assert!(names.iter().all(|name| ["x", "date"].contains(name)));
        }
    });
}
