//! Taking over the terminal, the loop, and giving the terminal back.

use std::io::stdout;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::view::View;
use super::{Panes, draw};
use crate::error::{Context, Error, Result};
use crate::sys::process;
use crate::ui;
use crate::workspace::{RunOptions, Workspace};
use futures_util::StreamExt;

const FRAME: Duration = Duration::from_millis(150);

/// Restores the terminal when it is dropped.
struct Screen(DefaultTerminal);

pub async fn show(
    workspace: &Workspace,
    options: &RunOptions,
    panes: Option<Panes<'_>>,
) -> Result<()> {
    let mut view = View::new(workspace, options);
    let shown = run(&mut view, panes).await;
    while !view.pending.is_empty() {
        ui::note("Finishing what you asked for.");
        tokio::select! {
            Some(told) = view.pending.next() => ui::note(told?),
            () = process::interrupted()? => return Err(Error::new("interrupted")),
        }
    }
    shown
}

async fn run(view: &mut View<'_>, mut panes: Option<Panes<'_>>) -> Result<()> {
    let mut interrupted = std::pin::pin!(process::interrupted()?);
    let mut screen = Screen::open()?;
    let mut events = read_events();
    let mut frames = tokio::time::interval(FRAME);
    frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while !view.is_closed {
        view.refresh()?;
        if let Some(panes) = &mut panes
            && let Err(error) = panes.open_missing(&view.board).await
        {
            view.message = Some(Err(error));
        }
        screen.draw(view)?;
        tokio::select! {
            event = events.recv() => match event {
                Some(event) => view.react(event).await,
                None => break,
            },
            Some(told) = view.pending.next() => view.message = Some(told),
            _ = frames.tick() => view.ticks += 1,
            () = &mut interrupted => break,
        }
    }
    Ok(())
}

fn read_events() -> UnboundedReceiver<Event> {
    let (sender, receiver) = unbounded_channel();
    std::thread::spawn(
        move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {},
    );
    receiver
}

impl Screen {
    fn open() -> Result<Self> {
        let screen = Self(ratatui::try_init().context(|| "cannot take over the terminal")?);
        // Otherwise the letters of a paste would act as keys. An old Windows console lacks it.
        let _ = execute!(stdout(), EnableBracketedPaste);
        Ok(screen)
    }

    /// Writes only the cells that have changed, so nothing flickers.
    fn draw(&mut self, view: &mut View) -> Result<()> {
        let mut drawn = Ok(());
        self.0.draw(|frame| drawn = draw::draw(frame, view))?;
        drawn
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Fails only if the terminal has gone.
        let _ = execute!(stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}
