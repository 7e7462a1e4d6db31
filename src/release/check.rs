//! Whether a newer release exists. The answer is kept for six hours.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use jiff::{SignedDuration, Timestamp};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::manager::Manager;
use super::source::{self, Source};
use super::{is_newer, running_version};
use crate::error::Result;
use crate::sys::files;
use crate::ui;

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(6);
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Check {
    local: String,
    /// The tag; empty if it is not known.
    latest: String,
    status: String,
    pub message: String,
}

/// The Go tool keeps a file of the same name, about its own releases. That one has no `repository`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cache {
    version: u32,
    repository: String,
    checked_at: Timestamp,
    result: Check,
}

/// Blocks. With `refresh` it asks even if it has a recent answer.
pub fn check(refresh: bool) -> Result<Check> {
    let Some(source) = Source::of_this_build()? else {
        return Ok(Check::unknown(source::UNSET));
    };
    let file = cache_file()?;
    if !refresh && let Some(latest) = remembered(&file, &source) {
        return Check::against(&latest);
    }
    let Some(latest) = source.latest()? else {
        let reason = format!("{} has no release", source.address);
        return Ok(Check::unknown(&reason));
    };
    let cache = Cache {
        version: FORMAT,
        repository: source.address,
        checked_at: Timestamp::now(),
        result: Check::against(&latest)?,
    };
    if let Err(error) = files::write(&file, serde_json::to_string_pretty(&cache)? + "\n") {
        ui::warn(error);
    }
    Ok(cache.result)
}

fn cache_file() -> Result<PathBuf> {
    let folders = etcetera::base_strategy::choose_native_strategy()?;
    Ok(folders.cache_dir().join("squad-oc/update-check.json"))
}

/// Only the tag is taken from the cache: this program may have been upgraded since.
fn remembered(file: &Path, source: &Source) -> Option<Version> {
    let cache: Cache = serde_json::from_slice(&files::read_bytes(file).ok()??).ok()?;
    let age = Timestamp::now().duration_since(cache.checked_at);
    let holds = cache.version == FORMAT
        && cache.repository == source.address
        && (SignedDuration::ZERO..KEPT_FOR).contains(&age);
    let latest = cache.result.latest.strip_prefix('v')?.parse().ok();
    latest.filter(|_| holds)
}

impl Check {
    fn unknown(reason: &str) -> Self {
        let local = running_version().to_string();
        Self {
            message: format!("squad-oc {local} cannot be compared: {reason}"),
            local,
            latest: String::new(),
            status: "unknown".into(),
        }
    }

    fn against(latest: &Version) -> Result<Self> {
        let local = running_version().to_string();
        let (status, message) = if is_newer(latest) {
            let manager = Manager::owning(&super::install::location()?);
            let how = manager.map_or("run `squad-oc upgrade --self`", |it| it.how_to_upgrade);
            let message = format!("squad-oc {latest} is available, and this is {local}; {how}");
            ("update available", message)
        } else {
            ("up to date", format!("squad-oc {local} is up to date"))
        };
        Ok(Self {
            local,
            latest: format!("v{latest}"),
            status: status.into(),
            message,
        })
    }
}
