//! The log: `tracing` events go to a private file, and to stderr if `SQUAD_OC_LOG` asks for them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{FilterExt, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};
use crate::sys::{files, paths, secrets, text};

const VARIABLE: &str = "SQUAD_OC_LOG";
const OUR_TARGET: &str = env!("CARGO_CRATE_NAME");
/// Events from `ui` repeat what stderr has already shown: warnings, errors and panics.
const ALREADY_SHOWN: &str = concat!(env!("CARGO_CRATE_NAME"), "::ui");
/// A file that reaches this size replaces the one older file that is kept.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_EVENT_BYTES: usize = 8 << 10;

/// The file that all of this user's commands share. It may not exist yet.
pub fn path() -> Result<PathBuf> {
    Ok(paths::user_dir()?.join("logs").join("squad-oc.log"))
}

/// Starts logging, and with `to_file` also to [`path`]. Call it once.
pub fn start(to_file: bool) -> Result<()> {
    let requested = std::env::var_os(VARIABLE).unwrap_or_default();
    let requested = parse_filter(&requested.to_string_lossy())?;
    let file = to_file.then(create_file).and_then(|created| {
        let warn = |error: &Error| super::warn(format_args!("there will be no log file: {error}"));
        created.inspect_err(warn).ok()
    });
    let also_requested = requested.clone();
    let file = file.map(|path| {
        // With nowhere to report a failure, the event is dropped and the work goes on.
        let write = move |event: &str| drop(append(&path, event));
        let ours = Targets::new().with_target(OUR_TARGET, LevelFilter::INFO);
        fmt::layer()
            .with_writer(move || Scrubbed(write.clone()))
            .with_filter(ours.or(also_requested))
    });
    let stderr = fmt::layer()
        .with_writer(|| Scrubbed(|event: &str| super::note(event)))
        .with_filter(requested.with_target(ALREADY_SHOWN, LevelFilter::OFF));
    let subscriber = tracing_subscriber::registry().with(file).with(stderr);
    tracing::subscriber::set_global_default(subscriber)?;
    log_panics();
    Ok(())
}

fn log_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        tracing::error!("{panic}");
    }));
}

/// A list of `LEVEL` and `TARGET=LEVEL`. A bare level is for this program only, as libraries log
/// headers and bodies. `Targets` has a parser, but it takes a misspelt level for a target.
fn parse_filter(list: &str) -> Result<Targets> {
    let parse = |item: &str| {
        let (target, level) = item.split_once('=').unwrap_or((OUR_TARGET, item));
        match level.trim().parse::<LevelFilter>() {
            Ok(filter) if !target.is_empty() && !level.is_empty() => {
                Ok((target.trim().to_owned(), filter))
            }
            _ => Err(
                Error::usage(format!("cannot use `{item}` in {VARIABLE}")).hint(
                    "give error, warn, info, debug or trace, or a list such as warn,squad_oc::runner=debug",
                ),
            ),
        }
    };
    let items = list.split(',').map(str::trim);
    items.filter(|item| !item.is_empty()).map(parse).collect()
}

/// Passes each event on without secrets or control characters. `fmt` writes an event in one piece.
struct Scrubbed<F>(F);

impl<F: Fn(&str)> Write for Scrubbed<F> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let clean = secrets::scrub(&super::printable(&String::from_utf8_lossy(event)));
        // Indented, the later lines of a message cannot pass for events.
        let indented = clean.trim_end().replace('\n', "\n    ");
        (self.0)(&text::abridge(&indented, MAX_EVENT_BYTES));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn create_file() -> Result<PathBuf> {
    let path = path()?;
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    open(&path)?;
    Ok(path)
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).read(true).open(path)?;
    Ok(file.into_file())
}

/// Opens the file for each event, since another process may have renamed it.
fn append(path: &Path, event: &str) -> io::Result<()> {
    let mut file = open(path)?;
    file.write_all(format!("[{}] {event}\n", std::process::id()).as_bytes())?;
    // Without the lock and the second look, two processes could both rename.
    let is_full = |metadata: fs::Metadata| metadata.len() >= MAX_FILE_BYTES;
    if is_full(file.metadata()?) && file.try_lock().is_ok() && is_full(fs::metadata(path)?) {
        fs::rename(path, path.with_extension("old.log"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn a_library_is_logged_only_if_it_is_named() {
        for (list, target, expected) in [
            ("", "squad_oc::git", false),
            ("info", "squad_oc::git", false),
            ("DEBUG", "squad_oc::git", true),
            ("trace", "hyper::proto", false),
            ("warn, squad_oc::git=debug,", "squad_oc::git", true),
            ("warn, squad_oc::git=debug,", "squad_oc::ralph", false),
            ("hyper=debug", "hyper::proto", true),
        ] {
            let filter = parse_filter(list).unwrap();
            let is_logged = filter.would_enable(target, &Level::DEBUG);
            assert_eq!(is_logged, expected, "{target} with {list:?}");
        }
    }

    #[test]
    fn a_panic_is_logged_without_its_secret() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let file = path.clone();
        let write = move |event: &str| append(&file, event).unwrap();
        let subscriber = fmt().with_writer(move || Scrubbed(write.clone())).finish();
        log_panics();
        tracing::subscriber::with_default(subscriber, || {
            std::panic::catch_unwind(|| panic!("lost ghp_{}", "A1b2".repeat(9))).unwrap_err()
        });
        let log = fs::read_to_string(path).unwrap();
        assert!(
            log.contains("panicked at src") && log.ends_with("    lost [redacted]\n"),
            "{log}"
        );
    }
}
