//! Who answers a prompt, on which model, and with which tools.

use std::path::Path;

use serde_json::{Value, json};

use super::project_files;
use super::wire::{Agent, Rule};
use crate::engine::{Access, Failure, FailureKind, Prompt};
use crate::error::{Context, Error, Result};
use crate::sys::{files, frontmatter};

/// The agent for a prompt that names none. No member's id can have a dot in it.
pub const BUILT_IN: &str = "squad-oc.assistant";
pub const BUILT_IN_PROMPT: &str = "You are a careful software engineer. Do exactly what the message asks, \
     base what you say on what you have seen, and answer in the form that it asks for.";
/// Plays an agent that the server has not loaded.
const UNDERSTUDY: &str = "build";

const READING: &[&str] = &["read", "glob", "grep", "external_directory"];
const WORKING: &[&str] = &["edit", "bash", "skill"];

pub struct Casting {
    /// As the user knows the agent.
    pub name: String,
    /// The conversation's permissions, which outrank the agent's.
    pub rules: Vec<Rule>,
    agent: String,
    system: Option<String>,
    effort: Option<String>,
    model: Option<(String, String)>,
}

/// An agent as its file describes it.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub(super) struct Definition {
    model: Option<String>,
    permission: Value,
    tools: serde_json::Map<String, Value>,
    disable: bool,
    #[serde(skip)]
    pub prompt: String,
}

impl Casting {
    /// If the server lacks the agent, and `project` has its file, another agent plays the part.
    pub fn choose(
        agents: &[Agent],
        prompt: &Prompt,
        project: Option<&Path>,
    ) -> Result<Self, Failure> {
        let find = |name: &str| agents.iter().find(|agent| agent.name == name);
        let name = prompt.agent.as_deref().unwrap_or(BUILT_IN);
        let (agent, played) = match (find(name), project) {
            (Some(agent), _) => (Some(agent), None),
            (None, Some(project)) => {
                let played = Definition::read(project, name).map_err(Failure::of_setup)?;
                (played.as_ref().and(find(UNDERSTUDY)), played)
            }
            (None, None) => (None, None),
        };
        let agent = agent.ok_or_else(|| unknown_agent(name, agents))?;
        let own_rules = played.as_ref().map(Definition::rules).unwrap_or_default();
        let own_model = played.as_ref().and_then(|played| played.model.as_ref());
        let model = prompt.model.as_ref().or(own_model);
        let mut rules = restrict(prompt.access, &agent.permission, own_rules);
        let asked_for = prompt.mcp.iter().map(|server| format!("{}_*", server.name));
        rules.extend(asked_for.map(|tools| Rule::new(&tools, "*", "allow")));
        Ok(Self {
            name: name.into(),
            rules,
            effort: prompt.effort.clone(),
            agent: agent.name.clone(),
            model: model.map(|model| split_model(model)).transpose()?,
            system: played.map(|played| played.prompt),
        })
    }

    pub fn message(&self, text: &str) -> Value {
        let mut message = json!({"agent": self.agent, "parts": [{"type": "text", "text": text}]});
        if let Some((provider, model)) = &self.model {
            message["model"] = json!({"providerID": provider, "modelID": model});
        }
        if let Some(effort) = &self.effort {
            message["variant"] = json!(effort);
        }
        if let Some(system) = &self.system {
            message["system"] = json!(system);
        }
        message
    }
}

/// Denies every tool, then repeats the agent's own rules for those that `access` leaves it. So an
/// agent never gains a tool here, and the schemas of the denied ones are not sent to the model.
fn restrict(access: Access, loaded: &[Rule], mut added: Vec<Rule>) -> Vec<Rule> {
    let tools = match access {
        Access::AsConfigured => {
            added.push(Rule::new("question", "*", "deny"));
            return added;
        }
        Access::Work => [READING, WORKING].concat(),
        Access::ReadOnly => READING.to_vec(),
        Access::NoTools => Vec::new(),
    };
    let mut rules = vec![Rule::new("*", "*", "deny")];
    for tool in tools {
        let own = loaded
            .iter()
            .chain(&added)
            .filter(|rule| rule.is_about(tool));
        rules.extend(own.map(|rule| Rule::new(tool, &rule.pattern, &rule.action)));
    }
    rules
}

