//! `traces/spans.jsonl`: appended to under a lock, and read from its end.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::Span;
use crate::error::Result;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::team::Project;

pub fn path(project: &Project) -> Result<PathBuf> {
    Ok(project.team_dir()?.join("traces/spans.jsonl"))
}

pub fn append(project: &Project, spans: &[Span]) -> Result<()> {
    let path = path(project)?;
    let folder = path.parent().expect("the path has several parts");
    files::create_private_dir(folder)?;
    let _lock = Lock::acquire_folder(folder)?;
    // The file holds prompts, and a team's own .gitignore may not know of it.
    if !folder.join(".gitignore").exists() {
        files::write(&folder.join(".gitignore"), "*\n")?;
    }
    if !path.exists() {
        files::write_private(&path, "")?;
    }
    let mut file = fs_err::OpenOptions::new()
        .read(true)
        .append(true)
        .open(path)?;
    let mut lines = Vec::new();
    if ends_in_a_torn_line(&mut file)? {
        lines.push(b'\n');
    }
    for span in spans {
        serde_json::to_writer(&mut lines, span)?;
        lines.push(b'\n');
    }
    Ok(file.write_all(&lines)?)
}

fn ends_in_a_torn_line(file: &mut fs_err::File) -> Result<bool> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    Ok(last != [b'\n'])
}
