//! Fitting the sandbox to the repository and to each checkout, unless the user has turned it off.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::blocking::off_thread;
use super::{RunOptions, Workspace};
use crate::error::{Error, Result};
use crate::git::Worktree;
use crate::sandbox::{Sandbox, SandboxSpec, Site};
use crate::sys::files;

/// What `git status`, `diff` and `log` read. The rest may hold credentials, or is the ledger.
const GIT_FILES: [&str; 7] = [
    "HEAD",
    "objects",
    "refs",
    "packed-refs",
    "reftable",
    "shallow",
    "info/exclude",
];
const GIT_LAYOUT: &str = r"^(core\.(repositoryformatversion|filemode|symlinks|ignorecase|autocrlf|eol)|extensions\.[a-z0-9]+)$";
const GIT_IDENTITY: &str = r"^(user\.(name|email)|init\.defaultbranch)$";
const MAX_COPIED_FILES: usize = 1000;

pub struct Confinement {
    sandboxed: Option<GitSandbox>,
    /// Ignored files to copy in, from the top of the repository.
    copies: Vec<PathBuf>,
}

/// The sandbox, and the git configuration that it shows in place of the user's.
struct GitSandbox {
    sandbox: Sandbox,
    git_layout: String,
    git_identity: String,
}

impl Confinement {
    /// Fails, with the way out, if a sandbox is wanted and cannot be had.
    pub async fn establish(workspace: &Workspace, options: &RunOptions) -> Result<Self> {
        let (repository, settings) = (&workspace.repository, &workspace.settings.sandbox);
        let copies = repository.ignored_files_matching(&settings.copy).await?;
        if copies.len() > MAX_COPIED_FILES {
            let problem = format!("`copy` under [sandbox] matches over {MAX_COPIED_FILES} files");
            return Err(Error::new(problem)
                .hint("list a large folder under `read` instead, or have `setup` make it"));
        }
        if !options.wants_sandbox(&workspace.settings) {
            return Ok(Self {
                sandboxed: None,
                copies,
            });
        }
        let mut grants = settings.grants()?;
        // A skill's scripts are run from where they are.
        let skills = workspace.project.root.join(".opencode/skills");
        // Through a link, a repository could open any folder to itself.
        if dunce::canonicalize(&skills).is_ok_and(|real| real == skills) {
            grants.read.push(skills);
        }
        // A configuration that cannot be read is reported by the step that needs it.
        let elsewhere = crate::engine::config::skill_folders(&workspace.project.root);
        grants.read.extend(elsewhere.unwrap_or_default());
        let mut guarded = vec![&*repository.top, &repository.common_dir];
        if repository.common_dir.ends_with(".git") {
            guarded.extend(repository.common_dir.parent());
        }
        let (sandbox, git_layout, git_identity) = tokio::try_join!(
            Sandbox::new(&grants, &guarded),
            repository.config_file(GIT_LAYOUT),
            repository.config_file(GIT_IDENTITY),
        )?;
        Ok(Self {
            sandboxed: Some(GitSandbox {
                sandbox,
                git_layout,
                git_identity,
            }),
            copies,
        })
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandboxed.is_some()
    }

    /// How to run commands in `worktree`. Empties its output folder, so nothing may be running there.
    pub fn enclose(
        &self,
        workspace: &Workspace,
        worktree: &Worktree,
        slot: usize,
    ) -> Result<SandboxSpec> {
        files::remove(&outputs_of(worktree))?;
        files::create_private_dir(&outputs_of(worktree))?;
        let mut enclosure = match &self.sandboxed {
            Some(sandboxed) => sandboxed
                .sandbox
                .enclose(sandboxed.site(workspace, worktree)?)?,
            None => SandboxSpec::open(dunce::canonicalize(&worktree.path)?),
        };
        let slot = slot.to_string();
        // Without CI, some test runners wait for changes instead of ending.
        let variables = [
            ("SQUAD_SLOT", slot.as_str()),
            (crate::sys::mark::WORKER, "1"),
            ("CI", "true"),
            ("NO_COLOR", "1"),
        ];
        enclosure
            .variables
            .extend(variables.map(|(name, value)| (name.into(), value.into())));
        Ok(enclosure)
    }

    /// Copies the user's `copy` files into a checkout that has just been cleaned, and makes the project's folder in it.
    pub async fn copy_files_in(&self, workspace: &Workspace, worktree: &Worktree) -> Result<()> {
        let repository = &workspace.repository;
        // Git, run in the project's folder outside the sandbox, would obey a `.git` left on the way there.
        let folders = Path::new(&repository.prefix).ancestors();
        for folder in folders.filter(|folder| folder.file_name().is_some()) {
            files::make_way(&worktree.path, &folder.join(".git"))?;
        }
        // The copying ends if this future is dropped, as the checkout may then go to another job.
        let dropped = CancellationToken::new();
        let _guard = dropped.clone().drop_guard();
        let names = self.copies.clone();
        let (from, to) = (repository.top.clone(), worktree.path.clone());
        off_thread(move || {
            for name in names.iter().take_while(|_| !dropped.is_cancelled()) {
                fs_err::copy(from.join(name), files::make_way(&to, name)?)?;
            }
            Ok(())
        })
        .await
    }
}

impl GitSandbox {
    fn site(&self, workspace: &Workspace, worktree: &Worktree) -> Result<Site> {
        let common = dunce::canonicalize(&workspace.repository.common_dir)?;
        worktree.write_link()?;
        let mut read = vec![
            worktree.path.join(".git"),
            worktree.git_dir.clone(),
            outputs_of(worktree),
        ];
        read.extend(GIT_FILES.map(|name| common.join(name)));
        let objects = common.join("objects");
        let borrowed = files::read_text(&objects.join("info/alternates"))?.unwrap_or_default();
        read.extend(borrowed.lines().map(|line| objects.join(line)));
        Ok(Site {
            root: worktree.path.clone(),
            private: worktree.path.with_extension("private"),
            read,
            replaced: vec![(common.join("config"), self.git_layout.clone())],
            home_files: vec![(".gitconfig".into(), self.git_identity.clone())],
        })
    }
}

/// Where the long output of a checkout's commands is kept.
pub fn outputs_of(worktree: &Worktree) -> PathBuf {
    worktree.path.with_extension("private").join("output")
}
