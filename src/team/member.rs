use std::path::PathBuf;

use crate::error::Result;
use crate::sys::{files, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    pub name: String,
    pub role: String,
    pub status: String,
    /// The model that it is pinned to, as `provider/model`.
    pub model: Option<String>,
    /// The name of its OpenCode agent.
    pub agent: String,
    /// Holds its charter and knowledge. May not exist.
    pub folder: PathBuf,
}

impl Member {
    /// Empty if there is none.
    pub fn charter(&self) -> Result<String> {
        let team_dir = self.folder.ancestors().nth(2).unwrap_or(&self.folder);
        Ok(files::read_text_inside(team_dir, &self.folder.join("charter.md"))?.unwrap_or_default())
    }

    /// Scribe and Ralph stand for parts of this program, and get a task only by name.
    pub fn is_worker(&self) -> bool {
        !self.is_called("scribe") && !self.is_called("ralph")
    }

    /// Whether `name` is its id, name or agent, whatever the case, accents and spacing.
    pub fn is_called(&self, name: &str) -> bool {
        let plain = |name: &str| text::slug(name, usize::MAX);
        let wanted = plain(name);
        let names = [&self.id, &self.name, &self.agent];
        !name.contains(['/', '\\'])
            && !wanted.is_empty()
            && names.iter().any(|own| plain(own) == wanted)
    }
}
