//! A command step. Values reach it as arguments, variables or input, and are never in a shell's script.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::template::{Template, Values, braced};
use super::words::{self, Word};
use super::{MAX_VALUE_BYTES, risks};
use crate::error::{Error, Result};
use crate::sys::process::{self, Child};
use crate::sys::{files, ids, text};
use crate::ui;

/// Linux takes 128 KiB in one argument or variable.
const MAX_ARGUMENT_BYTES: usize = 100 << 10;

#[derive(Debug, PartialEq)]
pub enum Line {
    Script(Template),
    /// A program and its arguments, with no shell.
    List(Vec<Template>),
}

#[derive(Debug, PartialEq)]
pub struct Command {
    line: Line,
    input: Template,
}

impl Command {
    pub fn new(line: Line, input: Template) -> Result<Self> {
        let command = Self { line, input };
        let has_values = command.names().next().is_some();
        for words in command.simple_commands() {
            risks::require_values_stay_data(&words, has_values)?;
        }
        if let Line::Script(script) = &command.line
            && let Some(name) = script.names().next().map(braced)
        {
            let hint = "write the command as a list, or pass the value in `input`";
            let text = script.fill(&Values::new());
            if cfg!(windows) {
                return Err(Error::new(format!("cmd would run {name} as code")).hint(hint));
            } else if ["<<", "((", "$[", "[[ "].iter().any(|it| text.contains(it)) {
                let message =
                    format!("{name} is in a line with a here-document, arithmetic or `[[`");
                return Err(Error::new(message).hint(hint));
            }
        }
        Ok(command)
    }

    fn simple_commands(&self) -> Vec<Vec<Word>> {
        match &self.line {
            Line::Script(script) => words::split(script),
            Line::List(list) => vec![list.iter().map(Word::of).collect()],
        }
    }

    fn parts(&self) -> &[Template] {
        match &self.line {
            Line::Script(script) => std::slice::from_ref(script),
            Line::List(list) => list,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let templates = self.parts().iter().chain([&self.input]);
        templates.flat_map(Template::names)
    }

    pub fn looks_destructive(&self) -> bool {
        self.simple_commands()
            .iter()
            .any(|words| risks::is_destructive(words))
    }

    /// For a person to read, with each known value in `‹›`.
    pub fn show(&self, values: &Values) -> String {
        let value = |name: &str| match values.get(name) {
            Some(value) => format!("‹{}›", text::abridge(&text::one_line(value), 500)),
            None => braced(name),
        };
        let parts = self.parts().iter().map(|part| part.fill_with(value));
        parts.collect::<Vec<_>>().join(" ")
    }

    /// Has the shell read the script without running it.
    pub async fn require_valid_syntax(&self) -> Result<()> {
        let (Line::Script(script), false) = (&self.line, cfg!(windows)) else {
            return Ok(());
        };
        let mut shell = process::command("sh");
        shell.arg("-n");
        let script = script.fill_with(reference);
        let read = process::capture(shell, script.as_bytes(), Duration::from_secs(60)).await?;
        if read.status.success() {
            return Ok(());
        }
        Err(Error::new(text::one_line(&files::decode(&read.stderr))).hint("correct the command"))
    }

    /// The user's own variables may be options; what a step printed or a model wrote may not.
    pub fn require_no_option(&self, outputs: &Values) -> Result<()> {
        let is_option = |value: &String| {
            let rest = value.trim_start_matches('-');
            rest.len() < value.len() && rest.starts_with(char::is_alphabetic)
        };
        let commands = self.simple_commands();
        let mut names = commands
            .iter()
            .flat_map(|words| risks::in_place_of_options(words));
        match names.find(|name| outputs.get(*name).is_some_and(is_option)) {
            None => Ok(()),
            Some(name) => Err(Error::new(format!(
                "{} starts with `-`, so it would be taken for an option",
                braced(name)
            ))
            .hint("put `--` before it in the command, or join it to its option with `=`")),
        }
    }

    fn prepare(&self, values: &Values, folder: &Path) -> Result<tokio::process::Command> {
        let names = || self.parts().iter().flat_map(Template::names);
        let is_unfit = |value: &String| value.len() > MAX_ARGUMENT_BYTES || value.contains('\0');
        if let Some(name) = names().find(|name| is_unfit(&values[*name])) {
            let (name, limit) = (braced(name), MAX_ARGUMENT_BYTES >> 10);
            let message = format!("{name} is over {limit} KiB, or is not text");
            return Err(Error::new(message).hint("pass it in the step's `input`"));
        }
        match &self.line {
            Line::Script(script) => {
                let mut shell = process::shell(&script.fill_with(reference));
                shell.current_dir(folder);
                shell.envs(names().map(|name| (variable(name), &values[name])));
                Ok(shell)
            }
            Line::List(list) => {
                let name = list[0].fill(values);
                let program = match name.as_str() {
                    "squad-oc" => process::own_program()?,
                    _ => which::which_in(&name, std::env::var_os("PATH"), folder)
                        .unwrap_or(name.into()),
                };
                let mut command = tokio::process::Command::new(program);
                command.args(list[1..].iter().map(|word| word.fill(values)));
                command.current_dir(folder);
                Ok(command)
            }
        }
    }

    /// Its stdout, or `None` if that was too long to keep. What it prints is also given to `echo`.
    pub async fn run(
        &self,
        values: &Values,
        folder: &Path,
        limit: Duration,
        echo: impl Fn(&str),
    ) -> Result<Option<String>> {
        let command = self.prepare(values, folder)?;
        let input = self.input.fill(values);
        let (child, stdout, stderr) = Child::spawn(command, Some(input.as_bytes()), None)?;
        let kept = RefCell::new(Some(String::new()));
        let keep = |lines: &str| {
            echo(lines);
            let mut kept = kept.borrow_mut();
            *kept = kept
                .take()
                .map(|it| it + lines)
                .filter(|it| it.len() <= MAX_VALUE_BYTES);
        };
        let complain = |lines: &str| ui::note(lines.trim_end());
        let reading = async {
            tokio::join!(relay(stdout, keep), relay(stderr, complain));
            Ok(())
        };
        let Ok(status) = child.run(reading, tokio::time::sleep(limit)).await? else {
            return Err(Error::new("it ran past limits.step_minutes").hint("raise that limit"));
        };
        if !status.success() {
            return Err(Error::new(format!("it ended with {status}")));
        }
        let kept = kept.take();
        Ok(kept.map(|it| it.trim_end_matches(['\r', '\n']).into()))
    }
}

fn variable(name: &str) -> String {
    format!("SQUAD_VALUE_{}", ids::digest(name, 12))
}

/// Expands to the value as one word, both inside double quotes and outside.
fn reference(name: &str) -> String {
    let variable = variable(name);
    format!("${{{variable}+\"${variable}\"}}")
}

/// Hands on whole lines, and a very long one in parts.
async fn relay(mut stream: impl AsyncRead + Unpin, take: impl Fn(&str)) {
    let mut pending = Vec::with_capacity(64 << 10);
    while let Ok(read @ 1..) = stream.read_buf(&mut pending).await {
        let fresh = pending.len() - read;
        let end = match pending[fresh..].iter().rposition(|byte| *byte == b'\n') {
            Some(last) => fresh + last + 1,
            None if pending.len() > MAX_VALUE_BYTES => pending.len(),
            None => continue,
        };
        take(&String::from_utf8_lossy(pending.drain(..end).as_slice()));
    }
    if !pending.is_empty() {
        take(&String::from_utf8_lossy(&pending));
    }
}
