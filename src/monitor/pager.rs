//! Text that is longer than the screen: a diff, or all about a task.

use ratatui::crossterm::event::KeyCode;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::git::{PatchLine, patch_lines};
use crate::ui;

const SIDE_STEP: u16 = 20;

pub struct Pager {
    pub title: String,
    pub lines: Vec<Line<'static>>,
    pub top: usize,
    pub left: u16,
}

impl Pager {
    pub fn new(title: String, lines: Vec<Line<'static>>) -> Self {
        Self {
            title,
            lines,
            top: 0,
            left: 0,
        }
    }

    pub fn scroll(&mut self, key: KeyCode, page: usize) {
        match key {
            KeyCode::Left | KeyCode::Char('h') => self.left = self.left.saturating_sub(SIDE_STEP),
            KeyCode::Right | KeyCode::Char('l') => self.left = self.left.saturating_add(SIDE_STEP),
            _ => self.top = moved(self.top, key, page, self.lines.len().saturating_sub(page)),
        }
    }
}

/// Where `key` leads from `place`, between 0 and `last`.
pub fn moved(place: usize, key: KeyCode, page: usize, last: usize) -> usize {
    let place = match key {
        KeyCode::Up | KeyCode::Char('k') => place.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => place + 1,
        KeyCode::PageUp | KeyCode::Char('b') => place.saturating_sub(page),
        KeyCode::PageDown | KeyCode::Char(' ') => place + page,
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => last,
        _ => place,
    };
    place.min(last)
}

/// A patch in colour, with each file's header cut down to what a reader needs.
pub fn colour(patch: &str) -> Vec<Line<'static>> {
    let (mut lines, plain) = (Vec::new(), Style::new());
    let needless = ["index ", "--- ", "+++ "];
    for (line, kind) in patch.lines().zip(patch_lines(patch)) {
        let (line, style) = match kind {
            PatchLine::File(path) => {
                lines.extend((!lines.is_empty()).then(Line::default));
                (path, plain.bold().underlined())
            }
            PatchLine::Header(_) if needless.iter().any(|it| line.starts_with(it)) => continue,
            PatchLine::Header(_) | PatchLine::RenamedTo(_) => (line, plain.dim()),
            PatchLine::Hunk(_) => (line, plain.cyan()),
            PatchLine::Added(_) => (line, plain.green()),
            PatchLine::Removed(_) => (line, plain.red()),
            PatchLine::Same(_) | PatchLine::Remark(_) => (line, plain),
        };
        let line = ui::printable(line).replace('\t', "    ");
        lines.push(Line::styled(line, style));
    }
    lines
}
