//! An agent's Markdown file.

use std::path::Path;

use serde_json::Value;

use super::files;
use crate::error::{Context, Result};
use crate::sys::{self, frontmatter};

/// The agent for a step that no member takes. No member's id can have a dot in it.
pub const BUILT_IN_AGENT: &str = "squad-oc.assistant";

#[derive(Debug, Default)]
pub struct AgentFile {
    /// The frontmatter.
    pub fields: Value,
    pub prompt: String,
}

impl AgentFile {
    /// The project's agent of that name, else the user's. `None` also for one that is turned off.
    pub fn find(project: &Path, name: &str) -> Result<Option<Self>> {
        if name == BUILT_IN_AGENT {
            return Ok(Some(Self::default()));
        }
        let folders = [files::user_folders(), files::folders(project)].concat();
        for folder in folders.iter().rev() {
            let agents = files::agents(folder)?;
            if let Some((_, path)) = agents.iter().find(|(found, _)| found == name) {
                let file = Self::read(path)?;
                let is_off = file.fields["disable"] == true || file.fields["disabled"] == true;
                return Ok((!is_off).then_some(file));
            }
        }
        Ok(None)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = sys::files::read_text(path)?.unwrap_or_default();
        Self::parse(&text).context(|| format!("cannot read the frontmatter of {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = frontmatter::tidy(text);
        let (yaml, body) = frontmatter::split(&text);
        let fields: Option<serde_json::Map<_, _>> =
            serde_json::from_value(frontmatter::fields(yaml)?)?;
        Ok(Self {
            fields: fields.unwrap_or_default().into(),
            prompt: body.trim().into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Permissions;
    use super::*;

    #[test]
    fn an_agents_file_is_read_as_opencode_reads_it() {
        let text = "--- \r\ndescription: Reviews: code\r\npermission:\r\n  bash: deny\r\n---\r\nHi";
        let fields = AgentFile::parse(text).unwrap().fields;
        assert_eq!(fields["permission"]["bash"], "deny");
        for text in [text, "Hi", "---\n---\nHi"] {
            assert_eq!(AgentFile::parse(text).unwrap().prompt, "Hi");
        }
    }

    #[test]
    fn fuzz_agent_files() {
        let seeds = [
            "---\ndescription: Reviews: code\nmodel: a/b\ntools: {bash: false}\n---\nBody\n---\n",
            "---\npermission:\n  edit: &a {\"*\": deny, \"x/[a-z]*\": allow}\n  read: *a\nx: [[1]]\n---\n",
        ];
        crate::sys::fuzz::run(&seeds, |text| {
            let (yaml, body) = frontmatter::split(text);
            assert!(yaml.is_empty() || frontmatter::join(yaml, body) == text);
            if let Ok(file) = AgentFile::parse(text) {
                Permissions::of("", &[], &file.fields).offers("bash");
            }
        });
    }
}
