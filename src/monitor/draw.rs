//! Laying the view out on a screen of any size.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Paragraph};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::board::{Group, LiveTask, plain};
use super::details::Writer;
use super::keys::key_of;
use super::pager::Pager;
use super::view::{Mode, View};
use super::windows;
use crate::actions::tasks::Button;
use crate::error::Result;
use crate::task::State;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const HEADINGS: [&str; 6] = ["ID", "STATE", "MEMBER", "MODEL", "TIME", "COST"];
/// Model, time and cost are left out on a narrower screen.
const NARROW: usize = 64;

pub fn draw(frame: &mut Frame, view: &mut View) -> Result<()> {
    let area = frame.area();
    let footer = footer(view, area.width.into())?;
    let heights = [
        Constraint::Length(1),
        Constraint::Length((!view.windows.is_empty()).into()),
        Constraint::Fill(1),
        Constraint::Length(u16::try_from(footer.len())?),
    ];
    let [top, strip, body, bottom] = Layout::vertical(heights).areas(area);
    header(frame, top, view)?;
    frame.render_widget(windows::strip(&view.windows), strip);
    view.page = body.height.saturating_sub(1).into();
    view.width = area.width.saturating_sub(2).into();
    match &view.pager {
        Some(pager) => page(frame, body, pager),
        None if view.board.tasks.is_empty() => {
            let advice = "\n\nThere are no tasks yet. Add one, and it appears here:\n\nsquad-oc task add \"What to do\" --detach";
            frame.render_widget(Paragraph::new(advice).centered().dim(), body);
        }
        None => {
            let below = if body.height < 12 {
                0
            } else {
                (body.height / 3).max(7)
            };
            let [above, below] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length(below)]).areas(body);
            list(frame, above, view)?;
            selected(frame, below, view)?;
        }
    }
    frame.render_widget(Paragraph::new(footer), bottom);
    Ok(())
}

fn style_of(group: Group) -> Style {
    match group {
        Group::NeedsYou => Style::new().yellow(),
        Group::Running => Style::new().cyan(),
        Group::Ready => Style::new().green(),
        Group::Queued => Style::new(),
        Group::Ended => Style::new().dim(),
    }
}

fn header(frame: &mut Frame, area: Rect, view: &View) -> Result<()> {
    let project = view.workspace.project.root.file_name().unwrap_or_default();
    let mut spans = vec![format!(" {} ", cut(&plain(&project.to_string_lossy()), 16)).bold()];
    let groups = [
        (Group::NeedsYou, "for you"),
        (Group::Running, "running"),
        (Group::Ready, "ready"),
        (Group::Queued, "queued"),
        (Group::Ended, "ended"),
    ];
    for (group, name) in groups {
        let count = view.board.ids(group).count();
        spans.extend(
            (count > 0).then(|| Span::styled(format!(" {count} {name} "), style_of(group))),
        );
    }
    let (counts, (usd, _)) = (Line::from(spans), view.workspace.ledger.today()?);
    let spent = Line::from(format!("today ${usd:.2} "))
        .dim()
        .right_aligned();
    if usd > 0.0 && counts.width() + spent.width() <= area.width.into() {
        frame.render_widget(spent, area);
    }
    frame.render_widget(counts, area);
    Ok(())
}

