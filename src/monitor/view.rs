//! What is on the screen, and how keys change it.

use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use strum::IntoEnumIterator;

use super::board::{Board, plain};
use super::details::Writer;
use super::keys::{key_of, undo_hint};
use super::pager::{self, Pager};
use crate::actions::tasks::Button;
use crate::actions::windows::{self, WindowInfo};
use crate::error::{Error, Result};
use crate::ledger::Version;
use crate::sys::text;
use crate::task::{Task, TaskId};
use crate::ui;
use crate::workspace::{RunOptions, Workspace};

const MAX_ANSWER_BYTES: usize = 16 << 10;
const MOST_LETTERS: u32 = 50;
const MAX_DIFF_BYTES: usize = 8 << 20;
/// How often to ask whether the runner of the running tasks still lives.
const PULSE: Duration = Duration::from_secs(2);

/// A prompt holds its own task, so that it is unaffected if the list is reordered meanwhile.
pub enum Mode {
    Browsing,
    Confirming(Button, Task),
    Answering(Task, String),
}

pub struct View<'w> {
    pub workspace: &'w Workspace,
    options: &'w RunOptions,
    pub board: Board,
    pub windows: Vec<WindowInfo>,
    pub selected: Option<TaskId>,
    pub mode: Mode,
    pub pager: Option<Pager>,
    pub message: Option<Result<String>>,
    /// Actions under way. A merge may run checks, and the screen must stay live meanwhile.
    pub pending: FuturesUnordered<LocalBoxFuture<'w, Result<String>>>,
    /// The place in the list of the first row on show.
    pub top: usize,
    /// The lines and columns that text has, as of the last frame.
    pub page: usize,
    pub width: usize,
    pub ticks: usize,
    pub is_closed: bool,
    read: Option<Version>,
    pulse: Instant,
}

impl<'w> View<'w> {
    pub fn new(workspace: &'w Workspace, options: &'w RunOptions) -> Self {
        Self {
            workspace,
            options,
            board: Board::default(),
            windows: Vec::new(),
            selected: None,
            mode: Mode::Browsing,
            pager: None,
            message: None,
            pending: FuturesUnordered::new(),
            top: 0,
            page: 0,
            width: 0,
            ticks: 0,
            is_closed: false,
            read: None,
            pulse: Instant::now(),
        }
    }

    pub fn refresh(&mut self) -> Result<()> {
        if self.pulse.elapsed() > PULSE {
            self.pulse = Instant::now();
            self.workspace.requests().notice_dead_runner()?;
        }
        let ledger = &self.workspace.ledger;
        let version = ledger.version()?;
        if self.read.replace(version) != Some(version) {
            self.board = Board::read(ledger)?;
            self.windows = windows::list(self.workspace)?;
            self.select(self.place());
        }
        Ok(())
    }

    pub fn place(&self) -> usize {
        self.selected
            .and_then(|id| self.board.position(id))
            .unwrap_or(0)
    }

    fn select(&mut self, place: usize) {
        self.selected = self.board.tasks.get(place).map(|(id, _)| *id);
    }

    pub fn task(&self) -> Result<Option<Task>> {
        self.selected
            .map(|id| self.workspace.ledger.get(id))
            .transpose()
    }

    pub async fn react(&mut self, event: Event) {
        match (event, &mut self.mode) {
            (Event::Paste(pasted), Mode::Answering(_, typed)) => {
                *typed += &ui::printable(&pasted.replace(char::is_whitespace, " "));
            }
            (Event::Key(key), _) if !key.is_release() => {
                self.message = None;
                if let Err(error) = self.press(key).await {
                    self.message = Some(Err(error));
                }
            }
            _ => {}
        }
        if let Mode::Answering(_, typed) = &mut self.mode
            && typed.len() > MAX_ANSWER_BYTES
        {
            self.mode = Mode::Browsing;
            let error = Error::new(format!("the answer is over {} KiB", MAX_ANSWER_BYTES >> 10));
            self.message = Some(Err(
                error.hint("put the details in a file, and name that file")
            ));
        }
    }

