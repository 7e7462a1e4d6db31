use std::path::Path;

use crate::error::{Error, Result};
use crate::sys::{files, text};
use crate::team::Project;
use crate::trace::{History, Selection, SpanFile, otlp};
use crate::ui;

pub fn run(
    project: &Project,
    history: &mut History,
    selection: &Selection,
    target: &Path,
) -> Result<()> {
    let ids = history.select(selection)?;
    let counted = text::count(ids.len(), "trace");
    let traces = history.traces(ids);
    if target == Path::new("-") {
        return otlp::write_document(traces, ui::bytes).map(drop);
    }
    if SpanFile::of(project)?.is_at(target) {
        return Err(
            Error::usage("the export would replace the spans themselves").hint("name another file"),
        );
    }
    if !otlp::may_replace(target)? {
        let error = Error::new(format!("{} exists, and is not an export", target.display()));
        return Err(error.hint("choose another name, or remove it first; `-` is stdout"));
    }
    let spans = files::write_with(target, |file| {
        otlp::write_document(traces, |piece| Ok(file.write_all(piece)?))
    })?;
    let spans = text::count(spans, "span");
    let target = target.display();
    ui::note(format_args!("Exported {counted} ({spans}) to {target}"));
    Ok(())
}
