//! The workflows that can be run by name: the project's, the team's, and those that are shipped.

use std::path::{Path, PathBuf};

use super::file::Workflow;
use crate::error::{Context, Error, Result};
use crate::sys::files;
use crate::team::Project;
use crate::templates;

const SHIPPED: [&str; 3] = ["design-review", "feature", "retro"];
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Source {
    pub name: String,
    /// `None` for one that is shipped.
    pub file: Option<PathBuf>,
}

impl Source {
    /// If names clash, the project's workflow hides the team's, which hides a shipped one.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for folder in [project.local_dir(), project.team_dir()?].map(|it| it.join("workflows")) {
            for (name, _) in files::walk(&folder, |name| !name.contains('/'))? {
                let lower = name.to_lowercase();
                if lower.ends_with(".json") || lower.ends_with(".jsonc") {
                    all.push(Self::at(&folder.join(name)));
                }
            }
        }
        all.extend(SHIPPED.map(|name| Self {
            name: name.into(),
            file: None,
        }));
        all.sort_by_key(|source| source.name.to_lowercase());
        all.dedup_by_key(|source| source.name.to_lowercase());
        Ok(all)
    }

    fn at(file: &Path) -> Self {
        let name = file.file_stem().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into(),
            file: Some(dunce::canonicalize(file).unwrap_or_else(|_| file.into())),
        }
    }

    /// `wanted` is a name that [`Self::all`] gives, or else a path.
    pub fn find(project: &Project, wanted: &Path) -> Result<Self> {
        let all = Self::all(project)?;
        let is_wanted = |source: &&Self| wanted.as_os_str().eq_ignore_ascii_case(&source.name);
        if let Some(source) = all.iter().find(is_wanted) {
            return Ok(source.clone());
        }
        if wanted.is_file() {
            return Ok(Self::at(wanted));
        }
        let names: Vec<_> = all.into_iter().map(|source| source.name).collect();
        let message = format!("there is no workflow or file `{}`", wanted.display());
        Err(Error::usage(message).hint(format!("give a path, or one of {}", names.join(", "))))
    }

    pub fn load(&self) -> Result<Workflow> {
        let read = || match &self.file {
            Some(file) if fs_err::metadata(file)?.len() > MAX_FILE_BYTES => {
                Err(Error::new("it is larger than 1 MiB")
                    .hint("move long scripts to files of their own"))
            }
            Some(file) => Ok(files::read_text(file)?.unwrap_or_default()),
            None => Ok(templates::sources_in(&format!("workflows/{}.json", self.name)).collect()),
        };
        read()
            .and_then(|text| Workflow::parse(&text))
            .context(|| self.mistake_message())
    }

    pub(super) fn mistake_message(&self) -> String {
        format!("there is a mistake in the workflow {}", self.argument())
    }

    /// What to give `workflow run`.
    pub fn argument(&self) -> String {
        let Some(file) = &self.file else {
            return self.name.clone();
        };
        let path = crate::sys::paths::show(file, &dunce::canonicalize(".").unwrap_or_default());
        shlex::try_quote(&path).map_or(path.clone(), Into::into)
    }
}
