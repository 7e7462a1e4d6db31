//! Text that is longer than the screen: a diff, or all about a task.

use ratatui::crossterm::event::KeyCode;
use ratatui::style::Style;
use ratatui::text::Line;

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
    let (mut lines, mut in_hunk) = (Vec::new(), false);
    for line in patch.lines() {
        let (mut line, mut style) = (line, Style::new());
        if let Some(paths) = line.strip_prefix("diff --git ") {
            lines.extend((!lines.is_empty()).then(Line::default));
            line = paths.rsplit_once(" b/").map_or(paths, |(_, path)| path);
            (in_hunk, style) = (false, style.bold().underlined());
        } else {
            match line.bytes().next() {
                Some(b'@') => (in_hunk, style) = (true, style.cyan()),
                Some(b'+' | b'-' | b'i') if !in_hunk => continue,
                Some(b'+') => style = style.green(),
                Some(b'-') => style = style.red(),
                _ if !in_hunk => style = style.dim(),
                _ => {}
            }
        }
        lines.push(Line::styled(
            ui::printable(line).replace('\t', "    "),
            style,
        ));
    }
    lines
}
