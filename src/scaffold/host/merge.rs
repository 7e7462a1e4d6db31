//! Three-way merges of generated text, which has `\n` between its lines.
//!
//! Each frontmatter key merges by itself. A line merge would see a new `model:` as clashing with an
//! edit to the line next to it.

use crate::sys::frontmatter;

const BODY: &str = "text";

pub struct Merged {
    pub text: String,
    /// The new template, except that a part in conflict keeps its old text and so is tried again.
    pub base: String,
    /// The keys, or [`BODY`], that both sides changed. They keep the edit.
    pub clashes: Vec<String>,
}

/// A file's top-level keys, each with its lines, and its body.
#[derive(Clone)]
pub struct Parts {
    fields: Vec<(String, String)>,
    body: String,
}

impl Parts {
    pub fn of(text: &str) -> Self {
        let (yaml, body) = frontmatter::split(text);
        let mut fields: Vec<(String, String)> = Vec::new();
        for line in yaml.split_inclusive('\n') {
            match fields.last_mut() {
                Some((_, lines)) if line.starts_with([' ', '\t', '-', '\n']) => *lines += line,
                _ => {
                    let key = line.split(':').next().unwrap_or(line);
                    let key = key.trim_matches(['"', '\'', ' ']);
                    fields.push((key.to_owned(), line.to_owned()));
                }
            }
        }
        Self {
            fields,
            body: body.to_owned(),
        }
    }

    /// The key's lines; empty if it is absent.
    pub fn get(&self, key: &str) -> &str {
        self.place(key).map_or("", |place| &self.fields[place].1)
    }

    /// A new key goes where `model` has it.
    pub fn set(&mut self, key: &str, lines: String, model: &Self) {
        if let Some(place) = self.place(key) {
            self.fields[place].1 = lines;
            return;
        }
        let earlier = model.fields.iter().take_while(|(other, _)| other != key);
        let after = earlier.filter_map(|(other, _)| self.place(other)).last();
        self.fields
            .insert(after.map_or(0, |place| place + 1), (key.to_owned(), lines));
    }

    fn place(&self, key: &str) -> Option<usize> {
        self.fields.iter().position(|(other, _)| other == key)
    }

    pub fn text(&self) -> String {
        let yaml: String = self
            .fields
            .iter()
            .map(|(_, lines)| lines.as_str())
            .collect();
        frontmatter::join(&yaml, &self.body)
    }
}

pub fn markdown(base: &str, edited: &str, new: &str) -> Merged {
    let [base, edited, new] = [base, edited, new].map(Parts::of);
    let (mut merged, mut next_base, mut clashes) = (edited.clone(), new.clone(), Vec::new());
    let dropped = base
        .fields
        .iter()
        .filter(|(key, _)| new.place(key).is_none());
    for (key, _) in new.fields.iter().chain(dropped) {
        match lines(base.get(key), edited.get(key), new.get(key)) {
            Some(text) => merged.set(key, text, &new),
            None => {
                next_base.set(key, base.get(key).to_owned(), &base);
                clashes.push(key.clone());
            }
        }
    }
    match lines(&base.body, &edited.body, &new.body) {
        Some(body) => merged.body = body,
        None => {
            next_base.body = base.body;
            clashes.push(BODY.to_owned());
        }
    }
    Merged {
        text: merged.text(),
        base: next_base.text(),
        clashes,
    }
}

/// `None` if both sides changed the same lines.
fn lines(base: &str, edited: &str, new: &str) -> Option<String> {
    if edited == base || edited == new {
        Some(new.to_owned())
    } else if new == base {
        Some(edited.to_owned())
    } else if base.is_empty() {
        None
    } else if let Some(added) = edited.strip_prefix(base) {
        // The commonest edit, which a line merge takes for a clash when the last line changes.
        Some(format!("{new}{added}"))
    } else {
        diffy::merge(base, edited, new).ok()
    }
}

/// For a `.gitignore`: adds the patterns that are new since `base`, and takes none away.
pub fn patterns(base: &str, edited: &str, new: &str) -> Merged {
    let mut text = edited.to_owned();
    for line in new.lines().filter(|line| !line.starts_with('#')) {
        let is_same = |other: &str| other.trim_end_matches('/') == line.trim_end_matches('/');
        if !base.lines().chain(edited.lines()).any(is_same) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += &format!("{line}\n");
        }
    }
    Merged {
        text,
        base: new.to_owned(),
        clashes: Vec::new(),
    }
}
