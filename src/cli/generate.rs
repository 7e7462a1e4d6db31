use std::path::Path;

use serde_json::json;

use super::common::SandboxFlag;
use crate::error::{Context, Error, Result};
use crate::standalone::generate::{Skill, SkillRequest};
use crate::sys::{files, process, terminal};
use crate::team::Project;
use crate::ui;
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What the skill is for
    #[arg(required = true)]
    description: Vec<String>,
    /// The skill's name [default: the model chooses]
    #[arg(long)]
    name: Option<String>,
    /// Install without asking; if this description already has a draft, install that one
    #[arg(long, short)]
    yes: bool,
    /// Show the draft, and install nothing
    #[arg(long)]
    dry_run: bool,
    /// Make a new draft, even if one is saved
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    sandbox: SandboxFlag,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(here: &Path, args: &Args) -> Result<()> {
    let request = SkillRequest {
        workspace: &Workspace::open(Project::find(here)?).await?,
        description: &args.description.join(" "),
        name: args.name.as_deref(),
    };
    let mut draft = args.draft(&request).await?;
    if !args.yes && !args.dry_run && ui::is_interactive() {
        draft = review(&request, draft).await?;
    } else if args.dry_run || !args.yes {
        let skill = request
            .check(&draft)
            .context(|| "the kept draft cannot be used; --again makes a new one")?;
        let printed = if args.json {
            report(&skill, false)
        } else {
            ui::write(&skill.text)
        };
        let hint = "the same command with --yes installs this draft";
        if !args.dry_run {
            let message = "nothing was installed, since you have not approved the draft";
            return Err(Error::new(message).hint(hint));
        }
        ui::note(format_args!("Dry run: {hint}"));
        return printed;
    } else if !args.json {
        ui::note(&draft);
    }
    let skill = request.install(&draft)?;
    if args.json {
        return report(&skill, true);
    }
    ui::line(format_args!(
        "Installed {}; OpenCode lists it from its next start",
        skill.path
    ))
}

impl Args {
    async fn draft(&self, request: &SkillRequest<'_>) -> Result<String> {
        if let Some(kept) = request.saved_draft()?.filter(|_| !self.again) {
            ui::note("This is the draft from before; --again makes a new one.");
            return Ok(kept);
        }
        let draft = request.draft(self.sandbox.options()).await?.text;
        request.save_draft(Some(&draft))?;
        Ok(draft)
    }
}

fn report(skill: &Skill, installed: bool) -> Result<()> {
    let mut report = json!(skill);
    report["installed"] = installed.into();
    ui::json(&report)
}

/// The draft, with the user's edits, once they say yes.
async fn review(request: &SkillRequest<'_>, mut draft: String) -> Result<String> {
    loop {
        ui::note(format_args!("\n{draft}"));
        let question = match request.check(&draft) {
            Ok(skill) => format!("Install it as {}? [y]es, [n]o, [e]dit:", skill.path),
            Err(error) => format!("It cannot be installed: {}. [n]o, [e]dit:", error.message),
        };
        let interrupted = process::interrupted()?;
        let answer = tokio::select! {
            answer = tokio::task::spawn_blocking(move || ui::ask(&question)) => answer??,
            () = interrupted => String::new(),
        };
        match answer.to_lowercase().as_str() {
            "y" | "yes" if request.check(&draft).is_ok() => return Ok(draft),
            "e" | "edit" => {
                draft = edit(&draft).await?;
                request.save_draft(Some(&draft))?;
            }
            "n" | "no" => {
                request.save_draft(None)?;
                return Err(Error::new("the draft was thrown away"));
            }
            "" => {
                return Err(Error::new("nothing was installed")
                    .hint("the same command shows this draft again"));
            }
            _ => {}
        }
    }
}

async fn edit(draft: &str) -> Result<String> {
    let named = ["VISUAL", "EDITOR"].map(|name| std::env::var(name).unwrap_or_default());
    let usual = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = named
        .iter()
        .find(|it| !it.trim().is_empty())
        .map_or(usual, String::as_str);
    let words =
        shlex::split(editor).filter(|words| !words.is_empty() && !Path::new(editor).is_file());
    let words = words.unwrap_or_else(|| vec![editor.into()]);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("SKILL.md");
    files::write(&file, draft)?;
    let mut command = process::command(&words[0]);
    command.args(&words[1..]).arg(&file);
    let ended = terminal::lend(command, None).await;
    let ended = ended.context(|| format!("cannot start `{editor}`"));
    let status = ended
        .map_err(|error| error.hint("set EDITOR; the draft is kept"))?
        .status;
    if !status.success() {
        ui::warn(format!(
            "`{editor}` ended with {status}, so your edit is ignored"
        ));
        return Ok(draft.into());
    }
    Ok(files::read_text(&file)?.unwrap_or_default())
}
