//! The engines of one run, and which of their models are to be left alone for a while.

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
    troubles: RefCell<HashMap<(String, Option<String>), Trouble>>,
    /// The words of the latest refusal, and the tasks in a row that have met it.
    refusals: RefCell<(String, HashSet<TaskId>)>,
}

#[derive(Default)]
struct Trouble {
    pause: Option<Wait>,
    /// How often in a row it has been at a limit with no stated end.
    guesses: u32,
}

impl<'w> Engines<'w> {
    /// Starts nothing.
    pub fn new(workspace: &'w Workspace, options: &RunOptions) -> Result<Self> {
        let settings = &workspace.settings.engines;
        let desks = paths::user_dir()?.join("engines");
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
        let native: [(_, Rc<dyn Engine>); 4] = [
            (OPENCODE, opencode.clone()),
            (
                "claude",
                Rc::new(Headless::new(Claude, program("claude"), desks.clone())),
            ),
            (
                "codex",
                Rc::new(Headless::new(codex, program("codex"), desks.clone())),
            ),
            (
                "gemini",
                Rc::new(Headless::new(Gemini, program("gemini"), desks)),
            ),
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
        let is_sandboxed = options.wants_sandbox(workspace);
        Ok(Self {
            opencode,
            environment: Overrides::from_environment(settings)?,
            settings,
            all,
            is_attached: options.url.is_some(),
            is_sandboxed,
            troubles: RefCell::default(),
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

    fn with_trouble<T>(&self, choice: &Choice, act: impl FnOnce(&mut Trouble) -> T) -> T {
        let key = (choice.engine.clone(), choice.model.clone());
        act(self.troubles.borrow_mut().entry(key).or_default())
    }

    pub fn pause_of(&self, choice: &Choice) -> Option<Wait> {
        let pause = self.with_trouble(choice, |trouble| trouble.pause.clone());
        pause.filter(|wait| wait.until > Some(Timestamp::now()))
    }

    pub fn pause(&self, choice: &Choice, wait: Wait) {
        self.with_trouble(choice, |trouble| trouble.pause = Some(wait));
    }

    /// How many earlier guesses at the end of its limit have proved too short.
    pub fn count_guess(&self, choice: &Choice) -> u32 {
        // Jobs that meet one limit together make one guess.
        let is_new = self.pause_of(choice).is_none();
        self.with_trouble(choice, |trouble| {
            trouble.guesses += u32::from(is_new);
            trouble.guesses.saturating_sub(1)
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
        self.with_trouble(choice, |trouble| trouble.guesses = 0);
        self.refusals.take();
    }
}
