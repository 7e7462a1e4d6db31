//! The difference between two commits, whatever the user's diff settings are.

use super::{Git, Repository};
use crate::error::Result;
use crate::sys::ids;

pub struct Diff {
    pub patch: String,
    /// Every path that differs, from the top of the repository; a rename gives both.
    pub paths: Vec<String>,
}

/// The lines that a patch adds to one file and removes from it, without their signs.
#[derive(Debug, Default)]
pub struct FileDiff<'a> {
    pub path: &'a str,
    pub deleted: bool,
    pub added: Vec<&'a str>,
    pub removed: Vec<&'a str>,
}

impl Repository {
    pub async fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        // Away from the user's files and index, no `-diff` attribute hides a text file's lines.
        let nowhere = tempfile::tempdir()?;
        let git = Git::new(
            nowhere.path(),
            &["diff-tree", "--patch", "--find-renames", from, to],
        );
        let git = git
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", nowhere.path());
        let patch = git
            .env("GIT_INDEX_FILE", nowhere.path().join("index"))
            .bytes();
        let (patch, paths) = tokio::try_join!(patch, self.changed_paths(from, to))?;
        Ok(Diff {
            patch: readable(&patch),
            paths,
        })
    }

    pub async fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let names = self
            .git(&["diff-tree", "-r", "--name-only", "-z", from, to])
            .text()
            .await?;
        Ok(names.split_terminator('\0').map(String::from).collect())
    }

    /// A patch that `git apply` takes, binary files included.
    pub async fn patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.git(&["diff-tree", "--binary", "--find-renames", from, to])
            .bytes()
            .await
    }
}

/// Each byte that is not UTF-8 is shown as `\xE9`, so that two lines that differ in one never look alike.
fn readable(patch: &[u8]) -> String {
    let chunks = patch.utf8_chunks();
    chunks
        .flat_map(|chunk| {
            [
                chunk.valid().to_owned(),
                chunk.invalid().escape_ascii().to_string(),
            ]
        })
        .collect()
}

/// Equal for two patches that make the same change, even if lines above it have moved.
pub fn change_id(patch: &[u8]) -> String {
    let placing = |line: &&[u8]| line.starts_with(b"index ") || line.starts_with(b"@@ ");
    let lines = patch.split_inclusive(|byte| *byte == b'\n');
    ids::digest(
        lines
            .filter(|line| !placing(line))
            .collect::<Vec<_>>()
            .concat(),
        32,
    )
}

impl Diff {
    pub fn files(&self) -> Vec<FileDiff<'_>> {
        let mut files: Vec<FileDiff> = Vec::new();
        let mut in_hunk = false;
        for line in self.patch.lines() {
            if line.starts_with("diff --git ") {
                files.push(FileDiff::default());
                in_hunk = false;
            }
            let Some(file) = files.last_mut() else {
                continue;
            };
            match line.split_at_checked(1) {
                Some(("@", _)) => in_hunk = true,
                Some(("+", text)) if in_hunk => file.added.push(text),
                Some(("-", text)) if in_hunk => file.removed.push(text),
                _ if line == "+++ /dev/null" => file.deleted = true,
                Some(("+" | "-", _)) if line != "--- /dev/null" => {
                    file.path = line
                        .split_once('/')
                        .map_or(line, |(_, path)| path)
                        .trim_end_matches(['\t', '"']);
                }
                _ => {}
            }
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::sys::seeded(256))]

            #[test]
            fn no_line_of_a_file_passes_for_a_header(line in "(\\+\\+ /dev/null|\\+\\+ b/x|-- a/x|diff --git a b|@@ |é|){1,2}") {
                let patch = format!("diff --git a/a b b/a b\n--- a/a b\t\n+++ b/a b\t\n@@ -1,2 +1,2 @@\n {line}\n-{line}\n+{line}\n");
                let diff = Diff { patch, paths: Vec::new() };
                let files = diff.files();
                prop_assert_eq!((files.len(), files[0].path, files[0].deleted), (1, "a b", false));
                prop_assert_eq!(&files[0].added, &[&line]);
    prop_assert_eq!(&files[0].removed, &[&line]);
            }
        }

    #[test]
    fn fuzz_patches() {
        let seed = "diff --git a/é b/é\n--- \"a/é\"\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n+b\n\\ No newline\n";
        crate::sys::fuzz::run(&[seed], |patch| {
            let diff = Diff {
                patch: patch.into(),
                paths: Vec::new(),
            };
            let changed: usize = diff
                .files()
                .iter()
                .map(|file| file.added.len() + file.removed.len())
                .sum();
            assert!(
                changed
                    <= patch
                        .lines()
                        .filter(|line| line.starts_with(['+', '-']))
                        .count()
            );
        });
    }
}
