//! A task's change, as numbered lines, a page at a time.

use serde::Serialize;
use serde_json::{Value, json};

use super::paging::Paging;
use super::{Choices, card};
use crate::actions::tasks::LiveTask;
use crate::error::Result;
use crate::git::{PatchLine, patch_lines};
use crate::sys::text;
use crate::task::{Purpose, TaskId};
use crate::workspace::Workspace;

const LINES: usize = 1500;
/// Longer lines are generated ones.
const LINE_BYTES: usize = 2000;

#[derive(Debug, Default, Serialize)]
struct File {
    path: String,
    /// What git says besides the lines: new, deleted, renamed, binary, another mode.
    notes: Vec<String>,
    added: usize,
    removed: usize,
    lines: Vec<Line>,
    #[serde(skip)]
    is_on_page: bool,
}

#[derive(Debug, Serialize)]
struct Line {
    kind: &'static str,
    old: Option<u64>,
    new: Option<u64>,
    text: String,
}

pub async fn page(workspace: &Workspace, id: TaskId, choices: &Choices) -> Result<Value> {
    let row = LiveTask::read(&workspace.ledger, id)?;
    let task = &row.task;
    // The task for a whole plan has no change of its own, so show the changes of its parts.
    let from = match task.purpose {
        Purpose::Whole => &task.root,
        _ => &task.base,
    };
    let mut patch = String::new();
    if !task.cleaned && from.tree != task.tip().tree {
        let diff = workspace.repository.diff(&from.commit, &task.tip().commit);
        patch = diff.await?.patch;
    }
    let paging = Paging::new(patch.lines().count(), LINES, choices.page);
    let files = files(&patch, paging.range());
    Ok(json!({
        "task": card::full(workspace, &row)?,
        "count": files.len(),
        "added": files.iter().map(|file| file.added).sum::<usize>(),
        "removed": files.iter().map(|file| file.removed).sum::<usize>(),
        "files": files.iter().filter(|file| file.is_on_page).collect::<Vec<_>>(),
        "paging": paging,
    }))
}

/// Every file with its counts, but only the patch's lines in `shown`.
fn files(patch: &str, shown: std::ops::Range<usize>) -> Vec<File> {
    let mut files = Vec::<File>::new();
    let (mut old, mut new) = (0, 0);
    let take = |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
    for (place, line) in patch_lines(patch).enumerate() {
        if let PatchLine::File(_) = line {
            files.push(File::default());
        }
        let Some(file) = files.last_mut() else {
            continue;
        };
        file.is_on_page |= shown.contains(&place);
        let (kind, old, new, text) = match line {
            PatchLine::File(path) | PatchLine::RenamedTo(path) => {
                file.path = path.into();
                continue;
            }
            PatchLine::Header(header) => {
                file.notes.extend(note(header));
                continue;
            }
            PatchLine::Hunk(hunk) => {
                (old, new) = (first_line(hunk, '-'), first_line(hunk, '+'));
                ("hunk", None, None, hunk)
            }
            PatchLine::Remark(text) => ("hunk", None, None, text),
            PatchLine::Added(text) => ("added", None, take(&mut new), text),
            PatchLine::Removed(text) => ("removed", take(&mut old), None, text),
            PatchLine::Same(text) => ("same", take(&mut old), take(&mut new), text),
        };
        file.added += usize::from(kind == "added");
        file.removed += usize::from(kind == "removed");
        file.lines.extend(shown.contains(&place).then(|| Line {
            kind,
            old,
            new,
            text: text::abridge(text, LINE_BYTES),
        }));
    }
    files
}

/// The number after `sign` in `@@ -3,7 +4,8 @@`.
fn first_line(hunk: &str, sign: char) -> u64 {
    let range = hunk.split(' ').find_map(|word| word.strip_prefix(sign));
    let start = range.and_then(|range| range.split(',').next()?.parse().ok());
    start.unwrap_or_default()
}

fn note(header: &str) -> Option<String> {
    let words: Vec<_> = header.splitn(3, ' ').collect();
    Some(match words[..] {
        ["new", "file", "mode 120000"] => "new link".into(),
        ["new", "file", "mode 100755"] => "new, executable".into(),
        ["new", "file", _] => "new".into(),
        ["deleted", "file", _] => "deleted".into(),
        ["new", "mode", mode] => format!("mode {mode}"),
        ["rename", "from", path] => format!("was {path}"),
        ["Binary", "files", _] => "binary".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(128))]

        #[test]
        fn lines_keep_their_text_and_numbers_on_any_page(
            line in "(\\+\\+ b/x|-- a/x|diff --git a b|@@ -9 \\+9 @@|new file mode|é|){1,2}",
            path in "[aé b/]{0,6}z",
            cut in 0..9usize,
        ) {
            let patch = format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -4,2 +7,2 @@ -1\n {line}\n-{line}\n+{line}\n");
            let pages = [files(&patch, 0..cut), files(&patch, cut..9)];
            for page in &pages {
                let file = &page[0];
                prop_assert_eq!((page.len(), &file.path, file.added, file.removed), (1, &path, 1, 1));
            }
            let lines = pages.iter().flat_map(|page| &page[0].lines).skip(1);
            let lines: Vec<_> = lines.map(|line| (line.old, line.new, &line.text)).collect();
            prop_assert_eq!(lines, [(Some(4), Some(7), &line), (Some(5), None, &line), (None, Some(8), &line)]);
        }
    }

    #[test]
    fn fuzz_pages_of_a_patch() {
        let seed = "diff --git \"a/é\" \"b/é\"\nnew file mode 100755\nrename to c\n@@ -1,2 +3 @@\n a\n-b\n+c\n";
        crate::sys::fuzz::run(&[seed], |patch| {
            let shown: usize = files(patch, 2..6).iter().map(|file| file.lines.len()).sum();
            assert!(shown <= 4);
        });
    }
}
