//! Where OpenCode's files are, in a project and in the user's home.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Result;
use crate::sys::{ids, paths};

pub const FOLDER: &str = ".opencode";
/// Gives the user's own windows our MCP server and the delegation hook.
pub const PLUGIN_FILE: &str = ".opencode/plugins/squad-oc.ts";
const CONFIGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const KINDS: [&str; 5] = ["agent", "command", "plugin", "skill", "tool"];

/// The project's folder and those above it in its repository, outermost first.
pub fn levels(project: &Path) -> Vec<&Path> {
    let top = project.ancestors().position(|at| at.join(".git").exists());
    let mut levels: Vec<_> = project.ancestors().take(top.unwrap_or(0) + 1).collect();
    levels.reverse();
    levels
}

/// The configuration files that there are, weakest first.
pub fn configs(project: &Path) -> Vec<PathBuf> {
    let levels = levels(project);
    let outer = levels.iter().map(|level| level.to_path_buf());
    let folders = outer.chain(levels.iter().map(|level| level.join(FOLDER)));
    let paths = folders.flat_map(|folder| CONFIGS.map(|name| folder.join(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// Where the user's own configuration is: the usual folder, then one that the environment adds.
pub fn user_folders() -> Vec<PathBuf> {
    let places = etcetera::base_strategy::Xdg::new().ok();
    let usual = places.map(|places| etcetera::BaseStrategy::config_dir(&places).join("opencode"));
    let added = std::env::var_os("OPENCODE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    usual.into_iter().chain(added.map(PathBuf::from)).collect()
}

/// The user's configuration files that there are, weakest first.
pub fn user_configs() -> Vec<PathBuf> {
    let paths = user_folders()
        .into_iter()
        .flat_map(|folder| CONFIGS.map(|name| folder.join(name)));
    let paths = paths.chain(std::env::var_os("OPENCODE_CONFIG").map(PathBuf::from));
    paths.filter(|path| path.is_file()).collect()
}

/// The project's `.opencode` folders, weakest first. They need not exist.
pub fn folders(project: &Path) -> Vec<PathBuf> {
    levels(project)
        .iter()
        .map(|level| level.join(FOLDER))
        .collect()
}

/// The folders for one kind of file, which OpenCode accepts in the singular and the plural.
pub fn folders_of(folder: &Path, kind: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let spellings = [folder.join(kind), folder.join(format!("{kind}s"))];
    spellings.into_iter().filter(|folder| folder.is_dir())
}

/// The agents in a `.opencode` folder, each with its name.
pub fn agents(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut agents = Vec::new();
    for folder in folders_of(folder, "agent") {
        for file in files_below(&folder) {
            if let Some(name) = paths::show(file.path(), &folder).strip_suffix(".md") {
                agents.push((name.into(), file.into_path()));
            }
        }
    }
    Ok(agents)
}

/// Follows links and passes over broken ones, as OpenCode does.
pub fn files_below(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    let walk = walkdir::WalkDir::new(folder).follow_links(true);
    let entries = walk.sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != "node_modules");
    entries
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

/// The length and time of each file that OpenCode reads once, and then keeps in memory.
fn states(project: &Path) -> Vec<(PathBuf, u64, Option<SystemTime>)> {
    let mut paths = configs(project);
    for folder in folders(project) {
        for folder in KINDS.iter().flat_map(|kind| folders_of(&folder, kind)) {
            paths.extend(files_below(&folder).map(walkdir::DirEntry::into_path));
        }
    }
    let state = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((path, metadata.len(), metadata.modified().ok()))
    };
    paths.into_iter().filter_map(state).collect()
}

/// Changes when any of those files does.
pub fn fingerprint(project: &Path) -> String {
    ids::digest(format!("{:?}", states(project)), 32)
}

pub fn last_change(project: &Path) -> Option<SystemTime> {
    let states = states(project).into_iter();
    states.filter_map(|(.., modified)| modified).max()
}
