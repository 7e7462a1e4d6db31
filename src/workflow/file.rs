//! A workflow file, read and checked as a whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::step::{Step, WrittenStep, scalar};
use super::template::{braced, is_name};
use crate::error::{Context, Error, Result};

const FORMAT: u32 = 1;
const MAX_STEPS: usize = 200;
/// The day on which the run began.
pub const DATE: &str = "date";

#[derive(Debug, PartialEq)]
pub struct Workflow {
    pub description: String,
    pub variables: BTreeMap<String, Variable>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Variable {
    pub description: String,
    pub default: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `steps`")]
struct WorkflowFile {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    version: Option<u32>,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    variables: BTreeMap<String, Value>,
    steps: Vec<WrittenStep>,
}

impl Workflow {
    pub fn parse(source: &str) -> Result<Self> {
        let options = jsonc_parser::ParseOptions {
            // `["git" "push"]` may as well be a slip for one word as for two.
            allow_missing_commas: false,
            ..Default::default()
        };
        let written: WorkflowFile =
            jsonc_parser::parse_to_serde_value(&source.replace("\r\n", "\n"), &options)?;
        if let Some(version) = written.version.filter(|version| *version != FORMAT) {
            let message = format!("it has version {version}, and this squad-oc reads {FORMAT}");
            return Err(Error::new(message).hint("update squad-oc, or correct `version`"));
        }
        if !(1..=MAX_STEPS).contains(&written.steps.len()) {
            return Err(Error::new(format!(
                "`steps` must hold 1 to {MAX_STEPS} steps"
            )));
        }
        let variables = written.variables.into_iter().map(|(name, value)| {
            let variable =
                Variable::read(&name, &value).context(|| format!("the variable `{name}`"));
            Ok((name, variable?))
        });
        let mut workflow = Self {
            description: written.description.or(written.name).unwrap_or_default(),
            variables: variables.collect::<Result<_>>()?,
            steps: Vec::new(),
        };
        let mut known: BTreeSet<_> = workflow.variables.keys().cloned().collect();
        known.insert(DATE.into());
        for (written, number) in written.steps.into_iter().zip(1..) {
            let id = written.id.clone().unwrap_or(format!("step-{number}"));
            let step = written.read(id.clone());
            let step = step.and_then(|step| workflow.add_step(step, &mut known));
            step.context(|| step_label(number, &id))?;
        }
        Ok(workflow)
    }

    fn add_step(&mut self, step: Step, known: &mut BTreeSet<String>) -> Result<()> {
        if let Some(name) = step.names().into_iter().find(|name| !known.contains(*name)) {
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            let hint = format!(
                "there are {}; write {{{{{{{{ for a literal {{{{",
                known.join(", ")
            );
            let message = format!("{} is neither a variable nor an earlier step", braced(name));
            return Err(Error::new(message).hint(hint));
        }
        let is_output = |name| !self.variables.contains_key(name);
        if let Some(request) = step.request()
            && request.member.names().any(is_output)
        {
            return Err(Error::new(
                "`member` can hold a variable, but not a step's output",
            ));
        }
        if !known.insert(step.id.clone()) {
            return Err(
                Error::new("a variable or an earlier step has that name").hint("rename one")
            );
        }
        self.steps.push(step);
        Ok(())
    }
}

/// How messages name a step.
pub fn step_label(number: usize, id: &str) -> String {
    match id == format!("step-{number}") {
        true => format!("step {number}"),
        false => format!("step {number} ({id})"),
    }
}

impl Variable {
    fn read(name: &str, value: &Value) -> Result<Self> {
        if !is_name(name) {
            return Err(Error::new(
                "a name is a letter, then letters, digits, `_` and `-`",
            ));
        }
        let shape = || Error::new(r#"it must be text, null, or {"description": …, "default": …}"#);
        let plain = |value: &Value| match value {
            Value::Null => Ok(None),
            value => scalar(value).map(Some).ok_or_else(shape),
        };
        let mut variable = Self::default();
        let Value::Object(fields) = value else {
            variable.default = plain(value)?;
            return Ok(variable);
        };
        for (key, value) in fields {
            match key.as_str() {
                "default" => variable.default = plain(value)?,
                "description" => variable.description = plain(value)?.unwrap_or_default(),
                _ => return Err(shape()),
            }
        }
        Ok(variable)
    }
}
