use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::common::SandboxFlag;
use crate::error::{Error, Result};
use crate::sys::text;
use crate::team::Project;
use crate::ui;
use crate::workflow::{self, Options, Run, RunReport, SavedRun, Source};
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the workflows in .squad/workflows/ and those that are shipped
    List,
    /// Run a workflow's steps in order
    Run(RunArgs),
}

#[derive(Debug, clap::Args)]
struct RunArgs {
    /// A file, or a name from `workflow list` [default: asked for; with --resume, the latest]
    file: Option<PathBuf>,
    /// Give a variable its value; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    var: Vec<(String, String)>,
    /// Check the file and show its steps, and run none
    #[arg(long)]
    dry_run: bool,
    /// Go on with the unfinished run, after its last finished step
    #[arg(long)]
    resume: bool,
    /// Run destructive steps, and merge tasks that no check covers, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    sandbox: SandboxFlag,
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub async fn run(here: &Path, Args { command, json }: Args) -> Result<()> {
    let workspace = &Workspace::open(Project::find(here)?).await?;
    match command {
        Command::List => list(workspace, json),
        Command::Run(args) => start(workspace, args, json).await,
    }
}

async fn start(workspace: &Workspace, args: RunArgs, json: bool) -> Result<()> {
    let source = choose(workspace, &args)?;
    let workflow = source.load()?;
    let _lock = (!args.dry_run)
        .then(|| workflow::lock(workspace, &source))
        .transpose()?;
    let options = Options {
        resume: args.resume,
        yes: args.yes,
        no_sandbox: args.sandbox.no_sandbox,
        output_to_stderr: json,
    };
    let mut run = Run::prepare(workspace, &source, &workflow, args.var, options).await?;
    if args.dry_run {
        for name in run.missing_variables() {
            ui::note(format_args!("It needs --var {name}=VALUE"));
        }
        return preview(&run.report(), json);
    }
    run.ask_for_missing_variables().await?;
    workspace.requests().notice_dead_runner()?;
    let outcome = run.execute().await;
    let report = RunReport {
        error: outcome.as_ref().err().map(Error::to_string),
        ..run.report()
    };
    let printed = match &outcome {
        _ if json => ui::json(&report),
        Ok(()) => print_summary(&report),
        Err(_) => Ok(()),
    };
    outcome.and(printed)
}

fn choose(workspace: &Workspace, args: &RunArgs) -> Result<Source> {
    if let Some(file) = &args.file {
        return Source::find(&workspace.project, file);
    }
    if args.resume {
        return workflow::latest(workspace)?
            .ok_or_else(|| Error::new("no workflow has been run here").hint("leave out --resume"));
    }
    let unnamed = || {
        Error::usage("no workflow was chosen")
            .hint("give a file, or a name from `squad-oc workflow list`")
    };
    if !ui::is_interactive() {
        return Err(unnamed());
    }
    let all = Source::all(&workspace.project)?;
    for (source, number) in all.iter().zip(1..) {
        let loaded = source.load();
        let about = loaded.map_or_else(|error| error.message, |it| it.description);
        let about = text::one_line(&about);
        ui::note(format_args!("{number:>3}. {:<16} {about}", source.name));
    }
    let answer = ui::ask("Which one? [number or name]")?;
    match answer.parse::<usize>() {
        Ok(number) => all.get(number.wrapping_sub(1)).cloned().ok_or_else(unnamed),
        Err(_) if answer.is_empty() => Err(unnamed()),
        Err(_) => Source::find(&workspace.project, Path::new(&answer)),
    }
}

fn list(workspace: &Workspace, json: bool) -> Result<()> {
    let (mut rows, mut objects) = (Vec::new(), Vec::<Value>::new());
    for source in Source::all(&workspace.project)? {
        let loaded = source.load();
        let workflow = loaded.as_ref().ok();
        let file = source.file.as_ref().map(|it| workspace.project.show(it));
        let done = SavedRun::load(workspace, &source)?.map(|saved| saved.done.len());
        objects.push(json!({
            "name": source.name,
            "file": file,
            "description": workflow.map(|it| &it.description),
            "variables": workflow.map(|it| &it.variables),
            "steps": workflow.map(|it| it.steps.len()),
            "unfinished_after": done,
            "error": loaded.as_ref().err().map(Error::to_string),
        }));
        let steps = workflow.map_or("-".into(), |it| it.steps.len().to_string());
        let variables = workflow
            .into_iter()
            .flat_map(|it| it.variables.keys().cloned());
        rows.push([
            source.name.clone(),
            done.map_or(steps.clone(), |done| format!("{done} of {steps} done")),
            variables.collect::<Vec<_>>().join(", "),
            file.unwrap_or_else(|| "shipped".into()),
            loaded.map_or_else(|error| error.to_string(), |it| it.description),
        ]);
    }
    if json {
        return ui::json(&objects);
    }
    ui::table(["name", "steps", "variables", "from", "description"], rows)
}

fn preview(report: &RunReport, json: bool) -> Result<()> {
    if json {
        return ui::json(report);
    }
    for (step, number) in report.steps.iter().zip(1..) {
        let marks = [
            (step.finished, ", finished earlier"),
            (step.destructive, ", destructive"),
            (step.merges, ", merged into your files"),
            (step.makes_checkpoint, ", then a checkpoint"),
        ];
        let marks = marks.into_iter().filter(|(holds, _)| *holds);
        let marks: String = marks.map(|(_, mark)| mark).collect();
        ui::line(format_args!("{number}. {} ({}{marks})", step.id, step.kind))?;
        ui::line(textwrap::indent(&step.does, "     "))?;
    }
    ui::note("Dry run: no step was run");
    Ok(())
}

fn print_summary(report: &RunReport) -> Result<()> {
    let steps = text::count(report.steps.len(), "step");
    ui::line(format_args!(
        "Finished {}: {steps}. Health check: nothing was broken.",
        report.workflow
    ))?;
    for (title, issues) in report.health.iter().flat_map(|health| health.sections()) {
        ui::line(format_args!("  {title}: {}", issues.len()))?;
    }
    match report.branch {
        Some(branch) => ui::line(format_args!("Its checkpoints are on {branch}")),
        None => Ok(()),
    }
}
