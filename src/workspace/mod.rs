//! A project with its repository, settings and ledger: what every command about tasks starts from.

pub mod branches;
pub mod budget;
pub mod checkouts;
pub mod checks;
pub mod cleanup;
pub mod confinement;
pub mod memory;
pub mod requests;
pub mod run_options;
pub mod services;
pub mod shell;
pub mod span;

use std::path::PathBuf;

use tokio::sync::OnceCell;

use crate::error::{Error, Result};
use crate::git::layout::scope;
use crate::git::{Repository, Revision};
use crate::ledger::Ledger;
use crate::settings::Settings;
use crate::sys::files;
use crate::task::{NewTask, Task};
use crate::team::Project;
use confinement::Confinement;

use branches::Branches;
use budget::Budget;
use checkouts::Checkouts;
use checks::Checks;
use cleanup::Cleanup;
use memory::TaskMemory;
use requests::Requests;
pub use run_options::RunOptions;
pub use span::root_span;

const LEDGER: &str = "ledger.db";

/// GitHub's own limits are 256 and 65,536 characters.
const MAX_TITLE_BYTES: usize = 1024;
const MAX_BODY_BYTES: usize = 256 << 10;

pub struct Workspace {
    pub project: Project,
    pub repository: Repository,
    pub settings: Settings,
    pub ledger: Ledger,
    /// Private to the user, and shared by all worktrees of the repository.
    pub state_dir: PathBuf,
    /// Set once this process, as the runner, has made ready.
    pub confinement: OnceCell<Confinement>,
}

/// The project's ledger, if it has one. Starts no git process and creates nothing.
pub fn existing_ledger(project: &Project) -> Result<Option<Ledger>> {
    let path = crate::git::Layout::of(&project.root)?
        .state_dir()
        .join(LEDGER);
    path.is_file().then(|| Ledger::open(&path)).transpose()
}

impl Workspace {
    pub async fn open(project: Project) -> Result<Self> {
        let settings = Settings::load(&project.local_dir())?;
        let repository = Repository::open_or_borrow(&project.root, &settings.caches).await?;
        let state_dir = repository.common_dir.join(scope(&repository.prefix));
        files::create_private_dir(&state_dir)?;
        let ledger = Ledger::open(&state_dir.join(LEDGER))?;
        Ok(Self {
            project,
            repository,
            settings,
            ledger,
            state_dir,
            confinement: OnceCell::new(),
        })
    }

    pub fn confinement(&self) -> Result<&Confinement> {
        self.confinement
            .get()
            .ok_or_else(|| Error::new("the sandbox has not been set up"))
    }

    /// `adjust` can fill in facts before anyone sees the task, such as those from another machine.
    pub async fn add_task(
        &self,
        new: NewTask,
        base: Revision,
        adjust: impl FnOnce(&mut Task),
    ) -> Result<Task> {
        if new.title.trim().is_empty() {
            return Err(Error::usage("the task has no title").hint("say in one line what to do"));
        }
        for (part, text, limit) in [
            ("title", &new.title, MAX_TITLE_BYTES),
            ("body", &new.body, MAX_BODY_BYTES),
        ] {
            if text.len() > limit {
                return Err(
                    Error::usage(format!("the task's {part} is over {} KiB", limit >> 10))
                        .hint("put the details in a file of the project, and name that file"),
                );
            }
        }
        let task = self
            .ledger
            .add(new, base, self.settings.limits.rounds.get(), adjust)?;
        self.branches().protect(task.id, &task.base).await?;
        Ok(task)
    }

    pub fn branches(&self) -> Branches<'_> {
        Branches { workspace: self }
    }

    pub fn checkouts(&self) -> Checkouts<'_> {
        Checkouts { workspace: self }
    }

    pub fn checks(&self) -> Checks<'_> {
        Checks { workspace: self }
    }

    pub fn cleanup(&self) -> Cleanup<'_> {
        Cleanup { workspace: self }
    }

    pub fn memory(&self) -> TaskMemory<'_> {
        TaskMemory { workspace: self }
    }

    pub fn budget(&self) -> Budget<'_> {
        Budget { workspace: self }
    }

    pub fn requests(&self) -> Requests<'_> {
        Requests { workspace: self }
    }
}
