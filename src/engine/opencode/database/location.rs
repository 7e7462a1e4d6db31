//! Which files hold the user's conversations.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{connect, unreadable, v1};
use crate::error::{Context, Error, Result};

const VARIABLE: &str = "OPENCODE_DB";
const USUAL: &str = "opencode.db";
/// Where version 1 keeps its conversations when the usual file is version 2's alone.
const FOR_VERSION_1: &str = "opencode-v1.db";

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn data_folder() -> Result<PathBuf> {
    let data = match variable("XDG_DATA_HOME") {
        Some(folder) => PathBuf::from(folder),
        // OpenCode uses this on every system.
        None => etcetera::home_dir()?.join(".local/share"),
    };
    Ok(data.join("opencode"))
}

/// The user's database, then the one that version 1 was given, of those that exist.
pub fn locate(configured: Option<PathBuf>) -> Vec<Result<PathBuf>> {
    let main = main_file(configured).transpose();
    let real = |path: &PathBuf| path.canonicalize().ok();
    let known = main.as_ref().and_then(|main| real(main.as_ref().ok()?));
    let second = data_folder().ok().map(|data| data.join(FOR_VERSION_1));
    let second = second.filter(|path| path.exists() && real(path) != known);
    main.into_iter().chain(second.map(Ok)).collect()
}

/// The file that `OPENCODE_DB` names, else `configured`, else the usual one if it exists.
fn main_file(configured: Option<PathBuf>) -> Result<Option<PathBuf>> {
    let data = data_folder()?;
    let (path, source) = match (variable(VARIABLE), configured) {
        (Some(name), _) => (data.join(name), VARIABLE),
        (None, Some(path)) => (path, "`opencode_db` in .squad/config.json"),
        (None, None) => {
            let usual = data.join(USUAL);
            let exists = usual.try_exists().context(|| unreadable(&usual))?;
            return Ok(exists.then_some(usual));
        }
    };
    let problem = if path.ends_with(":memory:") {
        format!("{source} is `:memory:`, which only OpenCode itself can read")
    } else if !path.is_file() {
        format!("{source} names {}, which is no file", path.display())
    } else {
        return Ok(Some(path));
    };
    let hint = "correct or remove it; `opencode debug paths db` prints the usual file \
                (`opencode db path` in OpenCode 1)";
    Err(Error::new(problem).hint(hint))
}

/// The `OPENCODE_DB` to start version 1 with, if it would refuse the usual file: it does so when
/// the file has tables and none of its own, as one that version 2 created.
pub fn version_1_override() -> Result<Option<&'static str>> {
    let usual = data_folder()?.join(USUAL);
    if variable(VARIABLE).is_some() || !usual.is_file() {
        return Ok(None);
    }
    let tables = connect(&usual).and_then(|connection| super::tables(&connection));
    let tables = tables.context(|| unreadable(&usual))?;
    let is_refused = !tables.is_empty() && tables.iter().all(|name| name != v1::SESSIONS);
    Ok(is_refused.then_some(FOR_VERSION_1))
}