fn list(frame: &mut Frame, area: Rect, view: &mut View) -> Result<()> {
    let tasks = &view.board.tasks;
    let room = usize::from(area.height).saturating_sub(2);
    // The first place from which everything up to `last` fits. A running task takes two lines.
    let first_with = |last: usize| {
        let mut used = 0;
        let fitting = tasks[..=last].iter().rev().take_while(|(_, group)| {
            used += 1 + usize::from(*group == Group::Running);
            used <= room
        });
        last + 1 - fitting.count().max(1)
    };
    let place = view.place();
    view.top = view
        .top
        .min(first_with(tasks.len() - 1))
        .clamp(first_with(place), place);
    view.page = room;

    let shown = tasks[view.top..].iter().take(room);
    let rows = shown
        .map(|(id, _)| LiveTask::read(&view.workspace.ledger, *id))
        .collect::<Result<Vec<_>>>()?;
    let columns = Columns::fitting(&rows, area.width.into());
    let headings = HEADINGS.map(String::from);
    let headings = columns.line("   ".into(), headings, "TITLE", Style::new());
    let mut lines = vec![Line::default(), headings.dim()];
    for row in &rows {
        let style = style_of(row.group());
        let mark = Span::styled(format!(" {} ", mark(row.task.state(), view.ticks)), style);
        let line = columns.line(mark, row.cells(), &plain(&row.task.title), style);
        lines.push(match row.group() {
            _ if view.selected == Some(row.task.id) => {
                Line::from(line.to_string()).style(style).reversed()
            }
            Group::Ended => line.dim(),
            _ => line,
        });
        if row.group() == Group::Running {
            let doing = plain(row.activity.as_deref().unwrap_or("…"));
            let text = format!("{}└ {doing}", " ".repeat(columns.widths[0] + 4));
            lines.push(Line::from(cut(&text, columns.screen.saturating_sub(1))).dim());
        }
    }
    frame.render_widget(Paragraph::new(lines), area);
    Ok(())
}

fn mark(state: State, ticks: usize) -> &'static str {
    match Group::of(state) {
        Group::NeedsYou => "!",
        Group::Running => SPINNER[ticks % SPINNER.len()],
        Group::Ready => "●",
        Group::Queued => "○",
        Group::Ended if matches!(state, State::Stopped | State::Discarded) => "×",
        Group::Ended => "✓",
    }
}

struct Columns {
    screen: usize,
    widths: Vec<usize>,
}

impl Columns {
    fn fitting(rows: &[LiveTask], screen: usize) -> Self {
        let bounds = [
            (3, 8),
            (9, 9),
            (8, (screen / 9).max(8)),
            (8, (screen / 6).max(8)),
            (5, 5),
            (7, 9),
        ];
        let cells: Vec<_> = rows.iter().map(LiveTask::cells).collect();
        let widths = bounds.iter().enumerate().map(|(column, &(least, most))| {
            let needed = cells.iter().map(|row| row[column].width());
            needed.fold(least, usize::max).min(most)
        });
        Self {
            screen,
            widths: widths.take(if screen < NARROW { 3 } else { 6 }).collect(),
        }
    }

    fn line(
        &self,
        mark: Span<'static>,
        cells: [String; 6],
        title: &str,
        state: Style,
    ) -> Line<'static> {
        let mut line = Line::from(mark);
        for (column, (cell, width)) in cells.iter().zip(&self.widths).enumerate() {
            line.push_span(match HEADINGS[column] {
                "STATE" => Span::styled(fill(cell, *width) + " ", state),
                "TIME" | "COST" => format!("{cell:>width$} ").into(),
                _ => (fill(cell, *width) + " ").into(),
            });
        }
        let rest = self.screen.saturating_sub(line.width() + 2);
        line.push_span(format!(" {} ", fill(title, rest)));
        line
    }
}

/// A rule with a title at each end, above a margin.
fn section(area: Rect, title: &str, place: String) -> Block<'static> {
    let room = usize::from(area.width).saturating_sub(place.len() + 7);
    let title = format!(" {} ", cut(&plain(title), room));
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(Line::from(vec!["─".into(), title.not_dim().bold()]))
        .title(Line::from(format!(" {place} ─")).right_aligned())
        .padding(Padding::horizontal(1))
}

