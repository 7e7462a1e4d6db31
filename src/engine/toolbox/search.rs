//! The tools that look through many files.

use std::path::PathBuf;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::{Order, fitting};
use crate::error::Result;
use crate::sys::{files, paths};

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// The file or folder to look in.
    #[serde(default)]
    path: String,
    /// Only files that match this, such as `*.rs`.
    #[serde(default)]
    include: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    /// The folder to look in.
    #[serde(default)]
    path: String,
}

impl Grep {
    pub fn on(self, order: &Order) -> Result<String> {
        let pattern = regex::Regex::new(&self.pattern)?;
        let matches = found(order, &self.path, &self.include)?.flat_map(|(name, path)| {
            let text = files::read_text(&path).ok().flatten();
            let text = text.filter(|text| !text.contains('\0')).unwrap_or_default();
            let lines = (1..)
                .zip(text.lines())
                .filter(|(_, line)| pattern.is_match(line));
            let lines = lines.map(|(number, line)| format!("{name}:{number}:{line}"));
            lines.collect::<Vec<_>>()
        });
        Ok(fitting(matches, too_many))
    }
}

impl Glob {
    pub fn on(self, order: &Order) -> Result<String> {
        let names = found(order, &self.path, &self.pattern)?.map(|(name, _)| name);
        Ok(fitting(names, too_many))
    }
}

fn too_many(_: usize) -> String {
    "(there are more: narrow the search)".into()
}

/// The files at or below `path` that match `glob`, each with its name. No link is followed.
fn found(
    order: &Order,
    path: &str,
    glob: &str,
) -> Result<impl Iterator<Item = (String, PathBuf)> + use<>> {
    let (top, here) = (order.reach(path)?, order.reach("")?);
    let glob = if glob.is_empty() { "*" } else { glob };
    let glob = globset::GlobBuilder::new(&format!("**/{}", glob.trim_start_matches("./")))
        .literal_separator(true)
        .build()?
        .compile_matcher();
    let walk = ignore::WalkBuilder::new(&top)
        .standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let files = walk
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let named = files.map(move |file| (paths::show(file.path(), &here), file.into_path()));
    Ok(named.filter(move |(name, _)| glob.is_match(name)))
}