    async fn press(&mut self, key: KeyEvent) -> Result<()> {
        // AltGr arrives as Ctrl with Alt.
        let control = key.modifiers == KeyModifiers::CONTROL;
        match (std::mem::replace(&mut self.mode, Mode::Browsing), key.code) {
            (Mode::Browsing, KeyCode::Char('c')) if control => self.is_closed = true,
            (Mode::Browsing, _) if control => {}
            (Mode::Browsing, code) => self.browse(code).await?,
            (Mode::Confirming(button, task), KeyCode::Char('y' | 'Y')) if !control => {
                self.begin(button, task, String::new());
            }
            (Mode::Confirming(..), _) | (_, KeyCode::Esc) => {}
            (_, KeyCode::Char('c')) if control => {}
            (Mode::Answering(task, typed), KeyCode::Enter) if !typed.trim().is_empty() => {
                self.begin(Button::Answer, task, typed);
            }
            (Mode::Answering(task, mut typed), code) => {
                edit(&mut typed, code, control, &task);
                self.mode = Mode::Answering(task, typed);
            }
        }
        Ok(())
    }

    async fn browse(&mut self, key: KeyCode) -> Result<()> {
        let letter = key.as_char().unwrap_or_default();
        let button = Button::iter().find(|button| key_of(*button).starts_with(letter));
        match (key, button, self.task()?) {
            (KeyCode::Esc, ..) => self.pager = None,
            (KeyCode::Char('q'), ..) => self.is_closed = self.pager.take().is_none(),
            (KeyCode::Char('w'), ..) if !self.windows.is_empty() => {
                let mut text = Writer::new(self.width);
                text.overview(&windows::overview(self.workspace)?);
                self.pager = Some(Pager::new("Windows and their mail".into(), text.lines));
            }
            (_, Some(button), Some(task)) => {
                button.permit(&task)?;
                self.mode = match button {
                    Button::Answer => Mode::Answering(task, String::new()),
                    _ => Mode::Confirming(button, task),
                };
            }
            (KeyCode::Char('d'), _, Some(task)) => self.pager = Some(self.diff(&task).await?),
            (KeyCode::Enter, _, Some(task)) => {
                let mut text = Writer::new(self.width);
                text.everything(&task, &self.workspace.ledger.log(task.id, 0)?);
                let mail = self.workspace.ledger.mail_about(task.id, MOST_LETTERS)?;
                text.mail(mail.iter());
                let title = format!("{} {}", task.reference(), task.state());
                self.pager = Some(Pager::new(title, text.lines));
            }
            _ => match &mut self.pager {
                Some(pager) => pager.scroll(key, self.page),
                None => {
                    let last = self.board.tasks.len().saturating_sub(1);
                    self.select(pager::moved(self.place(), key, self.page, last));
                }
            },
        }
        Ok(())
    }

    async fn diff(&self, task: &Task) -> Result<Pager> {
        let reference = task.reference();
        let git = &self.workspace.repository;
        let diff = git.diff(&task.base.commit, &task.tip().commit).await?;
        if diff.paths.is_empty() {
            return Err(Error::new(format!(
                "{reference} has no change to show; edits appear when a round ends"
            )));
        } else if diff.patch.len() > MAX_DIFF_BYTES {
            let error = Error::new(format!("the diff is over {} MiB", MAX_DIFF_BYTES >> 20));
            return Err(error.hint(format!("`squad-oc task diff {}` prints it", task.id)));
        }
        let files = text::count(diff.paths.len(), "file");
        let title = format!("{reference} {} ({files})", task.title);
        Ok(Pager::new(title, pager::colour(&diff.patch)))
    }

    fn begin(&mut self, button: Button, task: Task, words: String) {
        self.pager = None;
        let undo_hint = undo_hint(button, task.id);
        let done = button.press(self.workspace, self.options, task, words);
        self.pending
            .push(Box::pin(async move { Ok(done.await? + &undo_hint) }));
    }
}

fn edit(typed: &mut String, key: KeyCode, control: bool, task: &Task) {
    match key {
        KeyCode::Char('u') if control => typed.clear(),
        KeyCode::Char('w') if control => {
            typed.truncate(typed.trim_end().rfind(' ').map_or(0, |space| space + 1));
        }
        KeyCode::Char(letter) if !control => typed.push(letter),
        KeyCode::Backspace => _ = typed.pop(),
        KeyCode::Tab => {
            let options = task.question.iter().flat_map(|it| &it.options);
            let options: Vec<_> = options.map(|option| plain(option)).collect();
            let next = match options.iter().position(|option| option == typed) {
                Some(place) => (place + 1) % options.len(),
                None if typed.is_empty() => 0,
                // Words of the user's own are never replaced.
                None => return,
            };
            if let Some(option) = options.get(next) {
                typed.clone_from(option);
            }
        }
        _ => {}
    }
}
