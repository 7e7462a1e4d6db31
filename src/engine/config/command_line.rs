//! The commands in a line of shell, for permission rules to be matched against.
//!
//! Rules steer a model; they do not confine it, as `sh -c` hides any command. The sandbox confines.

use std::iter::Peekable;
use std::str::Chars;

use regex::regex;

/// Substitutions nested deeper than this are taken as plain text.
const MAX_DEPTH: usize = 32;

/// Each command as it is written, those in substitutions included. `cd` and the shell's keywords are left out.
pub fn simple_commands(script: &str) -> Vec<String> {
    let script = without_here_documents(script);
    let mut pieces = Vec::new();
    split(&mut script.chars().peekable(), None, 0, &mut pieces);
    let keywords =
        regex!(r"^(?:(?:if|then|elif|else|fi|while|until|do|done|esac|time|[!{}])(?:\s+|$))+");
    let commands = pieces
        .iter()
        .map(|piece| keywords.replace(piece.trim(), ""));
    let runs_nothing = regex!(r"^(?:(?:cd|for|case)(?:\s|$)|\d?[<>]|$)");
    commands
        .filter(|command| !runs_nothing.is_match(without_assignments(command)))
        .map(Into::into)
        .collect()
}

/// `command` without the `NAME=value` words in front of it.
pub fn without_assignments(command: &str) -> &str {
    let assignments = regex!(r#"^(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*(?:\s+|$))+"#);
    &command[assignments.find(command).map_or(0, |found| found.end())..]
}

fn without_here_documents(script: &str) -> String {
    let opening = regex!(r#"(?:^|[^<])<<-?\s*['"\\]?([A-Za-z_]\w*)"#);
    let (mut kept, mut delimiter) = (String::new(), None::<String>);
    for line in script.lines() {
        match &delimiter {
            Some(end) if line.trim() == end => delimiter = None,
            Some(_) => {}
            None => {
                delimiter = opening.captures(line).map(|found| found[1].to_owned());
                kept.extend([line, "\n"]);
            }
        }
    }
    // Without its closing word this is not a here-document, so the lines after it are still checked.
    if delimiter.is_some() {
        script.into()
    } else {
        kept
    }
}

/// Reads up to `closer`, and adds to `pieces` the text between operators.
fn split(text: &mut Peekable<Chars>, closer: Option<char>, depth: usize, pieces: &mut Vec<String>) {
    let (mut piece, mut quote) = (String::new(), None);
    while let Some(next) = text.next() {
        let may_nest = depth < MAX_DEPTH;
        match (next, quote) {
            (_, Some(open)) if next == open => {
                quote = None;
                piece.push(next);
            }
            (_, Some('\'')) => piece.push(next),
            ('\\', _) => match text.next() {
                Some('\n') | None => {}
                Some(escaped) => piece.extend(['\\', escaped]),
            },
            (_, None) if Some(next) == closer => break,
            ('`', _) if may_nest => split(text, Some('`'), depth + 1, pieces),
            ('$', _) if may_nest && text.next_if_eq(&'(').is_some() => {
                // What `$((` opens is arithmetic.
                let found = if text.peek() == Some(&'(') {
                    &mut Vec::new()
                } else {
                    &mut *pieces
                };
                split(text, Some(')'), depth + 1, found);
            }
            ('\'' | '"', None) => {
                quote = Some(next);
                piece.push(next);
            }
            ('#', None) if piece.is_empty() || piece.ends_with(char::is_whitespace) => {
                while text.next_if(|it| *it != '\n').is_some() {}
            }
            ('(', None) if may_nest => split(text, Some(')'), depth + 1, pieces),
            ('&', None) if piece.ends_with(['<', '>']) || text.peek() == Some(&'>') => {
                piece.push(next);
            }
            (';' | '&' | '|' | '\n' | ')', None) => pieces.push(std::mem::take(&mut piece)),
            _ => piece.push(next),
        }
    }
    pieces.push(piece);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_script_is_split_where_the_shell_would() {
        let check = |script, commands: &[&str]| assert_eq!(simple_commands(script), commands);
        check("a 1 && b || c | d; e &", &["a 1", "b", "c", "d", "e"]);
        let quoted = "a 'x; y' \"z | w\" \\; 2>&1";
        check(quoted, &[quoted]);
        let substitutions = "a \"$(b; c)\" `d` '$(e)'";
        check(substitutions, &["b", "c", "d", "a \"\"  '$(e)'"]);
        check("(cd x && a) > log", &["a"]);
        check("for f in *; do if a; then b $f; fi; done", &["a", "b $f"]);
        let here_document = "cat <<'END' > f\nrm x; it's\nEND\nb";
        check(here_document, &["cat <<'END' > f", "b"]);
        check("echo '<<END'\nrm x", &["echo '<<END'", "rm x"]);
        check("N=$((1 + 2)); a # it's; b\nc \\\n d", &["a", "c  d"]);
        check("A='x y' a", &["A='x y' a"]);
    }

    proptest! {
        #![proptest_config(crate::sys::seeded(256))]

        #[test]
        fn a_command_at_the_start_is_found_whatever_follows(rest in r#"[a-c '"`$()<>&|;#\\\n]{0,40}"#) {
            let commands = simple_commands(&format!("git push;{rest}"));
            prop_assert_eq!(commands[0].as_str(), "git push");
        }
    }
}
