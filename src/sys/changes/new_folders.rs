//! A folder that does not exist yet is filled under another name and then renamed. That is one
//! rename instead of one for each file, which is much of what an `init` takes.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Change;

/// The folders directly in `root` that were made, with all of their `changes` in them. Where that
/// fails, nothing is left, and writing the files one by one will say why.
pub fn make(root: &Path, changes: &[&Change]) -> Vec<PathBuf> {
    let top_of = |change: &&Change| {
        let below = change.path.parent()?.strip_prefix(root).ok()?;
        Some(root.join(below.iter().next()?))
    };
    let tops: BTreeSet<_> = changes.iter().filter_map(top_of).collect();
    let is_new = |top: &PathBuf| top.symlink_metadata().is_err();
    let is_filled = |top: &PathBuf| fill(root, top, changes).is_ok();
    tops.into_iter().filter(is_new).filter(is_filled).collect()
}

fn fill(root: &Path, top: &Path, changes: &[&Change]) -> std::io::Result<()> {
    let mut draft = tempfile::Builder::new().suffix(".tmp").tempdir_in(root)?;
    let mut folders = HashSet::from([Path::new("")]);
    for change in changes {
        let (Ok(name), Some(content)) = (change.path.strip_prefix(top), &change.after) else {
            continue;
        };
        if let Some(folder) = name.parent().filter(|folder| folders.insert(folder)) {
            std::fs::create_dir_all(draft.path().join(folder))?;
        }
        let path = draft.path().join(name);
        std::fs::write(&path, content)?;
        if let Some(permissions) = &change.permissions {
            std::fs::set_permissions(path, permissions.clone())?;
        }
    }
    std::fs::rename(draft.path(), top)?;
    draft.disable_cleanup(true);
    Ok(())
}
