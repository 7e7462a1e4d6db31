//! The tools that read and change one file.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::{Order, fitting};
use crate::error::{Error, Result};
use crate::sys::document::Document;
use crate::sys::files;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    file_path: String,
    /// The first line to show, counting from 1.
    #[serde(default)]
    offset: usize,
    /// How many lines to show.
    #[serde(default = "usual_limit")]
    limit: usize,
}

fn usual_limit() -> usize {
    2000
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    file_path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    file_path: String,
    /// As it stands in the file, without the line numbers that `read` adds.
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

fn existing(path: &std::path::Path, name: &str) -> Result<Vec<u8>> {
    files::read_bytes(path)?.ok_or_else(|| Error::new(format!("there is no file {name}")))
}

impl Read {
    pub fn on(self, order: &Order) -> Result<String> {
        let path = order.reach(&self.file_path)?;
        let text = if path.is_dir() {
            listing(&path)?
        } else {
            files::decode(&existing(&path, &self.file_path)?)
        };
        if text.contains('\0') {
            return Err(Error::new(format!("{} is not text", self.file_path)));
        }
        let first = self.offset.max(1);
        let go_on = |shown: usize| format!("(more follows: read on with offset {})", first + shown);
        let mut lines = (1..).zip(text.lines()).skip(first - 1);
        let wanted = lines.by_ref().take(self.limit);
        let mut cut = false;
        let mut answer = fitting(
            wanted.map(|(number, line)| format!("{number}\t{line}")),
            |shown| {
                cut = true;
                go_on(shown)
            },
        );
        if !cut && lines.next().is_some() {
            answer += &go_on(self.limit);
        }
        Ok(answer)
    }
}

fn listing(folder: &std::path::Path) -> Result<String> {
    let mut names = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let end = if entry.file_type()?.is_dir() { "/" } else { "" };
        names.push(format!("{}{end}", entry.file_name().display()));
    }
    names.sort();
    Ok(names.join("\n"))
}

impl Write {
    pub fn on(self, order: &Order) -> Result<String> {
        let path = order.reach_to_write(&self.file_path)?;
        fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
        fs_err::write(path, self.content)?;
        Ok(format!("Wrote {}", self.file_path))
    }
}

impl Edit {
    pub fn on(self, order: &Order) -> Result<String> {
        let (name, path) = (&self.file_path, order.reach_to_write(&self.file_path)?);
        // The file keeps its encoding and its line endings.
        let mut document = Document::parse(&existing(&path, name)?, name.as_ref())?;
        let [old, new] = [self.old_string, self.new_string].map(|it| it.replace("\r\n", "\n"));
        let text = document.normalized();
        match text.matches(&old).count() {
            _ if old.is_empty() => {
                Err(Error::new("oldString is empty").hint("use `write` for a new file"))
            }
            0 => Err(Error::new(format!("oldString is not in {name}"))
                .hint("read it again, and copy the text exactly")),
            count if count > 1 && !self.replace_all => {
                Err(Error::new(format!("oldString is in {name} {count} times"))
                    .hint("add the lines around it, or set replaceAll"))
            }
            _ => {
                document.set_normalized(&text.replace(&old, &new));
                fs_err::write(path, document.to_bytes())?;
                Ok(format!("Edited {name}"))
            }
        }
    }
}
