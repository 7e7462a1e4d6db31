//! Making room for panes in tmux. Only the monitor's own pane and those made from it are ever split.

use std::time::Duration;

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::sys::{files, process, text};

/// The smallest pane that is worth reading.
const COLUMNS: usize = 38;
const LINES: usize = 6;
/// What the monitor keeps for itself, if the window has more.
const MONITOR_COLUMNS: usize = 80;

pub struct Tmux {
    monitor: String,
    opened: Vec<String>,
}

struct Pane {
    id: String,
    columns: usize,
    lines: usize,
}

impl Tmux {
    pub fn around_us() -> Option<Self> {
        let monitor = std::env::var("TMUX_PANE")
            .ok()
            .filter(|pane| !pane.is_empty())?;
        Some(Self {
            monitor,
            opened: Vec::new(),
        })
    }

    /// With several words, tmux runs `command` without a shell.
    pub async fn open(&mut self, command: &[String]) -> Result<()> {
        let format = "#{pane_id} #{pane_width} #{pane_height}";
        let listed = tmux(["list-panes", "-t", &self.monitor, "-F", format]).await?;
        let panes: Vec<_> = listed.lines().filter_map(Pane::parse).collect();
        let largest = panes
            .iter()
            .filter(|pane| self.opened.contains(&pane.id))
            .max_by_key(|pane| pane.columns * pane.lines);
        let place = match (largest, panes.iter().find(|pane| pane.id == self.monitor)) {
            (Some(pane), _) => pane.halve(),
            (None, Some(monitor)) => monitor.spare(),
            (None, None) => None,
        };
        let place = place.unwrap_or_else(|| "new-window -n squad-task".into());
        let options = place
            .split(' ')
            .chain(["-d", "-P", "-F", "#{pane_id}", "--"]);
        let id = tmux(options.chain(command.iter().map(String::as_str))).await?;
        self.opened.push(id.trim().into());
        Ok(())
    }
}

impl Pane {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        Some(Self {
            id: fields.next()?.into(),
            columns: fields.next()?.parse().ok()?,
            lines: fields.next()?.parse().ok()?,
        })
    }

    /// The tmux command that splits the monitor's pane, if it is large enough.
    fn spare(&self) -> Option<String> {
        let Self { id, columns, lines } = self;
        if *columns > MONITOR_COLUMNS + COLUMNS {
            let width = (columns - MONITOR_COLUMNS - 1).min(columns / 2);
            Some(format!("split-window -t {id} -h -l {width}"))
        } else {
            (*lines >= 3 * LINES).then(|| format!("split-window -t {id} -v -l {}", lines * 2 / 5))
        }
    }

    fn halve(&self) -> Option<String> {
        let direction = match self {
            _ if self.lines > 2 * LINES && self.lines * 5 >= self.columns => "-v",
            _ if self.columns > 2 * COLUMNS => "-h",
            _ if self.lines > 2 * LINES => "-v",
            _ => return None,
        };
        Some(format!("split-window -t {} {direction}", self.id))
    }
}

async fn tmux<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut command = Command::new("tmux");
    command.args(arguments);
    let output = process::capture(command, b"", Duration::from_secs(10)).await?;
    if !output.status.success() {
        let said = text::one_line(&files::decode(&output.stderr));
        return Err(Error::new(format!("tmux: {said}")));
    }
    Ok(files::decode(&output.stdout))
}
