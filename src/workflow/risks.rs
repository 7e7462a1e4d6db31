//! What is wrong with a command as it is written, and whether it destroys something.

use super::template::braced;
use super::words::{Word, from_program};
use crate::error::{Error, Result};

const INTERPRETERS: [&str; 11] = [
    "sh", "bash", "dash", "zsh", "ksh", "fish", "python", "node", "perl", "ruby", "php",
];
/// Programs that read all of their arguments as code.
const EVALUATORS: [&str; 8] = [
    "eval",
    "let",
    "trap",
    "source",
    "su",
    "cmd",
    "powershell",
    "pwsh",
];

/// A program, and the arguments that make it destructive. `-f` also matches within `-uf`.
const DESTRUCTIVE: [&str; 30] = [
    "rm",
    "rmdir",
    "del",
    "rd",
    "shred",
    "dd",
    "truncate",
    "dropdb",
    "find -delete",
    "rsync --delete",
    "git clean",
    "git restore",
    "git reset --hard",
    "git checkout --",
    "git checkout .",
    "git checkout -f",
    "git branch -D",
    "git stash drop",
    "git stash clear",
    "git push -f",
    "git push --force",
    "git push --force-with-lease",
    "git push -d",
    "git push --delete",
    "git push --mirror",
    "npm publish",
    "cargo publish",
    "docker prune",
    "kubectl delete",
    "terraform destroy",
];

pub fn is_destructive(words: &[Word]) -> bool {
    let Some((program, arguments)) = from_program(words).split_first() else {
        return false;
    };
    let has = |wanted: &str| {
        let letter = wanted
            .strip_prefix('-')
            .filter(|it| it.len() == 1 && *it != "-");
        arguments.iter().any(|word| match letter {
            Some(letter) => {
                word.is_option() && !word.text.starts_with("--") && word.text.contains(letter)
            }
            None => word.text.split('=').next() == Some(wanted),
        })
    };
    let program = program.program();
    // `+main` forces a push, and `:main` deletes the branch.
    let overwrites = |word: &Word| !word.starts_with_value && word.text.starts_with(['+', ':']);
    if program == "git" && has("push") && arguments.iter().any(overwrites) {
        return true;
    }
    DESTRUCTIVE.iter().any(|rule| {
        let mut parts = rule.split(' ');
        parts.next() == Some(&program) && parts.all(has)
    })
}

/// Refuses a simple command that would run one of the step's values, or not get it whole.
pub fn require_values_stay_data(words: &[Word], step_has_values: bool) -> Result<()> {
    if let Some(word) = words.iter().find(|word| word.garbles_value) {
        let name = braced(&word.values[0]);
        let message = format!("{name} is in single quotes, or after `$` or `\\`");
        return Err(Error::new(message).hint("put it in double quotes, or in none"));
    }
    let words = from_program(words);
    let Some(program) = words.first().map(Word::program) else {
        return Ok(());
    };
    let is_interpreter = |name: &str| INTERPRETERS.contains(&name);
    let is_operand = |word: &Word| {
        !word.is_option() && !word.text.trim_start_matches(['1', '2']).starts_with('>')
    };
    let operand = words.iter().skip(1).position(is_operand).map(|at| at + 1);
    let nested = words
        .iter()
        .position(|word| is_interpreter(&word.program()));
    let is_code = |at: usize| match program.as_str() {
        _ if at == 0 => true,
        "ssh" => Some(at) != operand,
        name if EVALUATORS.contains(&name) => true,
        name if is_interpreter(name) && operand.is_none_or(|operand| at <= operand) => true,
        _ => nested.is_some_and(|nested| nested < at) && asks_for_code(&words[at - 1]),
    };
    let hint = "give the value to a script as an argument, as in `sh -c 'echo \"$1\"' sh {{name}}`";
    let mut places = words.iter().enumerate();
    if let Some((_, word)) = places.find(|(at, word)| !word.values.is_empty() && is_code(*at)) {
        let name = braced(&word.values[0]);
        return Err(Error::new(format!("{name} would be run as code")).hint(hint));
    }
    let reads_code = words[1..]
        .iter()
        .all(|word| !is_operand(word) && word.text != "--version");
    if step_has_values && is_interpreter(&program) && reads_code {
        return Err(Error::new(format!("`{program}` would run its input as code")).hint(hint));
    }
    Ok(())
}

fn asks_for_code(word: &Word) -> bool {
    let is_short = word.is_option() && !word.text.starts_with("--");
    is_short && word.text.ends_with(['c', 'e']) || word.text == "--eval"
}

/// The values with which an argument starts, where a program would still take it for an option.
pub fn in_place_of_options(words: &[Word]) -> impl Iterator<Item = &str> {
    let open = words.iter().take_while(|word| word.text != "--");
    open.filter(|word| word.starts_with_value)
        .map(|word| word.values[0].as_str())
}
