//! The watcher's heartbeat: `ralph-status.json`, and its copy in git.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::options::Backend;
use super::report::Report;
use crate::error::{Context, Result};
use crate::sys::{files, secrets};
use crate::team::Project;
use crate::workspace::Workspace;

const FILE: &str = "ralph-status.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub pid: u32,
    #[serde(with = "time")]
    pub started_at: Option<Timestamp>,
    #[serde(with = "time")]
    pub last_poll: Option<Timestamp>,
    pub last_summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    pub consecutive_errors: u32,
    #[serde(with = "time")]
    pub next_poll: Option<Timestamp>,
    pub round: u64,
    pub overnight: bool,
    skipped: Option<Vec<Skipped>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Skipped {
    number: u64,
    reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pr: Option<u64>,
}

/// In the file, a time that is not set is written as the start of the year 1.
mod time {
    use jiff::Timestamp;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &Option<Timestamp>, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&time.map_or("0001-01-01T00:00:00Z".into(), |time| format!("{time:.0}")))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        source: D,
    ) -> Result<Option<Timestamp>, D::Error> {
        Ok(Some(Timestamp::deserialize(source)?).filter(|time| *time > Timestamp::UNIX_EPOCH))
    }
}

impl Backend {
    fn reference(self) -> Option<&'static str> {
        match self {
            Self::Memory => None,
            Self::GitNotes => Some("refs/notes/squad-oc.ralph"),
            Self::OrphanBranch => Some("refs/heads/squad-oc/ralph-state"),
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project.local_dir().join(FILE)
}

impl Status {
    pub fn begin() -> Self {
        Self {
            pid: std::process::id(),
            started_at: Some(Timestamp::now()),
            ..Self::default()
        }
    }

    pub(super) fn set_report(&mut self, report: &Report) {
        let skipped = report.issues.iter().filter_map(|row| {
            Some(Skipped {
                number: row.number,
                reason: row.skipped?.into(),
                pr: row.pr,
            })
        });
        self.last_summary = report.summary();
        self.skipped = Some(skipped.collect());
    }

    pub(super) fn record_outcome(&mut self, error: Option<&crate::error::Error>) {
        self.last_error = error.map(|error| secrets::scrub(&error.to_string()));
        self.consecutive_errors = error.map_or(0, |_| self.consecutive_errors + 1);
    }

    pub fn read(project: &Project) -> Result<Option<Self>> {
        let path = path(project);
        let status = files::read_text(&path)?.map(|text| serde_json::from_str(&text));
        status
            .transpose()
            .context(|| format!("{} is damaged", path.display()))
    }

    /// Reads the file, or else the newest copy that `backend` keeps in git.
    pub async fn load(workspace: &Workspace, backend: Backend) -> Result<Option<Self>> {
        let git = &workspace.repository;
        if let Some(status) = Self::read(&workspace.project)? {
            return Ok(Some(status));
        }
        let Some(reference) = backend.reference() else {
            return Ok(None);
        };
        if git.resolve(reference).await?.is_none() {
            return Ok(None);
        }
        let copies = git.all_files(reference).await?;
        Ok(copies
            .iter()
            .filter_map(|copy| serde_json::from_slice::<Self>(copy).ok())
            .max_by_key(|status| status.last_poll))
    }

    /// The copy in git is one commit without a parent, so that its history never grows.
    pub(super) async fn save(&self, workspace: &Workspace, backend: Backend) -> Result<()> {
        let git = &workspace.repository;
        let text = serde_json::to_string_pretty(self)? + "\n";
        files::write(&path(&workspace.project), &text)?;
        let Some(reference) = backend.reference() else {
            return Ok(());
        };
        let name = match backend {
            Backend::GitNotes => git.revision("HEAD").await?.commit,
            _ => FILE.into(),
        };
        let commit = git
            .message_commit("Record Ralph's status", Some((&name, &text)))
            .await?;
        git.set_refs(&[reference.into()], &commit).await
    }
}
