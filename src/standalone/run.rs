//! One prompt on the shared server, with its trace.

use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::engine::opencode::{Approver, SharedServer};
use crate::engine::{Activity, Failure, FailureKind, Patience, Prompt, Turn};
use crate::error::{Context, Error, Result};
use crate::report::usage;
use crate::sys::ids;
use crate::team::{Project, Team};
use crate::trace::{self, Span};
use crate::ui;

/// No total limit, since the user can press Ctrl-C. A run that goes silent still fails.
const PATIENCE: Patience = Patience {
    total: Duration::MAX,
    used: Duration::ZERO,
    stall: Duration::from_secs(10 * 60),
};

pub struct Request {
    pub text: String,
    /// A member's id or name, or the name of any agent.
    pub agent: String,
    pub model: Option<String>,
    pub server: SharedServer,
    pub approver: Approver,
}

pub struct Reply {
    /// Holds the failure, if there was one.
    pub turn: Turn,
    pub trace_id: String,
    /// What could not be recorded about the turn.
    pub warnings: Vec<Error>,
}

pub async fn prompt(
    project: &Project,
    request: Request,
    watch: &mut dyn FnMut(Activity),
    stop: &CancellationToken,
) -> Result<Reply> {
    let team = Team::load(project)?;
    // A mistake in the collector's settings is refused before anything is spent.
    trace::otlp::Collector::configured()?;
    let member = team.find(&request.agent);
    let agent = member.map_or(request.agent, |member| member.agent.clone());
    let root = Span::root("squad-oc.run", &ids::random(32), Timestamp::now())
        .attribute("agent", &agent)
        .attribute("prompt_bytes", request.text.len());
    let prompt = Prompt {
        directory: project.root.clone(),
        agent: Some(agent),
        model: request.model,
        title: "squad-oc run".into(),
        text: request.text,
        patience: Some(PATIENCE),
        ..Prompt::default()
    };
    // A trace that cannot be saved is reported below.
    let _recording = trace::Recording::begin(project);
    let turn = send(&request.server, &prompt, request.approver, watch, stop).await;
    let mut turn = turn.unwrap_or_else(|error| Failure::new(FailureKind::Setup, error).into());
    if turn.failure.is_none() && turn.calls.iter().all(|call| call.text.trim().is_empty()) {
        turn.failure = Some(Failure::empty_reply());
    }

    let mut spans = trace::turn_spans(&root, &prompt, &turn);
    let mut root = root.finish(turn.failure.as_ref().map(|it| it.error.to_string()));
    root.session_id = turn.conversation.clone().unwrap_or_default();
    let trace_id = root.trace_id.clone();
    spans.push(root);
    let traced = trace::append(project, &spans).context(|| "the trace was not saved");
    let counted = usage::keep_if_unrecorded(project, &turn).await;
    let counted = counted.context(|| "`squad-oc usage` will not count this run");
    let warnings = traced.err().into_iter().chain(counted.err()).collect();
    Ok(Reply {
        turn,
        trace_id,
        warnings,
    })
}

async fn send(
    server: &SharedServer,
    prompt: &Prompt,
    approver: Approver,
    watch: &mut dyn FnMut(Activity),
    stop: &CancellationToken,
) -> Result<Turn> {
    let prepare = async {
        let connection = server.connect().await?;
        let url = connection.url();
        ui::note(match connection.is_new {
            true => format!("Started OpenCode at {url}; `squad-oc server stop` ends it"),
            false => format!("Attached to OpenCode at {url}"),
        });
        let loaded = connection.load(&prompt.directory).await?;
        if !loaded.is_current {
            ui::note(
                "The server is busy in this project, so it keeps the agents that it has loaded",
            );
        }
        Ok::<_, Error>((connection, loaded))
    };
    let prepared = stop.run_until_cancelled(prepare).await;
    let (connection, _loaded) = prepared.ok_or_else(|| Failure::stopped().error)??;
    Ok(connection.prompt(prompt, approver, watch, stop).await)
}
