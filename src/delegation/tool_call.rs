//! What a tool call amounts to, in the names of OpenCode 1, OpenCode 2 or Claude Code.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Shell commands that only print the files that they are given.
const PRINTERS: [&str; 4] = ["cat", "head", "tail", "nl"];
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

#[derive(Debug, PartialEq, Eq)]
pub enum ToolCall {
    Read(Vec<PathBuf>),
    Edit(Vec<PathBuf>),
    Web,
    Delegate,
    /// The conversation becomes the window of this name.
    Join(String),
    Other,
}

impl ToolCall {
    pub fn of(tool: &str, arguments: &Value, here: &Path) -> Self {
        let text = |key: &str| arguments[key].as_str().unwrap_or_default();
        let named = ["path", "filePath", "file_path", "notebook_path"].map(text);
        let tool = tool.to_lowercase().replace("mcp__squad__", "squad_");
        match tool.as_str() {
            "read" => Self::Read(resolved(named, here)),
            "edit" | "write" | "multiedit" | "notebookedit" => Self::Edit(resolved(named, here)),
            "patch" | "apply_patch" => Self::Edit(resolved(patched(text("patchText")), here)),
            "websearch" | "webfetch" | "browser_navigate" | "browser_tabs_open" => Self::Web,
            // The host asks separately about each tool that a script calls, but not about `fetch`.
            "execute" if calls_fetch(text("code")) => Self::Web,
            "task" | "subagent" | "agent" | "squad_add" | "squad_plan" => Self::Delegate,
            "squad_work" if text("action") == "assign" => Self::Delegate,
            "squad_join" => Self::Join(text("name").into()),
            "bash" | "shell" => Self::of_command(text("command"), &here.join(text("workdir"))),
            _ => Self::Other,
        }
    }

    fn of_command(command: &str, here: &Path) -> Self {
        let words = shlex::split(command).unwrap_or_default();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_ours = |word: &&str| Path::new(word).file_stem() == Some("squad-oc".as_ref());
        if let Some(place) = words.iter().position(is_ours) {
            return match words[place + 1..] {
                _ if words.contains(&"--help") => Self::Other,
                ["task", "add" | "plan", ..] | ["window", "assign", ..] => Self::Delegate,
                ["window", "join", "--replace" | "--json", name, ..] => Self::Join(name.into()),
                ["window", "join", name, ..] => Self::Join(name.into()),
                _ => match words.iter().skip_while(|word| **word != "--as").nth(1) {
                    Some(name) => Self::Join((*name).into()),
                    None => Self::Other,
                },
            };
        }
        let operands = match words[..] {
            ["sed", "-n", ref rest @ ..] => rest,
            [program, ref rest @ ..] if PRINTERS.contains(&program) => rest,
            _ => return Self::Other,
        };
        let operands = operands.iter().copied();
        let operands = operands.take_while(|word| !word.starts_with(['>', '<', '|', '&']));
        let mut files = resolved(operands, here);
        files.retain(|file| file.is_file());
        Self::Read(files)
    }
}

/// Whether JavaScript calls the global `fetch`, and not something else whose name ends so.
fn calls_fetch(code: &str) -> bool {
    code.match_indices("fetch").any(|(place, word)| {
        let before = &code[..place];
        let before = before.strip_suffix("globalThis.").unwrap_or(before);
        !before.ends_with(|last: char| last.is_alphanumeric() || "_$.".contains(last))
            && code[place + word.len()..].trim_start().starts_with('(')
    })
}

fn patched(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| {
        let mut headers = PATCH_HEADERS.iter();
        headers.find_map(|header| Some(line.trim().strip_prefix(header)?.trim()))
    })
}

/// Each path with the links resolved in as much of it as exists.
fn resolved<'a>(names: impl IntoIterator<Item = &'a str>, here: &Path) -> Vec<PathBuf> {
    let real = |path: PathBuf| {
        path.ancestors().find_map(|known| {
            let real = dunce::canonicalize(known).ok()?;
            Some(real.iter().chain(path.strip_prefix(known).ok()?).collect())
        })
    };
    let names = names.into_iter().filter(|name| !name.is_empty());
    names.filter_map(|name| real(here.join(name))).collect()
}
