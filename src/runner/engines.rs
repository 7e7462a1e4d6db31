//! The engines of one run, and which of their models are to be left alone for a while.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::choice::Choice;
use super::{Options, Workspace};
use crate::engine::headless::{Claude, Codex, CommandEngine, Gemini, Headless};
use crate::engine::opencode::{TaskServer, TaskServerConfig};
use crate::engine::{Access, Engine};
use crate::error::{Error, Result};
use crate::settings::{self, OPENCODE};
use crate::sys::paths;
use crate::task::{Wait, Wishes};

pub struct Engines<'w> {
    pub opencode: TaskServer,
    /// What this process's variables ask for.
    pub environment: Wishes,
    settings: &'w settings::Engines,
    others: HashMap<String, Box<dyn Engine>>,
    is_attached: bool,
    is_sandboxed: bool,
    /// By engine and model.
    pauses: RefCell<HashMap<(String, Option<String>), Wait>>,
}

impl<'w> Engines<'w> {
    /// Starts nothing.
    pub fn new(workspace: &'w Workspace, options: &Options) -> Result<Self> {
        let (settings, project) = (&workspace.settings.engines, || {
            workspace.project.root.clone()
        });
        let desks = paths::user_dir()?.join("engines");
        let codex = Codex {
            profile: settings.codex.profile.clone(),
        };
        let mut others: HashMap<String, Box<dyn Engine>> = HashMap::new();
        others.insert(
            "claude".into(),
            Box::new(Headless::new(Claude, project(), desks.clone())),
        );
        others.insert(
            "codex".into(),
            Box::new(Headless::new(codex, project(), desks.clone())),
        );
        others.insert(
            "gemini".into(),
            Box::new(Headless::new(Gemini, project(), desks)),
        );
        for (name, defined) in settings.commands.clone() {
            let engine = CommandEngine {
                name: name.0.clone(),
                project: project(),
                run: defined.run.0,
                read_only: defined.read_only.map(|words| words.0),
                resume: defined.resume.map(|words| words.0),
            };
            others.insert(name.0, Box::new(engine));
        }
        let is_sandboxed = options.wants_sandbox(workspace);
        Ok(Self {
            opencode: TaskServer::new(TaskServerConfig {
                project_root: project(),
                state_dir: workspace.state_dir.join("opencode"),
                attach: options.url.clone(),
                sandboxed: is_sandboxed,
            }),
            environment: Wishes::from_environment(settings)?,
            settings,
            others,
            is_attached: options.url.is_some(),
            is_sandboxed,
            pauses: RefCell::default(),
        })
    }

    /// The engine, or why it cannot take a step with this access.
    pub fn get(&self, name: &str, access: Access) -> Result<&dyn Engine> {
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
            _ => Ok(self.others.get(name).map_or(&self.opencode, AsRef::as_ref)),
        }
    }

    pub fn pause_of(&self, choice: &Choice) -> Option<Wait> {
        let pauses = self.pauses.borrow();
        let wait = pauses.get(&(choice.engine.clone(), choice.model.clone()));
        wait.filter(|wait| wait.until > Some(Timestamp::now()))
            .cloned()
    }

    pub fn pause(&self, choice: &Choice, wait: Wait) {
        let key = (choice.engine.clone(), choice.model.clone());
        self.pauses.borrow_mut().insert(key, wait);
    }
}
