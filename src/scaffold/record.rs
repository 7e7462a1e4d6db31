//! `.opencode/squad-oc.json`: the text last generated for each file. It is committed, so that any
//! clone can tell a hand edit from an old template.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::sys::changes::Changes;
use crate::sys::document::Document;
use crate::sys::files;
use crate::team::Project;

pub const FILE: &str = ".opencode/squad-oc.json";
const VERSION: u32 = 1;
const THIS_RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// The release whose templates these are.
    generator: String,
    /// By path from the project's root. `None` marks a file that is the user's own.
    pub files: BTreeMap<String, Option<String>>,
    #[serde(skip)]
    as_loaded: BTreeMap<String, Option<String>>,
}

impl Record {
    pub fn load(project: &Project) -> Result<Self> {
        let Some(text) = files::read_text(&project.root.join(FILE))? else {
            return Ok(Self::default());
        };
        let mut record: Self = serde_json::from_str(&text)
            .context(|| format!("cannot read {FILE}"))
            .map_err(|error| error.hint("restore it from git; after a merge conflict, take either side and run `squad-oc recast`"))?;
        record.as_loaded = record.files.clone();
        Ok(record)
    }

    /// Stages the record if it changed, unless a newer release wrote it.
    pub fn stage(&mut self, project: &Project, changes: &mut Changes) -> Result<()> {
        if self.files == self.as_loaded {
            return Ok(());
        }
        if self.version > VERSION || numbers(&self.generator) > numbers(THIS_RELEASE) {
            return Err(Error::new(format!(
                "this team's OpenCode files come from squad-oc {}, which is newer than this one ({THIS_RELEASE})",
                self.generator
            ))
            .hint("install that release or a later one"));
        }
        let root = &project.root;
        if self.files.is_empty() {
            return changes.remove(root, FILE);
        }
        self.version = VERSION;
        self.generator = THIS_RELEASE.to_owned();
        let present = changes.read(root, FILE)?.unwrap_or_default();
        let mut document = Document::parse(&present, FILE.as_ref())?;
        document.set_normalized(&(serde_json::to_string_pretty(self)? + "\n"));
        changes.write(root, FILE, document.to_bytes())
    }
}

fn numbers(release: &str) -> Vec<u64> {
    release
        .split(['.', '-', '+'])
        .map_while(|part| part.parse().ok())
        .collect()
}
