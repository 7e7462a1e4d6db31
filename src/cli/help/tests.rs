use clap::error::ErrorKind;

use super::*;
use crate::cli::command_line;

/// Why the call of this program in a line for the shell is refused, if it is.
fn refusal(line: &str) -> Option<String> {
    let Some(words) = shlex::split(line) else {
        return Some(format!("{line}: its quotes do not close"));
    };
    let call = words.iter().skip_while(|word| *word != "squad-oc");
    let is_operator = |word: &str| word.starts_with(['|', '>', '<', '&']);
    let error = command_line()
        .try_get_matches_from(call.take_while(|word| !is_operator(word)))
        .err()?;
    (error.kind() != ErrorKind::DisplayHelp).then(|| format!("{line}: {error}"))
}

#[test]
fn every_example_in_the_help_and_the_manual_is_a_valid_command_line() {
    let root = env!("CARGO_MANIFEST_DIR");
    let pages = ["README.md", "docs/*.md"].map(|pattern| glob::glob(&format!("{root}/{pattern}")));
    let pages = pages.into_iter().flat_map(Result::unwrap);
    let manual: String = pages
        .map(|page| std::fs::read_to_string(page.unwrap()).unwrap())
        .collect();
    let blocks = manual.split("\n```").skip(1).step_by(2);
    let kinds = ["sh\n", "console\n", "cron\n"];
    let scripts = blocks.filter(|block| kinds.iter().any(|kind| block.starts_with(kind)));
    let scripts = scripts.collect::<Vec<_>>().join("\n").replace("\\\n", "");
    let lines = EXAMPLES
        .lines()
        .chain(FIRST_STEPS.lines())
        .chain(scripts.lines());
    let calls: Vec<_> = lines.filter(|line| line.contains("squad-oc ")).collect();
    assert!(calls.len() > EXAMPLES.lines().count() + 50);
    let refusals: Vec<_> = calls.into_iter().filter_map(refusal).collect();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

#[test]
fn every_command_has_a_group_and_an_example_and_every_argument_a_meaning() {
    let mut top = command_line();
    top.build();
    let mut gaps = Vec::new();
    let grouped = GROUPS.iter().flat_map(|(_, names)| names.split(' '));
    for command in visible(&top) {
        let groups = grouped.clone().filter(|name| *name == command.get_name());
        if groups.count() != 1 || examples_of(path_of(command)).next().is_none() {
            gaps.push(path_of(command).to_owned());
        }
    }
    for command in family(&top) {
        let shown = command.get_arguments().filter(|it| !it.is_hide_set());
        let bare = shown.filter(|argument| argument.get_help().is_none());
        gaps.extend(bare.map(|argument| format!("{} {argument}", path_of(command))));
    }
    assert!(gaps.is_empty(), "{gaps:#?}");
    assert_eq!(grouped.count(), visible(&top).count());
}

#[test]
fn every_command_that_keeps_a_log_exists() {
    let mut top = command_line();
    top.build();
    let paths: Vec<_> = family(&top).into_iter().map(path_of).collect();
    for name in crate::cli::common::logging::WITH_LOG_FILE {
        assert!(paths.contains(&&*format!("squad-oc {name}")), "{name}");
    }
}
