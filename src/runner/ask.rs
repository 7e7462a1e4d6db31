//! One prompt on a task's behalf: who answers it, the budget, the record and the trace.

use std::path::PathBuf;

use super::choice::{Choice, Occasion};
use super::job::{Halt, Job};
use super::zones::Zones;
use crate::engine::opencode::for_others;
use crate::engine::{
    Access, Activity, Engine, Failure, FailureKind, ModelCall, Patience, Prompt, Turn,
    UNKNOWN_MODEL,
};
use crate::error::Result;
use crate::settings::Tier;
use crate::task::{Event, Hold, ModelUse, Spend, Step, Task};
use crate::team::Member;
use crate::trace;

pub struct Ask<'a> {
    /// `None` is the built-in agent.
    pub member: Option<&'a Member>,
    pub tier: Tier,
    pub directory: PathBuf,
    pub access: Access,
    pub text: String,
    pub resume: Option<String>,
}

pub struct Answer {
    pub conversation: Option<String>,
    pub reply: String,
    /// Why the agent did not finish, where that is its own doing or the prompt's.
    pub failure: Option<String>,
}

/// A conversation that can be gone on with.
pub struct Said {
    engine: String,
    /// Its prompts, for another engine that has to start from the beginning.
    prompts: String,
}

impl Job<'_> {
    pub(super) fn occasion<'a>(&'a self, member: Option<&'a Member>) -> Occasion<'a> {
        Occasion {
            settings: &self.workspace.settings,
            environment: &self.runner.engines.environment,
            task: &self.task,
            member,
            team_model: self.team.coordinator_model.as_deref(),
        }
    }

    /// Whether the strong tier would give `author` another model than the one they have had.
    pub(super) fn has_stronger_model(&self, author: &Member) -> bool {
        let task = Task {
            escalated: true,
            ..self.task.clone()
        };
        let strong = Occasion {
            task: &task,
            ..self.occasion(Some(author))
        }
        .choices(Tier::Strong)
        .swap_remove(0);
        let present = self
            .occasion(Some(author))
            .choices(task.tier)
            .swap_remove(0);
        let is_set = self
            .workspace
            .settings
            .model_of(&strong.engine, Tier::Strong)
            .is_some();
        strong.engine != present.engine || is_set && strong.model != present.model
    }

    pub(super) async fn ask(&mut self, ask: Ask<'_>) -> Result<Answer, Halt> {
        let mut choices = self.occasion(ask.member).choices(ask.tier);
        Zones::read(&self.workspace.settings, Some(&self.workspace.ledger))?.steer(&mut choices);
        let earlier = ask.resume.as_ref().and_then(|id| self.said.remove(id));
        let prompts = match &earlier {
            Some(earlier) => format!("{}\n\n# Since then\n\n{}", earlier.prompts, ask.text),
            None => ask.text.clone(),
        };
        let mut prompt = self.prompt_for(&ask).await?;
        loop {
            let (engine, choice) = self.available(&choices, ask.access)?;
            if let Some(hold) = self.workspace.admit_prompt(&self.task)? {
                return Err(Halt::Task(hold));
            }
            let goes_on = earlier
                .as_ref()
                .is_some_and(|earlier| earlier.engine == choice.engine);
            prompt.resume = ask.resume.clone().filter(|_| goes_on);
            prompt.text = if goes_on { &ask.text } else { &prompts }.clone();
            prompt.model = choice.model.clone();
            prompt.effort = self
                .workspace
                .settings
                .engines
                .effort(&choice.engine)
                .map(String::from);
            let (turn, overspent) = self.converse(engine, &choice, &prompt).await?;
            let failure = match (turn.failure, overspent) {
                (None, _) => None,
                (Some(_), Some(hold)) => return Err(Halt::Task(hold)),
                (
                    Some(Failure {
                        kind: FailureKind::Limited { until },
                        error,
                    }),
                    _,
                ) => {
                    self.pause_for_limit(&choice, until, &error);
                    continue;
                }
                (Some(failure), _) => Some(self.blame(failure, &choice)?),
            };
            let said = Said {
                engine: choice.engine,
                prompts,
            };
            self.said
                .extend(turn.conversation.clone().map(|id| (id, said)));
            return Ok(Answer {
                conversation: turn.conversation,
                reply: turn.reply,
                failure,
            });
        }
    }

    /// Without what depends on the engine.
    async fn prompt_for(&mut self, ask: &Ask<'_>) -> Result<Prompt> {
        let enclosure = Some(self.checkout().await?.enclosure()?.clone());
        let (project, limits) = (
            &self.workspace.project.root,
            &self.workspace.settings.limits,
        );
        let servers = self
            .task
            .wishes
            .mcp
            .iter()
            .filter(|_| self.occasion(ask.member).is_own_work());
        Ok(Prompt {
            directory: ask.directory.clone(),
            agent: ask.member.map(|member| member.agent.clone()),
            model: None,
            effort: None,
            mcp: servers
                .map(|name| for_others::mcp_server(project, name))
                .collect::<Result<_>>()?,
            title: format!("squad-oc {}", self.task.reference()),
            text: String::new(),
            access: ask.access,
            resume: None,
            patience: Some(Patience {
                total: limits.step(),
                stall: limits.stall(),
            }),
            enclosure,
        })
    }

    /// Sends the prompt, recording each call's cost as it comes and stopping at a limit.
    async fn converse(
        &mut self,
        engine: &dyn Engine,
        choice: &Choice,
        prompt: &Prompt,
    ) -> Result<(Turn, Option<Hold>)> {
        self.record(Event::Asked(ModelUse {
            step: self.task.running.unwrap_or(Step::Work),
            engine: choice.engine.clone(),
            tier: choice.tier,
            requested: choice.model.clone(),
            why: choice.why.clone(),
            reported: UNKNOWN_MODEL.into(),
            calls: 0,
        }))?;
        let (workspace, id, stop) = (self.workspace, self.task.id, self.stop.child_token());
        let mut overspent = Ok(None);
        let mut watch = |activity| match activity {
            Activity::Spent(call) => {
                let counted = workspace.ledger.count_call(Some(id), &choice.engine, &call);
                let task = counted
                    .and_then(|()| workspace.ledger.record(id, Event::Spent(spend_of(&call))));
                let verdict = task.and_then(|task: Task| workspace.overspent(&task));
                // The last call of a turn has been paid for, so its work may as well be used.
                if !matches!(verdict, Ok(None)) && call.finish.as_deref() != Some("stop") {
                    overspent = verdict;
                    stop.cancel();
                }
            }
            Activity::Tool { name, subject } => self.runner.show(id, format!("{name} {subject}")),
            Activity::Retrying { cause, .. } => self
                .runner
                .show(id, format!("the provider is retried: {cause}")),
            Activity::Text(_) => {}
        };
        let _recording = trace::Recording::begin(&workspace.project)?;
        let turn = engine.prompt(prompt, &mut watch, &stop).await;
        self.task = workspace.ledger.get(id)?;
        self.trace_turn(prompt, &turn)?;
        Ok((turn, overspent?))
    }

    fn trace_turn(&mut self, prompt: &Prompt, turn: &Turn) -> Result<()> {
        let mut span = std::mem::take(&mut self.span);
        if let Some(member) = &prompt.agent {
            span = span.attribute("agent", member);
        }
        if let Some(used) = self.task.uses.last() {
            span = span
                .attribute("squad.engine", &used.engine)
                .attribute(
                    "squad.model.requested",
                    used.requested.as_deref().unwrap_or("default"),
                )
                .attribute("squad.model.why", &used.why)
                .attribute("squad.model.reported", &used.reported);
        }
        self.span = span;
        trace::append(
            &self.workspace.project,
            &trace::turn_spans(&self.span, prompt, turn),
        )
    }
}

fn spend_of(call: &ModelCall) -> Spend {
    let (tokens, is_known) = (call.tokens.total(), call.model != UNKNOWN_MODEL);
    Spend {
        usd: call.cost.unwrap_or_default(),
        tokens,
        unpriced_calls: u32::from(call.cost.is_none() && (tokens > 0 || !is_known)),
        unmeasured_calls: u32::from(tokens == 0 && !is_known),
        models: vec![format!("{}/{}", call.provider, call.model)],
    }
}
