//! What this run's commands are confined by: the sandbox, fitted to the repository, or nothing.

use std::path::{Path, PathBuf};

use super::{RunOptions, Workspace};
use crate::error::{Error, Result};
use crate::git::{Git, Worktree};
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
    walls: Option<Walls>,
    /// Ignored files to copy in, from the top of the repository.
    copies: Vec<PathBuf>,
}

struct Walls {
    sandbox: Sandbox,
    git_layout: String,
    git_identity: String,
}

impl RunOptions {
    pub fn wants_sandbox(&self, workspace: &Workspace) -> bool {
        !self.no_sandbox && workspace.settings.sandbox.is_enabled()
    }
}

impl Confinement {
    /// Fails, with the way out, if a sandbox is wanted and cannot be had.
    pub async fn establish(workspace: &Workspace, options: &RunOptions) -> Result<Self> {
        let copies = copies(workspace).await?;
        if !options.wants_sandbox(workspace) {
            return Ok(Self {
                walls: None,
                copies,
            });
        }
        let repository = &workspace.repository;
        let mut grants = workspace.settings.sandbox.grants()?;
        // A skill's scripts are run from where they are.
        let skills = workspace.project.root.join(".opencode/skills");
        // Through a link, a repository could open any folder to itself.
        grants.read.extend(
            dunce::canonicalize(&skills)
                .ok()
                .filter(|real| *real == skills),
        );
        let main_checkout = repository
            .common_dir
            .parent()
            .filter(|_| repository.common_dir.ends_with(".git"));
        let guarded: Vec<_> = [&*repository.top, &repository.common_dir]
            .into_iter()
            .chain(main_checkout)
            .collect();
        let (sandbox, git_layout, git_identity) = tokio::try_join!(
            Sandbox::new(&grants, &guarded),
            git_settings(&repository.top, GIT_LAYOUT),
            git_settings(&repository.top, GIT_IDENTITY),
        )?;
        Ok(Self {
            walls: Some(Walls {
                sandbox,
                git_layout,
                git_identity,
            }),
            copies,
        })
    }

    pub fn is_sandboxed(&self) -> bool {
        self.walls.is_some()
    }

    /// For a checkout in which nothing is running.
    pub fn enclose(
        &self,
        workspace: &Workspace,
        worktree: &Worktree,
        slot: usize,
    ) -> Result<SandboxSpec> {
        files::remove(&outputs_of(worktree))?;
        files::create_private_dir(&outputs_of(worktree))?;
        let mut enclosure = match &self.walls {
            Some(walls) => walls.sandbox.enclose(walls.site(workspace, worktree)?)?,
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

    /// Completes a checkout that has just been cleaned, and makes the project's folder in it.
    pub fn furnish(&self, workspace: &Workspace, worktree: &Worktree) -> Result<()> {
        let repository = &workspace.repository;
        // Git that is run in the project's folder, outside the sandbox, would obey one of these.
        for folder in Path::new(&repository.prefix)
            .ancestors()
            .filter(|folder| folder.file_name().is_some())
        {
            files::make_way(&worktree.path, &folder.join(".git"))?;
        }
        for name in &self.copies {
            fs_err::copy(
                repository.top.join(name),
                files::make_way(&worktree.path, name)?,
            )?;
        }
        Ok(())
    }
}

impl Walls {
    fn site(&self, workspace: &Workspace, worktree: &Worktree) -> Result<Site> {
        let common = dunce::canonicalize(&workspace.repository.common_dir)?;
        worktree.write_link()?;
        let mut read = vec![
            worktree.path.join(".git"),
            worktree.git_dir.clone(),
            outputs_of(worktree),
        ];
        read.extend(GIT_FILES.map(|name| common.join(name)));
        let borrowed =
            files::read_text(&common.join("objects/info/alternates"))?.unwrap_or_default();
        read.extend(
            borrowed
                .lines()
                .map(|line| common.join("objects").join(line)),
        );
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

/// A git configuration file with the settings in force whose keys match `keys`.
async fn git_settings(directory: &Path, keys: &str) -> Result<String> {
    let found = Git::new(directory, &["config", "-z", "--get-regexp", keys])
        .answer()
        .await?;
    let found = found.unwrap_or_default();
    let settings = found.split('\0').filter_map(|entry| {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        let (section, name) = key.split_once('.')?;
        let value = value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n");
        Some(format!("[{section}]\n\t{name} = \"{value}\"\n"))
    });
    Ok(settings.collect())
}

async fn copies(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let patterns = &workspace.settings.sandbox.copy;
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let ignored = [
        "ls-files",
        "-z",
        "--full-name",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--",
    ];
    let git = Git::new(&workspace.project.root, &ignored)
        .args(patterns.iter().map(|pattern| format!(":(glob){pattern}")));
    let names = git.text().await?;
    let names = names.split_terminator('\0').map(PathBuf::from);
    let names: Vec<_> = names
        .filter(|name| workspace.repository.top.join(name).is_file())
        .collect();
    if names.len() > MAX_COPIED_FILES {
        return Err(Error::new(format!(
            "`copy` under [sandbox] matches over {MAX_COPIED_FILES} files"
        ))
        .hint("list a large folder under `read` instead, or have `setup` make it"));
    }
    Ok(names)
}
