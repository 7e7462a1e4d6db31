//! Choosing the agent and the model for a prompt.

use std::path::Path;

use super::api::{Agent, Api, Casting};
use super::models::default_model;
use crate::engine::config::{AgentFile, BUILT_IN_AGENT, Permissions};
use crate::engine::{Failure, FailureKind, Prompt};
use crate::error::{Error, Result};

/// Stands in for an agent that the server has not loaded.
const STAND_IN: &str = "build";

impl Casting {
    /// For `agent`, with no rules of the conversation's own.
    pub async fn of(api: &dyn Api, agent: &Agent, prompt: &Prompt) -> Result<Self, Failure> {
        let (model, variant) = match (&prompt.model, &agent.model) {
            (Some(model), _) => (model.clone(), None),
            (None, Some(model)) => (model.clone(), agent.variant.clone()),
            (None, None) => (default_model(api).await?, None),
        };
        Ok(Self {
            name: agent.name.clone(),
            agent: agent.name.clone(),
            model: Some(split_model(&model)?),
            variant: prompt.effort.clone().or(variant),
            ..Self::default()
        })
    }

    /// For an agent that has a file in `project`, though the server has not read it yet.
    pub async fn with_stand_in(
        api: &dyn Api,
        name: &str,
        project: &Path,
        prompt: &Prompt,
    ) -> Result<Option<Self>, Failure> {
        let Some(file) = AgentFile::find(project, name).map_err(Failure::of_setup)? else {
            return Ok(None);
        };
        let agent = Agent {
            name: STAND_IN.into(),
            model: file.fields["model"].as_str().map(String::from),
            variant: None,
        };
        Ok(Some(Self {
            name: name.into(),
            rules: Permissions::of(name, &[], &file.fields).rules,
            system: Some(file.prompt),
            ..Self::of(api, &agent, prompt).await?
        }))
    }
}

pub fn find_agent<'a>(agents: &'a [Agent], name: &str) -> Result<&'a Agent, Failure> {
    agents.iter().find(|agent| agent.name == name).ok_or_else(|| {
        let internal = [BUILT_IN_AGENT, "compaction", "summary", "title"];
        let names = agents.iter().map(|agent| agent.name.as_str());
        let names: Vec<_> = names.filter(|name| !internal.contains(name)).collect();
        let error = Error::new(format!("OpenCode has no agent `{name}`")).hint(format!(
            "it has {}; `squad-oc recast` writes the members' agent files, and `squad-oc doctor` checks them",
            names.join(", ")
        ));
        Failure::new(FailureKind::UnknownAgent, error)
    })
}

pub fn split_model(model: &str) -> Result<(String, String), Failure> {
    let split = model.split_once('/').map(|(a, b)| (a.into(), b.into()));
    split.ok_or_else(|| {
        let error = Error::new(format!("the model `{model}` has no provider"));
        let hint = "write it as provider/id; `squad-oc models` lists them";
        Failure::new(FailureKind::UnknownModel, error.hint(hint))
    })
}
