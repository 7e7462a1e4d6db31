//! Comparing and saving generated files that a person may have edited.

use crate::error::Result;
use crate::scaffold::draft::Draft;
use crate::sys::files;

/// Keeps a copy beside the file, under a name that OpenCode does not load.
pub fn back_up(draft: &mut Draft, name: &str) -> Result<()> {
    let (root, changes) = (&draft.project.root, &mut draft.changes);
    let Some(content) = changes.read(root, name)? else {
        return Ok(());
    };
    let (mut copy, mut number) = (format!("{name}.bak"), 1);
    while changes
        .read(root, &copy)?
        .is_some_and(|other| other != content)
    {
        number += 1;
        copy = format!("{name}.{number}.bak");
    }
    changes.write(root, &copy, content)?;
    draft.note(format!("your version of {name} is kept as {copy}"));
    Ok(())
}

/// The file's text with `\n` between its lines.
pub fn normalized(bytes: &[u8]) -> String {
    files::decode(bytes).replace("\r\n", "\n")
}