fn selected(frame: &mut Frame, area: Rect, view: &View) -> Result<()> {
    let Some(task) = view.task()? else {
        return Ok(());
    };
    let room = usize::from(area.height).saturating_sub(1);
    let mut text = Writer::new(view.width);
    text.status(&task);
    if text.lines.is_empty() {
        let log = view.workspace.ledger.log(task.id, 0)?;
        text.history(&log[log.len().saturating_sub(room)..]);
        text.lines.drain(..text.lines.len().saturating_sub(room));
    } else if text.lines.len() > room {
        text.lines.truncate(room.saturating_sub(1));
        text.lines.push(Line::from("… enter shows the rest").dim());
    }
    let place = format!("{}/{}", view.place() + 1, view.board.tasks.len());
    let block = section(area, &format!("{} {}", task.reference(), task.title), place);
    frame.render_widget(Paragraph::new(text.lines).block(block), area);
    Ok(())
}

fn page(frame: &mut Frame, area: Rect, pager: &Pager) {
    let room = usize::from(area.height).saturating_sub(1);
    let shown = pager.lines.iter().skip(pager.top).take(room);
    let shown: Vec<_> = shown.cloned().collect();
    let place = format!("{}/{}", pager.top + shown.len(), pager.lines.len());
    let text = Paragraph::new(shown).scroll((0, pager.left));
    frame.render_widget(text.block(section(area, &pager.title, place)), area);
}

/// Any message, then what the keys do now.
fn footer(view: &View, width: usize) -> Result<Vec<Line<'static>>> {
    let mut text = Writer::new(width.saturating_sub(1));
    let keys = match &view.mode {
        Mode::Confirming(button, task) => {
            text.add(" ", &button.confirmation(task), Style::new().bold());
            vec![("y", "yes"), ("any other key", "no")]
        }
        Mode::Answering(task, typed) => {
            let lead = format!(" Answer {}: ", task.reference());
            text.add(&lead, &format!("{typed}█"), Style::new().bold());
            text.lines.drain(..text.lines.len().saturating_sub(4));
            let mut keys = vec![("enter", "send")];
            if task.question.iter().any(|it| !it.options.is_empty()) {
                keys.push(("tab", "next option"));
            }
            keys.push(("esc", "cancel"));
            keys
        }
        Mode::Browsing => {
            match &view.message {
                Some(Ok(message)) => text.add(" ", message, Style::new().green()),
                Some(Err(error)) => text.add(" ", &error.to_string(), Style::new().red()),
                None if view.pending.is_empty() => {}
                None => {
                    let frame = SPINNER[view.ticks % SPINNER.len()];
                    text.add(" ", &format!("{frame} One moment"), Style::new().cyan());
                }
            }
            text.lines.truncate(5);
            let task = view.task()?;
            let buttons = task.iter().flat_map(Button::offered);
            let mut keys = match (&view.pager, &task) {
                (Some(_), _) => vec![("↑↓←→", "scroll")],
                (None, Some(_)) => vec![("↑↓", "select"), ("enter", "details"), ("d", "diff")],
                (None, None) => Vec::new(),
            };
            keys.extend(buttons.map(|button| (key_of(button), button.into())));
            keys.extend((!view.windows.is_empty()).then_some(("w", "windows")));
            keys.push(("q", if view.pager.is_some() { "back" } else { "quit" }));
            keys
        }
    };
    // A narrow screen drops keys from the front, where the obvious ones are, and keeps `q`.
    let room = |(key, name): &(&str, &str)| key.width() + name.len() + 3;
    let fits = |first: &usize| keys[*first..].iter().map(room).sum::<usize>() <= width;
    let first = (0..keys.len()).find(fits).unwrap_or(0);
    let keys = keys[first..]
        .iter()
        .flat_map(|(key, name)| [format!(" {key} ").bold(), format!("{name} ").dim()]);
    text.lines.push(keys.collect());
    Ok(text.lines)
}

/// `text` in at most `width` columns, with an ellipsis if it was longer.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fitting = text.chars().take_while(|letter| {
        used += letter.width().unwrap_or(0);
        used <= width
    });
    fitting.chain(['…']).collect()
}

fn fill(text: &str, width: usize) -> String {
    let text = cut(text, width);
    let padding = " ".repeat(width.saturating_sub(text.width()));
    text + &padding
}
