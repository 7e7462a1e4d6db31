//! The reference in `docs/cli.md`.

use clap::{Arg, Command};

use super::{GROUPS, aligned, examples_of, family, members, path_of, summary_of, visible};
use crate::sys::text;

const OPENING: &str = "# Command reference

`squad-oc man --markdown` writes this page. Every command works from any subfolder of the project, or with `-C DIR`.
Results go to stdout, progress and errors to stderr. The exit code is 0 for success, 1 for failure and 2 for a bad
command line.
";

pub fn reference(top: &Command) -> String {
    let mut page = OPENING.to_owned();
    for (title, names) in GROUPS {
        page += &format!("\n## {title}\n");
        page.extend(members(top, names).flat_map(family).map(section));
    }
    page
}

fn section(command: &Command) -> String {
    let about = command.get_long_about().map(ToString::to_string);
    let about = escaped(&about.unwrap_or_else(|| summary_of(command)));
    let name = path_of(command).trim_start_matches("squad-oc ");
    let mut text = format!("\n### {name}\n\n{}.\n", about.trim_end_matches('.'));
    let aliases: Vec<_> = command.get_visible_aliases().collect();
    if !aliases.is_empty() {
        text += &format!("\nAlso called `{}`.\n", aliases.join("` and `"));
    }
    let rows: String = command.get_arguments().filter_map(row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    let examples: Vec<_> = aligned(examples_of(path_of(command))).collect();
    if !examples.is_empty() && visible(command).next().is_none() {
        text += &format!("\n```sh\n{}\n```\n", examples.join("\n"));
    }
    text
}

fn row(argument: &Arg) -> Option<String> {
    if argument.is_hide_set() || ["help", "directory"].contains(&argument.get_id().as_str()) {
        return None;
    }
    let short = match (argument.get_short(), argument.get_long()) {
        (Some(letter), Some(_)) => format!("-{letter}, "),
        _ => String::new(),
    };
    let help = argument.get_help().map(ToString::to_string);
    let mut meaning = help.unwrap_or_default();
    if argument.get_action().takes_values() {
        let choices = argument.get_possible_values();
        let choices = choices.iter().filter(|choice| !choice.is_hide_set());
        let choices: Vec<_> = choices.map(|choice| choice.get_name()).collect();
        if !choices.is_empty() {
            meaning += &format!(" [one of: {}]", choices.join(", "));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    let name = format!("`{short}{argument}`").replace('|', "\\|");
    let meaning = escaped(&text::one_line(&meaning)).replace('|', "\\|");
    Some(format!("| {name} | {meaning} |\n"))
}

/// Outside code spans, `<` would begin a tag.
fn escaped(prose: &str) -> String {
    let pieces = prose
        .split('`')
        .enumerate()
        .map(|(place, piece)| match place % 2 {
            0 => piece.replace('<', "&lt;"),
            _ => piece.to_owned(),
        });
    pieces.collect::<Vec<_>>().join("`")
}
