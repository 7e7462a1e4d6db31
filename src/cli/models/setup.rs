//! The questions of `models setup`. Nothing is written until the last is answered.

use std::path::Path;

use serde_json::json;

use crate::error::{Error, Result};
use crate::settings::{Layer, OPENCODE, Settings, Sources, Tier};
use crate::standalone::models::{self, EngineModels};
use crate::ui;

/// A longer list is left to `squad-oc models`.
const MAX_LISTED: usize = 40;

/// A setting's key, and its new value as TOML; `None` unsets it.
type Change = (String, Option<String>);

pub async fn run(here: &Path, settings: &Settings) -> Result<()> {
    if !ui::is_interactive() {
        return Err(Error::usage("`models setup` asks questions, so it needs a terminal")
            .hint("in a script, use `squad-oc config set --user engines.order '[\"claude\", \"codex\"]'` and the like"));
    }
    let mut installed = models::list(settings, settings.engines.names(), here).await;
    installed.retain(|engine| engine.installed);
    if installed.is_empty() {
        return settings.engines.locate(OPENCODE).map(drop);
    }
    ui::note("Enter keeps the value in brackets, and - clears it.");
    let order = order(&installed)?;
    let names: Vec<_> = order.iter().map(|engine| &engine.engine).collect();
    let mut changes = vec![("engines.order".into(), Some(json!(names).to_string()))];
    for engine in order {
        if settings.engines.command(&engine.engine).is_none() {
            changes.extend(questions_about(engine, settings)?);
        }
    }
    let listed = changes
        .iter()
        .map(|(key, value)| format!("  {key} = {}\n", value.as_deref().unwrap_or("(not set)")));
    ui::note(format_args!("\n{}", listed.collect::<String>().trim_end()));
    if !ui::confirm("Save in ~/.squad-oc/settings.toml?")? {
        return Err(Error::new("nothing was saved"));
    }
    let sources = Sources::of(None)?;
    for (key, value) in changes {
        sources.change(Layer::User, &key, value.as_deref())?;
    }
    ui::line("Saved")
}

fn order(installed: &[EngineModels]) -> Result<Vec<&EngineModels>> {
    let names = |engines: Vec<&EngineModels>| {
        let names: Vec<_> = engines.iter().map(|it| it.engine.as_str()).collect();
        names.join(", ")
    };
    let mut present: Vec<_> = installed.iter().filter(|it| it.order.is_some()).collect();
    present.sort_by_key(|engine| engine.order);
    if present.is_empty() {
        present.push(&installed[0]);
    }
    let all = names(installed.iter().collect());
    ui::note(format_args!("\nInstalled: {all}"));
    let in_use = names(present.clone());
    let question = format!("Engines to use, first choice first [{in_use}]:");
    let chosen = until_valid(&question, |answer| {
        let mut chosen: Vec<&EngineModels> = Vec::new();
        for name in answer.split([',', ' ']).filter(|name| !name.is_empty()) {
            let engine = installed
                .iter()
                .find(|it| it.engine.eq_ignore_ascii_case(name));
            let engine = engine.ok_or_else(|| format!("`{name}` is not an installed engine"))?;
            if chosen.iter().all(|other| other.engine != engine.engine) {
                chosen.push(engine);
            }
        }
        Ok(chosen)
    })?;
    Ok(chosen.filter(|it| !it.is_empty()).unwrap_or(present))
}

fn questions_about(engine: &EngineModels, settings: &Settings) -> Result<Vec<Change>> {
    let name = engine.engine.as_str();
    let opening = engine.problem.as_deref().unwrap_or("offers:");
    ui::note(format_args!("\n{name} {opening}"));
    for (number, model) in (1..).zip(&engine.models).take(MAX_LISTED) {
        ui::note(format!(
            "  {number:>2}  {}  {}",
            model.id, model.description
        ));
    }
    if engine.models.len() > MAX_LISTED {
        ui::note(format_args!(
            "  and more, which `squad-oc models --engine {name}` lists"
        ));
    }
    let table = if name == OPENCODE {
        "models".into()
    } else {
        format!("engines.{name}.models")
    };
    let mut changes = Vec::new();
    for tier in Tier::ALL.map(Tier::name) {
        let question = format!("The {tier} tier, by number or name");
        let key = format!("{table}.{tier}");
        let read = |answer: &str| model(engine, answer);
        changes.extend(change(key, &question, &engine.tiers[tier], read)?);
    }
    let mut efforts: Vec<&str> = Vec::new();
    for effort in engine.models.iter().flat_map(|model| &model.efforts) {
        efforts.extend(Some(effort.as_str()).filter(|effort| !efforts.contains(effort)));
    }
    // Gemini CLI has no such setting.
    if name != "gemini" {
        let known = if efforts.is_empty() {
            "such as low or high".into()
        } else {
            efforts.join(", ")
        };
        let check = |answer: &str| match answer.to_lowercase() {
            effort if efforts.is_empty() || efforts.contains(&effort.as_str()) => Ok(effort),
            _ => Err(format!("`{answer}` is not one of {known}")),
        };
        let key = format!("engines.{name}.effort");
        let question = format!("Reasoning effort ({known})");
        changes.extend(change(key, &question, &engine.effort, check)?);
    }
    if name == "codex" {
        let present = &settings.engines.codex.profile;
        let key = "engines.codex.profile".into();
        changes.extend(change(key, "Profile", present, |it| Ok(it.into()))?);
    }
    Ok(changes)
}

fn model(engine: &EngineModels, answer: &str) -> Result<String, String> {
    if let Ok(number) = answer.parse::<usize>() {
        let model = engine.models.get(number.wrapping_sub(1));
        return model
            .map(|model| model.id.clone())
            .ok_or_else(|| format!("no model has the number {number}"));
    }
    let is_listed = engine.models.iter().any(|model| model.id == answer);
    match answer.split_once('/') {
        _ if is_listed => {}
        None | Some(("", _) | (_, "")) if engine.engine == OPENCODE => {
            return Err("write it as provider/id".into());
        }
        _ => ui::warn(format_args!("{} does not list `{answer}`", engine.engine)),
    }
    Ok(answer.into())
}

fn change(
    key: String,
    question: &str,
    present: &Option<String>,
    read: impl Fn(&str) -> Result<String, String>,
) -> Result<Option<Change>> {
    let present = present.as_deref().unwrap_or("its default");
    let question = format!("{question} [{present}]:");
    let value = until_valid(&question, |answer| {
        (answer != "-").then(|| read(answer)).transpose()
    })?;
    Ok(value.map(|value| (key, value.map(|text| json!(text).to_string()))))
}

/// `None` for an empty answer.
fn until_valid<T>(question: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    loop {
        let answer = ui::ask(question)?;
        match (!answer.is_empty()).then(|| read(&answer)).transpose() {
            Ok(value) => return Ok(value),
            Err(problem) => ui::note(problem),
        }
    }
}
