//! A shell line as simple commands and their words: enough to see where each value would land.
//!
//! This only feeds the checks in `risks`. The command that runs is never built from it.

use super::template::{Piece, Template};

/// Words that come before the program of a simple command.
const LEADERS: [&str; 17] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "sudo", "env", "exec",
    "command", "nohup", "time", "nice", "xargs",
];
/// Words that come before the program together with the next word: `timeout 60`, `sudo -u NAME`, `xargs -I {}`.
const PAIRS: [&str; 3] = ["timeout", "-u", "-I"];

#[derive(Debug, Default)]
pub struct Word {
    /// Without its quotes and values.
    pub text: String,
    pub values: Vec<String>,
    pub starts_with_value: bool,
    /// It has a value in single quotes, or right after `\` or `$`, where a shell would garble it.
    pub garbles_value: bool,
}

impl Word {
    pub fn of(template: &Template) -> Self {
        let mut word = Self::default();
        for piece in &template.0 {
            match piece {
                Piece::Text(text) => word.text += text,
                Piece::Value(name) => word.add_value(name),
            }
        }
        word
    }

    fn add_value(&mut self, name: &str) {
        self.starts_with_value |= self.text.is_empty();
        self.values.push(name.into());
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-') && !self.starts_with_value
    }

    /// `/usr/bin/python3.12` and `Python.exe` are both `python`.
    pub fn program(&self) -> String {
        let name = self.text.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.to_lowercase();
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
            .into()
    }
}

/// The words from the program on.
pub fn from_program(words: &[Word]) -> &[Word] {
    let leads = |word: &Word| {
        let assigns = word.text.contains('=') && !word.starts_with_value;
        assigns || word.is_option() || LEADERS.contains(&word.text.as_str())
    };
    let leads_two = |word: &Word| word.values.is_empty() && PAIRS.contains(&word.text.as_str());
    let mut rest = words;
    loop {
        rest = match rest {
            [word, _, after @ ..] if leads_two(word) => after,
            [word, after @ ..] if leads(word) => after,
            _ => return rest,
        };
    }
}

#[derive(Default)]
struct Level {
    words: Vec<Word>,
    word: Option<Word>,
    quote: Option<char>,
    /// What ends this subshell or substitution.
    closer: Option<char>,
}

#[derive(Default)]
struct Reader {
    commands: Vec<Vec<Word>>,
    level: Level,
    outer: Vec<Level>,
    previous: char,
    is_escaped: bool,
    in_comment: bool,
}

pub fn split(script: &Template) -> Vec<Vec<Word>> {
    let mut reader = Reader::default();
    for piece in &script.0 {
        match piece {
            Piece::Text(text) => text.chars().for_each(|c| reader.read(c)),
            Piece::Value(name) => reader.read_value(name),
        }
    }
    reader.end_command();
    while let Some(outer) = reader.outer.pop() {
        reader.level = outer;
        reader.end_command();
    }
    reader.commands
}

impl Reader {
    fn read(&mut self, c: char) {
        let previous = std::mem::replace(&mut self.previous, c);
        self.in_comment &= c != '\n';
        match (self.level.quote, c) {
            _ if self.in_comment => {}
            _ if std::mem::take(&mut self.is_escaped) => {
                if c != '\n' {
                    self.word().text.push(c);
                }
            }
            (Some(quote), _) if c == quote => self.level.quote = None,
            (Some('\''), _) => self.word().text.push(c),
            (_, '\\') => self.is_escaped = true,
            (None, _) if self.level.closer == Some(c) => {
                self.end_command();
                self.level = self.outer.pop().unwrap_or_default();
            }
            (_, '`') => self.open('`'),
            (quote, '(') if quote.is_none() || previous == '$' => self.open(')'),
            (None, '\'' | '"') => self.level.quote = Some(c),
            (None, '#') if self.level.word.is_none() => self.in_comment = true,
            (None, '&') if previous == '>' => {}
            (None, ';' | '|' | '&' | ')' | '\n') => self.end_command(),
            (None, ' ' | '\t') => self.end_word(),
            _ => self.word().text.push(c),
        }
    }

    fn read_value(&mut self, name: &str) {
        if !self.in_comment {
            let is_literal = self.level.quote == Some('\'') || self.is_escaped;
            self.word().garbles_value |= is_literal || self.previous == '$';
            self.word().add_value(name);
            self.previous = '}';
        }
    }

    fn word(&mut self) -> &mut Word {
        self.level.word.get_or_insert_default()
    }

    fn open(&mut self, closer: char) {
        self.outer.push(std::mem::take(&mut self.level));
        self.level.closer = Some(closer);
    }

    fn end_word(&mut self) {
        self.level.words.extend(self.level.word.take());
    }

    fn end_command(&mut self) {
        self.end_word();
        self.commands.push(std::mem::take(&mut self.level.words));
    }
}
