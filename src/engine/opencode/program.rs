//! The installed OpenCode, and which of its two generations it is.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use semver::Version;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::engine::environment;
use crate::error::{Error, Result};
use crate::sys::{files, paths, process, text};

/// The release of version 2 that the tests run against, and that a new user is told to install.
pub const TESTED_VERSION: &str = "2.2.5";
const TESTED_VERSION_1: &str = "1.19.5";
/// Earlier releases lose their events, or cannot load our plugin.
const OLDEST: Version = Version::new(1, 18, 0);

/// OpenCode's major version. The two share a name and little else: not routes, plugins or tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Major {
    V1,
    V2,
}

impl Major {
    /// Refuses a version that squad-oc cannot drive.
    pub fn of(version: &Version) -> Result<Self> {
        match version.major {
            1 if version.minor >= OLDEST.minor => Ok(Self::V1),
            2 => Ok(Self::V2),
            _ => {
                let way_out = match version.major {
                    ..2 => format!("install the current one with `{}`", install_command()),
                    _ => format!(
                        "see whether `squad-oc upgrade --self` brings support, or run `{}`",
                        install_command()
                    ),
                };
                Err(Error::new(format!(
                    "this is OpenCode {version}, and squad-oc works with version 2, or version 1 from 1.18 on"
                ))
                .hint(way_out))
            }
        }
    }

    pub fn tested_version(self) -> &'static str {
        match self {
            Self::V1 => TESTED_VERSION_1,
            Self::V2 => TESTED_VERSION,
        }
    }
}

pub fn install_command() -> String {
    format!("npm install -g @opencode/cli@{TESTED_VERSION}")
}

/// The version in what `--version` prints, or a server reports: `1.19.5`, or `opencode v2.2.5`.
pub fn parse_version(said: &str) -> Result<Version> {
    let mut words = said.split_whitespace();
    words
        .find_map(|word| word.trim_start_matches('v').parse().ok())
        .ok_or_else(|| {
            let said = text::brief(said, 100);
            Error::new(format!("OpenCode gives its version as `{said}`"))
                .hint(format!("install it again with `{}`", install_command()))
        })
}

#[derive(Debug, Clone)]
pub struct Program {
    pub path: PathBuf,
    pub version: Version,
    pub major: Major,
}

/// The last answer to `--version`, which takes longer than a whole prompt on a running server.
#[derive(Serialize, Deserialize)]
struct Remembered {
    file: FileStamp,
    version: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct FileStamp {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

impl FileStamp {
    fn of(program: &Path) -> Result<Self> {
        let metadata = fs_err::metadata(program)?;
        Ok(Self {
            path: dunce::canonicalize(program)?,
            bytes: metadata.len(),
            modified: metadata.modified()?,
        })
    }
}

fn memory_file() -> Result<PathBuf> {
    Ok(paths::user_dir()?.join("server/program.json"))
}

impl Program {
    /// Asks the program at `path` for its version.
    pub async fn examine(path: PathBuf) -> Result<Self> {
        let mut command = Command::new(&path);
        command.arg("--version");
        let output = process::capture(command, b"", Duration::from_secs(60)).await?;
        if !output.status.success() {
            let said = text::brief(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(Error::new(said)
                .context(format!("{} does not start", path.display()))
                .hint(format!("install it again with `{}`", install_command())));
        }
        let version = parse_version(&String::from_utf8_lossy(&output.stdout))?;
        let remembered = Remembered {
            file: FileStamp::of(&path)?,
            version: version.to_string(),
        };
        // This is only a cache, so a failure is ignored.
        let _ = files::write_private(&memory_file()?, serde_json::to_vec(&remembered)?);
        Self::new(path, version)
    }

    /// Like [`Self::examine`], but trusts the last answer while the file is unchanged. A version
    /// manager's shim never changes, so examine the program again before starting it.
    pub async fn recall(path: PathBuf) -> Result<Self> {
        let bytes = files::read_bytes(&memory_file()?)?.unwrap_or_default();
        let known = serde_json::from_slice::<Remembered>(&bytes).ok();
        let stamp = FileStamp::of(&path)?;
        let known = known.filter(|known| known.file == stamp);
        match known.and_then(|known| Self::new(path.clone(), known.version.parse().ok()?).ok()) {
            Some(program) => Ok(program),
            None => Self::examine(path).await,
        }
    }

    fn new(path: PathBuf, version: Version) -> Result<Self> {
        let major = Major::of(&version)
            .map_err(|error| error.context(format!("cannot use {}", path.display())))?;
        Ok(Self {
            path,
            version,
            major,
        })
    }

    /// Every start of OpenCode goes through this.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // OpenCode waits for npm before it loads a plugin, and npm's retries take over a minute.
        command.env("npm_config_fetch_retries", "0");
        command.env("npm_config_fetch_timeout", "20000");
        environment::keep_logins(&mut command);
        command
    }

    /// Like [`Self::command`], for a start that needs the user's database. Version 1 cannot open one
    /// that version 2 created, and is then given its own.
    pub fn command_with_database(&self) -> Result<Command> {
        let mut command = self.command();
        if self.major == Major::V1 {
            command.envs(super::database::version_1_override()?.map(|name| ("OPENCODE_DB", name)));
        }
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_versions_that_can_be_driven_are_accepted() {
        let cases = [
            ("1.19.5\n", Some(Major::V1)),
            ("1.18.0", Some(Major::V1)),
            ("opencode v2.2.5\n", Some(Major::V2)),
            ("opencode v2.3.0-beta.1", Some(Major::V2)),
            ("1.17.20", None),
            ("0.0.0-dev-202701020000", None),
            ("opencode v3.0.0", None),
            ("local", None),
        ];
        for (said, major) in cases {
            let found = parse_version(said).and_then(|version| Major::of(&version));
            assert_eq!(found.ok(), major, "{said}");
        }
    }
}
