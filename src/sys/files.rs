//! Bounded reads and all-or-nothing writes.

use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use crate::error::{Context, Error, Result};

/// Far above the largest team file seen in public, which is under 1 MB.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// The file's bytes, or `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs_err::File::open(path) {
        Ok(file) => read_bounded(file, &path.display().to_string()).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Reads to the end, refusing more than [`MAX_FILE_BYTES`].
pub fn read_bounded(source: impl Read, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Error::new(format!("{name} is larger than {limit} MiB"))
            .hint("split it, or move the old part elsewhere"));
    }
    Ok(bytes)
}

/// The file's text without its byte order mark, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_bytes(path)?.map(|bytes| decode(&bytes)))
}

/// The text of the file's first `limit` bytes; empty if there is no such file.
pub fn read_head(path: &Path, limit: u64) -> Result<String> {
    let mut head = Vec::new();
    match fs_err::File::open(path) {
        Ok(file) => _ = file.take(limit).read_to_end(&mut head)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    Ok(decode(&head))
}

/// Like [`read_text`], for text that goes to a model: a link may not lead out of `folder`.
pub fn read_text_inside(folder: &Path, path: &Path) -> Result<Option<String>> {
    match dunce::canonicalize(path) {
        Ok(real) if !real.starts_with(dunce::canonicalize(folder)?) => {
            let (path, folder) = (path.display(), folder.display());
            Err(
                Error::new(format!("a symbolic link leads {path} out of {folder}"))
                    .hint("replace the link with a copy"),
            )
        }
        _ => read_text(path),
    }
}

/// A text whose lines all end in a lone CR gets LF, which is what every reader looks for.
pub fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    with_line_feeds(&text).unwrap_or_else(|| text.into_owned())
}

/// `None` unless every line of `text` ends in a lone CR.
pub(super) fn with_line_feeds(text: &str) -> Option<String> {
    (!text.contains('\n') && text.contains('\r')).then(|| text.replace('\r', "\n"))
}

/// Replaces the file in one step, keeping its permissions. Missing folders are made.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(content.as_ref())?))
}

/// Like [`write`], for content that `fill` makes piece by piece.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    replace(path, false, fill)
}

/// Like [`write`], for a file that only its owner may read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, true, |file| Ok(file.write_all(content.as_ref())?))
}

fn replace<T>(
    path: &Path,
    private: bool,
    fill: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let attempt = || -> Result<T> {
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        if !folder.is_dir() {
            fs_err::create_dir_all(folder)?;
        }
        let mut options = std::fs::File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if private {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut builder = tempfile::Builder::new();
        let mut file = (builder.suffix(".tmp")).make_in(folder, |name| options.open(name))?;
        let filled = fill(&mut file)?;
        // Only a file that replaces another has anything to lose in a power cut.
        if let Ok(old) = path.metadata() {
            if !private {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file().sync_data()?;
        }
        // On Windows, `persist` fails for a long path, and while the old file is being read.
        std::fs::rename(file.path(), path)?;
        file.disable_cleanup(true);
        Ok(filled)
    };
    attempt().context(|| format!("cannot write {}", path.display()))
}

/// Makes a folder, and any missing parents, that only their owner may enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let created = builder.recursive(true).create(path);
    created.context(|| format!("cannot create {}", path.display()))
}

/// Removes a file or a whole folder. A link is removed, not followed; absence is no error.
pub fn remove(path: &Path) -> Result<()> {
    match fs_err::symlink_metadata(path) {
        Ok(found) if found.is_dir() => Ok(fs_err::remove_dir_all(path)?),
        Ok(_) => Ok(fs_err::remove_file(path)?),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Everything below `folder` but folders, sorted, by its relative path with `/` between the parts.
/// Links are listed and not followed. What `wanted` refuses is left out, with all below it.
pub fn walk(
    folder: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(String, std::fs::Metadata)>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let relative = |entry: &walkdir::DirEntry| super::paths::show(entry.path(), folder);
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let mut found = Vec::new();
    for entry in entries.filter_entry(|entry| wanted(&relative(entry))) {
        match entry.and_then(|entry| Ok((relative(&entry), entry.metadata()?))) {
            Ok((_, metadata)) if metadata.is_dir() => {}
            Ok(file) => found.push(file),
            // Another process removed it after the folder was read.
            Err(error)
                if error.io_error().map(std::io::Error::kind) == Some(ErrorKind::NotFound) => {}
            Err(error) => return Err(error.into()),
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// Clears `relative` below `folder` for a new file, and returns its path. Whatever stands where a
/// folder should is removed, so no link that someone has left there is followed.
pub fn make_way(folder: &Path, relative: &Path) -> Result<std::path::PathBuf> {
    let mut path = folder.to_owned();
    for part in relative.parent().into_iter().flatten() {
        path.push(part);
        if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove(&path)?;
            fs_err::create_dir(&path)?;
        }
    }
    let path = folder.join(relative);
    remove(&path).map(|()| path)
}
