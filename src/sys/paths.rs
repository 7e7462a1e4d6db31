//! Where the user's own files live.

use std::path::{Path, PathBuf};

use crate::error::{Context, Result};

/// `~/.squad-oc`
pub fn user_dir() -> Result<PathBuf> {
    let home = etcetera::home_dir().context(|| "cannot find your home folder")?;
    Ok(home.join(".squad-oc"))
}

/// The checkout of ours that `path` is in, if any.
pub fn checkout_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| {
        let all = folder.ancestors().nth(2);
        all.is_some_and(|all| all.ends_with(".squad-oc/checkouts"))
    })
}

/// A folder name that is readable, and differs between two paths that end alike.
pub fn key_for(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let digest = super::ids::digest(path.as_os_str().as_encoded_bytes(), 12);
    format!("{}-{digest}", super::text::slug(&name, 24))
}

/// `path` as a person would name it: from `root` if it lies inside, with `/` between its parts.
pub fn show(path: &Path, root: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    path.replace(std::path::MAIN_SEPARATOR, "/")
}
