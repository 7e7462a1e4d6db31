//! Finding the programs that builds use, so that they can be read when nothing else of the user's can.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::environment;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap \
    /run/current-system /var/lib/ca-certificates /home/linuxbrew/.linuxbrew \
    /System /Library /Applications /private/var/db/timezone /private/var/select";

/// The folders of version managers, relative to the home folder. None of them keeps a credential there.
const IN_HOME: &str = ".rustup .pyenv .nvm .volta .fnm .asdf .tool-versions .rbenv .rvm .sdkman .ghcup .opam \
    .local/lib .local/share/mise .local/share/fnm .local/share/uv/python .config/mise";

pub fn system() -> impl Iterator<Item = PathBuf> {
    // Often a link into /run, the rest of which holds sockets such as Docker's.
    let resolver = dunce::canonicalize("/etc/resolv.conf").ok();
    SYSTEM.split_whitespace().map(PathBuf::from).chain(resolver)
}

/// Relative to `home`, where their programs expect to find them.
pub fn in_home(home: &Path) -> impl Iterator<Item = &'static Path> {
    let places = IN_HOME.split_whitespace().map(Path::new);
    places.filter(|place| home.join(place).exists())
}

/// What is on PATH, what its links lead to, and what the usual variables name.
pub fn found(home: &Path) -> BTreeSet<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: BTreeSet<_> = std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect();
    let entries = folders
        .iter()
        .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let programs = links
        .filter_map(|link| dunce::canonicalize(link.path()).ok())
        .filter(|target| target.is_file());
    let around_programs = programs.map(|program| match program.parent() {
        Some(folder) if folder.ends_with("bin") => installation(folder, home),
        _ => program,
    });
    let around_folders = folders.iter().map(|folder| installation(folder, home));
    let named = environment::locations().chain(in_home(home).map(|place| home.join(place)));
    around_folders.chain(around_programs).chain(named).collect()
}

/// The version manager that `programs` is in; else the folder above, if that has `lib` beside `bin`.
fn installation(programs: &Path, home: &Path) -> PathBuf {
    let is_manager = |folder: &&Path| IN_HOME.split(' ').any(|place| folder.ends_with(place));
    if let Some(manager) = programs.ancestors().find(is_manager) {
        return manager.into();
    }
    let is_installation = |prefix: &&Path| {
        let has = |name| prefix.join(name).exists();
        let is_shared = home.starts_with(prefix) || prefix.ends_with(".local");
        (has("lib") || has("libexec")) && !has(".git") && !is_shared
    };
    let above = programs.parent().filter(is_installation);
    above.unwrap_or(programs).into()
}
