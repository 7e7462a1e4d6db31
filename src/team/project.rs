//! Finding the project that a command is about, and the folder of its team.

use std::path::{Path, PathBuf};

use super::{Config, ROSTER};
use crate::error::{Error, Result};
use crate::sys::changes::Changes;
use crate::sys::{files, ids, paths};

const LOCAL: &str = ".squad";
/// Where early versions of the original Squad kept the team.
const OLDER: &str = ".ai-team";

#[derive(Debug, Clone)]
pub struct Project {
    /// The folder that holds `.squad/`. Absolute, with links resolved.
    pub root: PathBuf,
}

impl Project {
    /// The nearest project at or above `start`, looking no further than the repository's top.
    /// In a window's checkout it is the project that the checkout was made for.
    pub fn find(start: &Path) -> Result<Self> {
        if let Some(checkout) = paths::checkout_around(start)
            && let Some(root) = files::read_text(&Self::pointer_beside(checkout))?
        {
            return Ok(Self { root: root.into() });
        }
        for folder in start.ancestors() {
            let project = Self {
                root: folder.to_owned(),
            };
            if Config::path(&project).is_file() || project.own_team_dir().join(ROSTER).is_file() {
                return Ok(project);
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        let message = format!("there is no team in {}", start.display());
        Err(Error::new(message).hint("run `squad-oc init` in the project's folder"))
    }

    /// The file that names the project of a window's checkout.
    pub fn pointer_beside(checkout: &Path) -> PathBuf {
        checkout.with_extension("project")
    }

    /// The repository's own `.squad/`, which holds its policy wherever the team lives.
    pub fn local_dir(&self) -> PathBuf {
        self.root.join(LOCAL)
    }

    /// The folder that holds the roster, charters and memory.
    pub fn team_dir(&self) -> Result<PathBuf> {
        self.team_dir_by(&Config::load(self)?)
    }

    pub fn team_dir_by(&self, config: &Config) -> Result<PathBuf> {
        let Some(path) = config.team_location() else {
            return Ok(self.own_team_dir());
        };
        let is_linked = config.get("linkPath").is_some();
        // A committed `linkPath` is a path on the machine that made the link, so prefer our own clone.
        let url = config.get("linkUrl").filter(|_| is_linked);
        let own_clone = url.and_then(|url| dunce::canonicalize(Self::clone_folder(url).ok()?).ok());
        let folder = own_clone.unwrap_or_else(|| self.root.join(path));
        let inner = folder.join(LOCAL);
        if !folder.join(ROSTER).is_file() && inner.join(ROSTER).is_file() {
            Ok(inner)
        } else if folder.is_dir() {
            Ok(folder)
        } else {
            let kind = if is_linked { "linked" } else { "external" };
            let way_out = match url {
                Some(_) => "run `squad-oc link --sync` to clone it on this machine",
                None if is_linked => {
                    "link it again with `squad-oc link`, or run `squad-oc link --off`"
                }
                None => "restore that folder, or correct `externalPath` in .squad/config.json",
            };
            Err(Error::new(format!("the {kind} team folder {path} is missing")).hint(way_out))
        }
    }

    /// Where this machine keeps a team that is linked by `url`. Earlier releases used the same name.
    pub fn clone_folder(url: &str) -> Result<PathBuf> {
        let url = url.trim();
        let url = url.strip_suffix('/').unwrap_or(url);
        let url = url.strip_suffix(".git").unwrap_or(url);
        let name = ids::digest(url.to_lowercase(), 32);
        Ok(paths::user_dir()?.join("links").join(name))
    }

    fn own_team_dir(&self) -> PathBuf {
        let (local, older) = (self.local_dir(), self.root.join(OLDER));
        if !local.join(ROSTER).exists() && older.join(ROSTER).is_file() {
            older
        } else {
            local
        }
    }

    pub fn no_roster(&self, team_dir: &Path) -> Error {
        Error::new(format!("{} is missing", self.show(&team_dir.join(ROSTER))))
            .hint("restore it from git, or run `squad-oc init` to write a new one")
    }

    pub fn show(&self, path: &Path) -> String {
        paths::show(path, &self.root)
    }

    /// Starts a change to the project or its team, with both locked.
    pub fn begin_changes(&self) -> Result<Changes> {
        let mut changes = Changes::begin(&self.root)?;
        changes.lock(&self.team_dir()?)?;
        Ok(changes)
    }
}
