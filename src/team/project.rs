//! Finding the project that a command is about.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct Project {
    /// The folder that holds `.squad/`. Absolute, with links resolved.
    pub root: PathBuf,
}

impl Project {
    /// The nearest project at or above `start`, looking no further than the repository's top.
    pub fn find(start: &Path) -> Result<Self> {
        for folder in start.ancestors() {
            if folder.join(".squad/config.json").is_file() {
                return Ok(Self {
                    root: folder.to_owned(),
                });
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        Err(
            Error::new(format!("there is no team in {}", start.display()))
                .hint("run `squad-oc init` in the project's folder"),
        )
    }

    /// The repository's own `.squad/`, which holds its policy wherever the team lives.
    pub fn local_dir(&self) -> PathBuf {
        self.root.join(".squad")
    }

    /// The folder that holds the roster, charters and memory.
    pub fn team_dir(&self) -> PathBuf {
        self.local_dir()
    }
}
