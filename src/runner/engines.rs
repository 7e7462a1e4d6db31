//! The engines of one run, and which of their models are paused after a limit or an outage.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

use super::model_choice::Choice;
use crate::engine::headless::{Claude, Codex, CommandEngine, Gemini, Headless};
use crate::engine::opencode::{TaskServer, TaskServerConfig};
use crate::engine::{Access, Engine};
use crate::error::{Error, Result};
use crate::settings::{self, OPENCODE};
use crate::sys::paths;
use crate::task::{Overrides, TaskId, Wait};
use crate::workspace::{RunOptions, Workspace};

pub struct Engines<'w> {
    pub opencode: Rc<TaskServer>,
    /// What this process's variables ask for.
    pub environment: Overrides,
    settings: &'w settings::Engines,
    /// By name, OpenCode too.
    all: HashMap<String, Rc<dyn Engine>>,
    is_attached: bool,
    is_sandboxed: bool,
    /// By engine and model.
    backoffs: RefCell<HashMap<(String, Option<String>), Backoff>>,
    /// The message of the latest refusal, and the tasks in a row that got it.
    refusals: RefCell<(String, HashSet<TaskId>)>,
}

#[derive(Default)]
struct Backoff {
    pause: Option<Wait>,
    /// How often in a row it has been at a limit with no stated end.
    guesses: u32,
}

impl<'w> Engines<'w> {
    /// Starts nothing.
    pub fn new(workspace: &'w Workspace, options: &RunOptions) -> Result<Self> {
        let settings = &workspace.settings.engines;
        let launch_dirs = paths::user_dir()?.join("engines");
        let codex = Codex {
            profile: settings.codex.profile.clone(),
        };
        let opencode = Rc::new(TaskServer::new(TaskServerConfig {
            project_root: workspace.project.root.clone(),
            program: settings.locate(OPENCODE),
            state_dir: workspace.state_dir.join("opencode"),
            projects_dir: workspace.checkouts().root()?.join("opencode"),
            attach: options.url.clone(),
        }));
        // One that is not installed is never handed out.
        let program = |name| settings.locate(name).unwrap_or_default();
        let claude = Headless::new(Claude, program("claude"), launch_dirs.clone());
        let codex = Headless::new(codex, program("codex"), launch_dirs.clone());
        let gemini = Headless::new(Gemini, program("gemini"), launch_dirs);
        let native: [(_, Rc<dyn Engine>); 4] = [
            (OPENCODE, opencode.clone()),
            ("claude", Rc::new(claude)),
            ("codex", Rc::new(codex)),
            ("gemini", Rc::new(gemini)),
        ];
        let mut all = HashMap::from(native.map(|(name, engine)| (name.to_owned(), engine)));
        for (name, defined) in settings.commands.clone() {
            let engine = CommandEngine {
                name: name.0.clone(),
                run: defined.run.0,
                read_only: defined.read_only.map(|words| words.0),
                resume: defined.resume.map(|words| words.0),
            };
            all.insert(name.0, Rc::new(engine));
        }
        Ok(Self {
            opencode,
            environment: Overrides::from_environment(settings)?,
            settings,
            all,
            is_attached: options.url.is_some(),
            is_sandboxed: options.wants_sandbox(&workspace.settings),
            backoffs: RefCell::default(),
            refusals: RefCell::default(),
        })
    }

    /// The engine, or why it cannot take a step with this access.
    pub fn get(&self, name: &str, access: Access) -> Result<Rc<dyn Engine>> {
        if name != OPENCODE || !self.is_attached {
            self.settings.locate(name)?;
        }
        match self.settings.command(name) {
            Some(_) if self.is_sandboxed => Err(Error::new(format!("the engine {name} is a command, which no sandbox confines"))
                .hint("accept the risk with --no-sandbox, or use another engine")),
            Some(command) if access != Access::Work && command.read_only.is_none() => {
                Err(Error::new(format!("the engine {name} cannot be kept from changing files"))
                    .hint(format!("give [engines.commands.{name}] a `read_only`, or add another engine to engines.order")))
            }
            _ => Ok(self.all[name].clone()),
        }
    }

    fn with_backoff<T>(&self, choice: &Choice, act: impl FnOnce(&mut Backoff) -> T) -> T {
        let key = (choice.engine.clone(), choice.model.clone());
        act(self.backoffs.borrow_mut().entry(key).or_default())
    }

    pub fn pause_of(&self, choice: &Choice) -> Option<Wait> {
        let pause = self.with_backoff(choice, |backoff| backoff.pause.clone());
        pause.filter(|wait| wait.until > Some(Timestamp::now()))
    }

    pub fn pause(&self, choice: &Choice, wait: Wait) {
        self.with_backoff(choice, |backoff| backoff.pause = Some(wait));
    }

    /// How many earlier guesses at the end of its limit have proved too short.
    pub fn count_guess(&self, choice: &Choice) -> u32 {
        // Jobs that meet one limit together make one guess.
        let is_new = self.pause_of(choice).is_none();
        self.with_backoff(choice, |backoff| {
            backoff.guesses += u32::from(is_new);
            backoff.guesses.saturating_sub(1)
        })
    }

    /// How many tasks in a row have now been refused in these words, whatever ids and counts are in them.
    pub fn count_refusal(&self, task: TaskId, cause: &str) -> usize {
        let words = regex::regex!(r"\w*\d\w*").replace_all(cause, "");
        let (latest, tasks) = &mut *self.refusals.borrow_mut();
        if *latest != words {
            (*latest, *tasks) = (words.into(), HashSet::new());
        }
        tasks.insert(task);
        tasks.len()
    }

    pub fn note_success(&self, choice: &Choice) {
        self.with_backoff(choice, |backoff| backoff.guesses = 0);
        self.refusals.take();
    }
}
