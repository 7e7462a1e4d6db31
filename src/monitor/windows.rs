//! The windows that have joined, and their mail.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::board::plain;
use super::details::Writer;
use crate::actions::windows::{Overview, WindowInfo};
use crate::ledger::{Letter, Presence};
use crate::ui;

/// All of them in one line.
pub fn strip(windows: &[WindowInfo]) -> Line<'static> {
    let each = windows.iter().map(|info| {
        let name = plain(&info.window.name);
        let mail = match info.unread {
            0 => String::new(),
            unread => format!(" ({unread} unread)"),
        };
        match info.window.status {
            Presence::Active => Span::from(format!(" ● {name}{mail} ")).cyan(),
            Presence::StandBy => Span::from(format!(" ○ {name} stand-by{mail} ")).yellow(),
        }
    });
    std::iter::once(" windows ".dim()).chain(each).collect()
}

impl Writer {
    pub fn overview(&mut self, overview: &Overview) {
        for info in &overview.windows {
            let heard = ui::local_time(info.window.heard, "%F %T");
            let line = format!("{info}; last heard {heard}");
            self.add("", &line, Style::new().bold());
        }
        self.lines.push(Line::default());
        self.mail(overview.mail.iter().rev());
    }

    pub fn mail<'l>(&mut self, letters: impl Iterator<Item = &'l Letter>) {
        for letter in letters {
            let sent = ui::local_time(letter.sent, "%T ");
            self.add(&sent, &letter.to_string(), Style::new());
        }
    }
}
