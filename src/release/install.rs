//! Replacing this program with the latest release. Until the last step, the old file is untouched.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::time::Duration;

use semver::Version;
use serde::Serialize;

use super::manager::Manager;
use super::source::{self, Source};
use super::{is_newer, running_version};
use crate::error::{Context, Error, Result};
use crate::sys::lock::Lock;
use crate::sys::{files, process, text};
use crate::ui;

const CHECKSUMS: &str = "checksums.txt";
const MAX_DOWNLOAD_BYTES: u64 = 256 << 20;
/// The prefix of the folders, beside the program, in which a new release is prepared.
const STAGE_PREFIX: &str = ".squad-oc-upgrade-";

#[derive(Serialize)]
pub struct Upgrade {
    pub local: String,
    /// The tag.
    pub latest: String,
    pub path: PathBuf,
    /// `None` unless the release is newer.
    pub asset: Option<String>,
    pub replaced: bool,
}

/// This program's file, with links resolved.
pub fn location() -> Result<PathBuf> {
    Ok(dunce::canonicalize(process::own_program()?)?)
}

pub async fn upgrade(dry_run: bool) -> Result<Upgrade> {
    let path = location()?;
    if let Some(manager) = Manager::owning(&path) {
        let owned = format!("{} was installed by {}", path.display(), manager.name);
        return Err(Error::new(owned).hint(manager.how_to_upgrade));
    }
    let source = Source::of_this_build()?.ok_or_else(|| {
        Error::new(source::UNSET).hint("build a newer one from the source that this one came from")
    })?;
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || upgrade_from(&source, path, dry_run, &runtime)).await?
}

fn upgrade_from(
    source: &Source,
    path: PathBuf,
    dry_run: bool,
    runtime: &tokio::runtime::Handle,
) -> Result<Upgrade> {
    let latest = source.latest()?.ok_or_else(|| {
        Error::new(format!("{} has no release", source.address))
            .hint("try again once one is published, with a tag like v1.2.3")
    })?;
    let asset = is_newer(&latest).then(|| asset_name(&latest));
    if let Some(asset) = &asset {
        require_assets(source, &latest, [asset, CHECKSUMS])?;
    }
    let replaced = asset.is_some() && !dry_run;
    if replaced {
        let folder = path.parent().expect("a file is in a folder");
        let _turn = Lock::acquire_folder(folder)?;
        let stage = stage_in(folder)?;
        let new = stage.path().join(format!("squad-oc{EXE_SUFFIX}"));
        download(source, &latest, &new)
            .and_then(|()| runtime.block_on(make_ready(&new, &path, &latest)))
            .map_err(|error| {
                let error = error.context(format!("cannot upgrade to {latest}"));
                error.hint("the installed program is unchanged; try again, or report the release")
            })?;
        swap(&new, &path).context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(Upgrade {
        local: running_version().to_string(),
        latest: format!("v{latest}"),
        path,
        asset,
        replaced,
    })
}

/// The names are those of the Go tool's releases.
fn asset_name(version: &Version) -> String {
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let kind = if cfg!(windows) { "zip" } else { "tar.gz" };
    format!("squad-oc_{version}_{system}_{processor}.{kind}")
}

fn require_assets(source: &Source, version: &Version, names: [&str; 2]) -> Result<()> {
    let tag = format!("v{version}");
    let release = source.updater()?.build()?.get_release_version(&tag);
    let release = release.context(|| format!("cannot read release {tag}"))?;
    let is_missing = |name: &&str| release.assets().iter().all(|it| it.name() != *name);
    match names.into_iter().find(is_missing) {
        Some(name) => Err(Error::new(format!("release {tag} has no {name}"))
            .hint("if it is still being published, try again later; or else build from source")),
        None => Ok(()),
    }
}

/// On the program's own file system, where a rename is one step and programs may run.
fn stage_in(folder: &Path) -> Result<tempfile::TempDir> {
    for entry in fs_err::read_dir(folder)?.flatten() {
        if (entry.file_name().to_string_lossy()).starts_with(STAGE_PREFIX) {
            // Remove what a killed upgrade, or any upgrade on Windows, left. A program that still runs stays.
            let _ = files::remove(&entry.path());
        }
    }
    let hint = "run this as that folder's owner, or move squad-oc to a folder of your own";
    tempfile::TempDir::with_prefix_in(STAGE_PREFIX, folder)
        .context(|| format!("cannot write in {}", folder.display()))
        .map_err(|error| error.hint(hint))
}

fn download(source: &Source, version: &Version, destination: &Path) -> Result<()> {
    let name = asset_name(version);
    ui::busy(&format!("Downloading {name}"));
    source
        .updater()?
        .release_tag(format!("v{version}"))
        // By default the library takes any asset whose name contains the right one.
        .asset_matcher(move |assets| assets.iter().find(|it| it.name() == name).cloned())
        .checksum_from_asset(CHECKSUMS)
        .max_download_size(MAX_DOWNLOAD_BYTES)
        .bin_install_path(destination)
        .build()?
        .update()?;
    Ok(())
}

/// Gives `new` the permissions of `old`, and sees that it runs here and is the version it should be.
async fn make_ready(new: &Path, old: &Path, version: &Version) -> Result<()> {
    fs_err::File::options().write(true).open(new)?.sync_all()?;
    fs_err::set_permissions(new, fs_err::metadata(old)?.permissions())?;
    let mut command = process::command(new);
    command.arg("--version");
    let output = process::capture(command, b"", Duration::from_secs(60)).await?;
    let said = String::from_utf8_lossy(&output.stdout);
    if output.status.success() && said.trim() == version.to_string() {
        return Ok(());
    }
    Err(Error::new(format!(
        "the downloaded program gives its version as `{}` ({})",
        text::abridge(said.trim(), 80),
        output.status
    )))
}

/// Windows lets a running program be moved, but neither replaced nor deleted.
fn swap(new: &Path, program: &Path) -> std::io::Result<()> {
    if cfg!(unix) {
        return fs_err::rename(new, program);
    }
    let aside = new.with_extension("old");
    fs_err::rename(program, &aside)?;
    fs_err::rename(new, program).or_else(|error| fs_err::rename(&aside, program).and(Err(error)))
}
