//! npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::{Folder, Steps};
use crate::error::Result;

/// A script with one of these never ends, rewrites files, or is npm's stand-in for tests.
const UNFIT: [&str; 5] = [
    "no test specified",
    "--watch ",
    "--watchAll ",
    "--fix ",
    "--write ",
];

pub fn detect(folder: &Folder) -> Result<Option<Steps>> {
    let manifest = folder.read("package.json")?;
    let Some(manifest) = manifest.and_then(|text| serde_json::from_str::<Value>(&text).ok()) else {
        return Ok(None);
    };
    let (tool, install) = manager(folder, &manifest);
    let is_fit = |name: &&str| {
        let script = manifest["scripts"][*name].as_str().unwrap_or_default();
        let script = format!("{} ", script.trim());
        script != " " && !UNFIT.iter().any(|sign| script.contains(sign))
    };
    let mut checks: Vec<String> = Vec::new();
    // Types and lint alone prove nothing about behaviour, so they only join real tests.
    if let Some(test) = ["test", "test:ci", "test:unit"].into_iter().find(is_fit) {
        let linters = ["typecheck", "type-check", "lint"];
        let scripts = linters.into_iter().filter(is_fit).chain([test]);
        checks.extend(scripts.map(|script| match script {
            "test" if tool != "bun" => format!("{tool} test"),
            script => format!("{tool} run {script}"),
        }));
    }
    let has_packages = ["dependencies", "devDependencies", "workspaces"]
        .iter()
        .filter_map(|key| manifest.get(*key))
        .any(|list| list.as_object().is_none_or(|list| !list.is_empty()));
    let needs_install = has_packages || !install.contains("--no-");
    Ok(Some(Steps {
        setup: Vec::from_iter(needs_install.then(|| install.to_owned())),
        checks,
        caches: if folder.has(".yarnrc.yml") {
            vec!["node_modules", "/.yarn/install-state.gz"]
        } else {
            vec!["node_modules"]
        },
    }))
}

/// The package manager, and an install that neither writes nor changes a lock file.
fn manager(folder: &Folder, manifest: &Value) -> (&'static str, &'static str) {
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let uses = |tool: &str, locks: &[&str]| {
        locks.iter().any(|lock| folder.has(lock))
            && (declared.is_empty() || declared.starts_with(tool))
    };
    let is_classic_yarn =
        !folder.has(".yarnrc.yml") && (declared.is_empty() || declared.starts_with("yarn@1."));
    if uses("pnpm", &["pnpm-lock.yaml"]) {
        ("pnpm", "pnpm install --frozen-lockfile")
    } else if uses("yarn", &["yarn.lock"]) && is_classic_yarn {
        ("yarn", "yarn install --frozen-lockfile")
    } else if uses("yarn", &["yarn.lock"]) {
        ("yarn", "yarn install --immutable")
    } else if uses("bun", &["bun.lock", "bun.lockb"]) {
        ("bun", "bun install --frozen-lockfile")
    } else if uses("npm", &["package-lock.json", "npm-shrinkwrap.json"]) {
        ("npm", "npm ci")
    } else if declared.starts_with("pnpm") {
        ("pnpm", "pnpm install --no-lockfile")
    } else {
        ("npm", "npm install --no-package-lock")
    }
}
