//! A task's row as cells of a terminal.

pub use crate::actions::tasks::{Board, Group, LiveTask};
use crate::sys::text;
use crate::ui;

impl LiveTask {
    /// Id, state, member, model, time and cost.
    pub fn cells(&self) -> [String; 6] {
        let task = &self.task;
        let model = self.model().and_then(|model| model.rsplit('/').next());
        let cost = match task.spend.cost() {
            _ if task.spend.tokens == 0 => None,
            Some(_) => Some(task.spend.to_string()),
            None => Some("unpriced".into()),
        };
        let cells = [
            Some(task.reference()),
            Some(task.state().to_string()),
            task.member.clone(),
            model.map(String::from),
            self.seconds().map(clock),
            cost,
        ];
        cells.map(|cell| cell.map_or("-".into(), |cell| plain(&cell)))
    }
}

/// `text` as one line, without control characters.
pub fn plain(text: &str) -> String {
    ui::printable(&text::one_line(text)).into_owned()
}

/// At most five characters wide, for as long as a task could last.
fn clock(seconds: i64) -> String {
    let (minutes, hours) = (seconds / 60, seconds / 3600);
    match hours {
        0 => format!("{minutes}:{:02}", seconds % 60),
        1..48 => format!("{hours}h{:02}", minutes % 60),
        _ => format!("{}d", hours / 24),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_clock_changes_its_unit_to_stay_narrow() {
        let shown = [7, 3599, 3600, 172_799, 172_800].map(super::clock);
        assert_eq!(shown, ["0:07", "59:59", "1h00", "47h59", "2d"]);
    }
}
