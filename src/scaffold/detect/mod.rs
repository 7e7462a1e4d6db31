//! How to build and test a project, judged from its files. Nothing is run.

mod folder;
mod node;
mod python;

use std::path::Path;

use serde_json::json;
use toml_edit::Value;

use crate::error::Result;
use folder::Folder;

/// Folders whose manifests belong to something other than the product.
const NOT_PARTS: [&str; 13] = [
    "benches",
    "build",
    "dist",
    "docs",
    "example",
    "examples",
    "fixtures",
    "node_modules",
    "samples",
    "target",
    "third_party",
    "vendor",
    "venv",
];
/// A repository with more parts than this needs a person's choice of checks.
const MAX_PARTS: usize = 8;

/// One ecosystem's commands for one folder.
#[derive(Default)]
struct Steps {
    setup: Vec<String>,
    checks: Vec<String>,
    /// `.gitignore` patterns; a leading `/` is that folder.
    caches: Vec<&'static str>,
}

type Detector = fn(&Folder) -> Result<Option<Steps>>;
const DETECTORS: [Detector; 7] = [
    cargo,
    node::detect,
    python::detect,
    go,
    maven,
    gradle,
    dotnet,
];

/// The values for `squad.toml`.
#[derive(Default)]
pub struct Recipe {
    setup: Vec<Value>,
    checks: Vec<Value>,
    caches: Vec<String>,
}

pub fn recipe(root: &Path) -> Result<Recipe> {
    let top = Folder::top(root)?;
    let is_part = |name: &&String| {
        name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && !NOT_PARTS.contains(&name.as_str())
    };
    let parts = top
        .folders
        .iter()
        .filter(is_part)
        .filter_map(|name| Some((name, top.enter(name)?)));
    let parts: Vec<_> = parts.filter(|(_, part)| !part.is_repository).collect();
    let mut recipe = Recipe::default();
    for detect in DETECTORS {
        // A manifest at the top that has tests is taken to cover those below it.
        let own = detect(&top)?;
        let covers_parts = own.as_ref().is_some_and(|steps| !steps.checks.is_empty());
        recipe.add(own, None);
        if !covers_parts {
            let mut found = Vec::new();
            for (name, part) in &parts {
                found.extend(detect(part)?.map(|steps| (name, steps)));
            }
            for (name, steps) in found.into_iter().take(MAX_PARTS) {
                recipe.add(Some(steps), Some(name));
            }
        }
    }
    if recipe.checks.is_empty() {
        recipe.add(make(&top)?, None);
    }
    Ok(recipe)
}

impl Recipe {
    fn add(&mut self, steps: Option<Steps>, part: Option<&str>) {
        let Steps {
            setup,
            checks,
            caches,
        } = steps.unwrap_or_default();
        let there = |command: String| {
            Value::from(part.map_or(command.clone(), |part| format!("cd {part} && {command}")))
        };
        self.setup.extend(setup.into_iter().map(there));
        self.checks
            .extend(checks.into_iter().map(there).map(|run| match part {
                Some(part) => Value::from_iter([
                    ("run", run),
                    ("paths", Value::from_iter([format!("{part}/**")])),
                ]),
                None => run,
            }));
        for cache in caches {
            let cache = match part {
                Some(part) if cache.starts_with('/') => format!("/{part}{cache}"),
                _ => cache.to_owned(),
            };
            if !self.caches.contains(&cache) {
                self.caches.push(cache);
            }
        }
    }

    /// Each list as TOML, or empty if it has nothing in it.
    pub fn as_toml(&self) -> serde_json::Value {
        let list = |values: &[Value]| {
            let line = Value::from_iter(values).to_string();
            match values {
                [] => String::new(),
                _ if line.len() <= 80 => line,
                _ => {
                    values.iter().fold("[\n".to_owned(), |text, value| {
                        format!("{text}    {value},\n")
                    }) + "]"
                }
            }
        };
        let caches: Vec<Value> = self.caches.iter().map(Value::from).collect();
        json!({ "setup": list(&self.setup), "checks": list(&self.checks), "caches": list(&caches) })
    }
}

fn checked_by(checks: &[&str], caches: &[&'static str]) -> Steps {
    Steps {
        setup: Vec::new(),
        checks: checks.iter().map(ToString::to_string).collect(),
        caches: caches.to_vec(),
    }
}

fn cargo(folder: &Folder) -> Result<Option<Steps>> {
    let Some(manifest) = folder.read("Cargo.toml")? else {
        return Ok(None);
    };
    let check = if manifest.contains("[workspace") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    Ok(Some(checked_by(&[check], &["/target"])))
}

fn go(folder: &Folder) -> Result<Option<Steps>> {
    Ok(folder
        .has("go.mod")
        .then(|| checked_by(&["go test ./..."], &[])))
}

fn maven(folder: &Folder) -> Result<Option<Steps>> {
    let check = format!(
        "{} --batch-mode test",
        folder.wrapper("mvnw").unwrap_or("mvn".into())
    );
    Ok(folder
        .has("pom.xml")
        .then(|| checked_by(&[&check], &["/target", "/*/target"])))
}

fn gradle(folder: &Folder) -> Result<Option<Steps>> {
    let scripts = [
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ];
    let check = format!(
        "{} --no-daemon test",
        folder.wrapper("gradlew").unwrap_or("gradle".into())
    );
    let is_gradle = scripts.iter().any(|name| folder.has(name));
    Ok(is_gradle.then(|| checked_by(&[&check], &[".gradle", "/build", "/*/build"])))
}

fn dotnet(folder: &Folder) -> Result<Option<Steps>> {
    let ending = |end: &str| folder.files.iter().find(|name| name.ends_with(end));
    let Some(file) = [".sln", ".slnx", ".csproj", ".fsproj"]
        .into_iter()
        .find_map(ending)
    else {
        return Ok(None);
    };
    // Named, since dotnet refuses to choose when a folder has several.
    let is_plain = file.starts_with(char::is_alphanumeric)
        && file
            .chars()
            .all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    let check = if is_plain {
        format!("dotnet test \"{file}\"")
    } else {
        "dotnet test".to_owned()
    };
    Ok(Some(checked_by(&[&check], &["**/bin/Debug", "obj"])))
}

fn make(folder: &Folder) -> Result<Option<Steps>> {
    let name = ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .find(|name| folder.has(name));
    let makefile = folder.read(name.unwrap_or_default())?.unwrap_or_default();
    let rules = makefile
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='));
    let targets: Vec<&str> = rules
        .flat_map(|(targets, _)| targets.split_whitespace())
        .collect();
    let target = ["test", "check", "tests"]
        .into_iter()
        .find(|name| targets.contains(name));
    Ok(target.map(|target| checked_by(&[&format!("make {target}")], &[])))
}