impl Rule {
    pub(super) fn is_about(&self, tool: &str) -> bool {
        glob::Pattern::new(&self.permission).is_ok_and(|pattern| pattern.matches(tool))
    }
}

impl Definition {
    pub fn read(project: &Path, name: &str) -> Result<Option<Self>> {
        if name == BUILT_IN {
            let prompt = BUILT_IN_PROMPT.into();
            return Ok(Some(Self {
                prompt,
                ..Self::default()
            }));
        }
        let mut agents = project_files::agents(&project.join(project_files::FOLDER))?.into_iter();
        let Some((_, path)) = agents.find(|(found, _)| found == name) else {
            return Ok(None);
        };
        let text = files::read_text(&path)?.unwrap_or_default();
        let definition = Self::parse(&text)
            .context(|| format!("cannot read the frontmatter of {}", path.display()))?;
        Ok(Some(definition).filter(|definition| !definition.disable))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = frontmatter::tidy(text);
        let (yaml, body) = frontmatter::split(&text);
        let definition: Option<Self> = serde_json::from_value(frontmatter::fields(yaml)?)?;
        Ok(Self {
            prompt: body.trim().into(),
            ..definition.unwrap_or_default()
        })
    }

    pub fn rules(&self) -> Vec<Rule> {
        let off = self.tools.iter().filter(|(_, on)| **on == false);
        let off = off.map(|(tool, _)| match tool.as_str() {
            "write" | "patch" => Rule::new("edit", "*", "deny"),
            tool => Rule::new(tool, "*", "deny"),
        });
        let written = entries(&self.permission).flat_map(|(tool, patterns)| {
            entries(patterns).map(move |(pattern, action)| {
                Rule::new(tool, pattern, action.as_str().unwrap_or("deny"))
            })
        });
        off.chain(written).collect()
    }
}

/// The entries of a map, in which a bare value is short for `"*": value`.
fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let map = value.as_object().into_iter().flatten();
    let map = map.map(|(key, value)| (key.as_str(), value));
    map.chain(value.is_string().then_some(("*", value)))
}

fn split_model(model: &str) -> Result<(String, String), Failure> {
    let split = model.split_once('/').map(|(a, b)| (a.into(), b.into()));
    split.ok_or_else(|| {
        let error = Error::new(format!("the model `{model}` has no provider"));
        let hint = "write it as provider/id; `opencode models` lists them";
        Failure::new(FailureKind::UnknownModel, error.hint(hint))
    })
}

fn unknown_agent(name: &str, agents: &[Agent]) -> Failure {
    let internal = [BUILT_IN, "compaction", "summary", "title"];
    let names = agents.iter().map(|agent| agent.name.as_str());
    let names: Vec<_> = names.filter(|name| !internal.contains(name)).collect();
    let error = Error::new(format!("OpenCode has no agent `{name}`")).hint(format!(
        "it has {}; `squad-oc recast` writes the members' agent files",
        names.join(", ")
    ));
    Failure::new(FailureKind::UnknownAgent, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_file_is_read_as_opencode_reads_it() {
        let text = "--- \r\ndescription: Reviews: code\r\npermission:\r\n  bash: deny\r\n---\r\nHi";
        let definition = Definition::parse(text).unwrap();
        assert_eq!(definition.rules(), [Rule::new("bash", "*", "deny")]);
        for text in [text, "Hi", "---\n---\nHi"] {
            assert_eq!(Definition::parse(text).unwrap().prompt, "Hi");
        }
    }

    #[test]
    fn fuzz_agent_files() {
        let seeds = [
            "---\ndescription: Reviews: code\nmodel: a/b\ntools: {bash: false}\n---\nBody\n---\n",
            "---\npermission:\n  edit: &a {\"*\": deny, \"x/[a-z]*\": allow}\n  read: *a\nx: [[1]]\n---\n",
        ];
        crate::sys::fuzz::run(&seeds, |text| {
            let (yaml, body) = frontmatter::split(text);
            assert!(yaml.is_empty() || frontmatter::join(yaml, body) == text);
            for rule in Definition::parse(text).iter().flat_map(Definition::rules) {
                rule.is_about("bash");
            }
        });
    }
}
