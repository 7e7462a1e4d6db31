//! uv, Poetry and pip. Packages go into a `.venv` inside the checkout.

use serde_json::Value;

use super::{Folder, Steps};
use crate::error::Result;

const VENV_PYTHON: &str = if cfg!(windows) {
    ".venv\\Scripts\\python"
} else {
    ".venv/bin/python"
};
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const REQUIREMENTS: [&str; 4] = [
    "requirements.txt",
    "requirements-dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
];
/// Not `__pycache__`: within one second, an edit of equal length can leave stale bytecode looking fresh.
const CACHES: [&str; 2] = [".venv", "*.egg-info"];

pub fn detect(folder: &Folder) -> Result<Option<Steps>> {
    let project = folder.read("pyproject.toml")?.unwrap_or_default();
    let project: Value = toml_edit::de::from_str(&project).unwrap_or_default();
    let packages = packages(folder, &project);
    let tests = Tests::find(folder, &project)?;
    let make_venv = format!("{PYTHON} -m venv .venv");
    let (setup, python) = if folder.has("uv.lock") {
        let sync = "uv sync --locked --all-extras".to_owned();
        (vec![sync], "uv run --with pytest python")
    } else if folder.has("poetry.lock") {
        // Poetry uses a `.venv` that exists, in place of one under the home folder.
        (vec![make_venv, "poetry install".to_owned()], VENV_PYTHON)
    } else if packages.is_empty() && !matches!(tests, Tests::Pytest) {
        (Vec::new(), PYTHON)
    } else {
        let runner = matches!(tests, Tests::Pytest).then(|| "pytest".to_owned());
        let packages: Vec<String> = packages.into_iter().chain(runner).collect();
        let install = format!("{VENV_PYTHON} -m pip install {}", packages.join(" "));
        (vec![make_venv, install], VENV_PYTHON)
    };
    let check = match tests {
        Tests::None if setup.is_empty() => return Ok(None),
        Tests::None => None,
        Tests::Django => Some("manage.py test".to_owned()),
        Tests::Pytest => Some("-m pytest".to_owned()),
        Tests::Unittest(start) => Some(format!("-m unittest discover -s {start}")),
    };
    Ok(Some(Steps {
        checks: Vec::from_iter(check.map(|check| format!("{python} -B {check}"))),
        caches: if setup.is_empty() {
            Vec::new()
        } else {
            CACHES.to_vec()
        },
        setup,
    }))
}

/// Arguments for `pip install`.
fn packages(folder: &Folder, project: &Value) -> Vec<String> {
    let listed = REQUIREMENTS.iter().filter(|name| folder.has(name));
    let mut packages: Vec<String> = listed.map(|name| format!("-r {name}")).collect();
    let quoted = |list: &Value| -> Vec<String> {
        let is_plain = |name: &&str| {
            name.starts_with(char::is_alphanumeric)
                && !name.contains(['"', '$', '`', '\\', '%', '\n'])
        };
        let items = list.as_array().into_iter().flatten();
        let names = items.filter_map(Value::as_str).filter(is_plain);
        names.map(|name| format!("\"{name}\"")).collect()
    };
    let groups = ["test", "tests", "testing", "dev"];
    let extras = &project["project"]["optional-dependencies"];
    let extra = groups.into_iter().find(|name| extras.get(name).is_some());
    let has_sources =
        project.get("project").is_some() && folder.folders.iter().any(|name| name == "src");
    if folder.has("setup.py") || project.get("build-system").is_some() || has_sources {
        packages.push(extra.map_or("-e .".to_owned(), |extra| format!("-e \".[{extra}]\"")));
    } else {
        // An application that was never meant to be built: only what it depends on.
        packages.extend(quoted(&project["project"]["dependencies"]));
        packages.extend(quoted(&extras[extra.unwrap_or_default()]));
    }
    for name in groups {
        packages.extend(quoted(&project["dependency-groups"][name]));
    }
    packages
}

enum Tests {
    None,
    Django,
    Pytest,
    /// All in this one folder, and written for the standard library alone.
    Unittest(&'static str),
}

impl Tests {
    /// More files than this are not read to see whether pytest could be spared.
    const MAX_READ: usize = 20;

    fn find(top: &Folder, project: &Value) -> Result<Self> {
        let is_test = |name: &&String| {
            name.ends_with("_test.py") || name.starts_with("test") && name.ends_with(".py")
        };
        if top.has("pytest.ini")
            || top.has("conftest.py")
            || project["tool"].get("pytest").is_some()
        {
            return Ok(Self::Pytest);
        } else if top.has("manage.py") {
            return Ok(Self::Django);
        }
        let mut found = Self::None;
        for start in [".", "tests", "test"] {
            let below = top.enter(start);
            let Some(folder) = below.as_ref().or((start == ".").then_some(top)) else {
                continue;
            };
            let mut nested = folder.folders.iter().filter_map(|name| folder.enter(name));
            let names: Vec<&String> = folder.files.iter().filter(is_test).collect();
            if start != "." && nested.any(|nested| nested.files.iter().any(|name| is_test(&name)))
                || names.len() > Self::MAX_READ
            {
                return Ok(Self::Pytest);
            }
            for name in names {
                let text = folder.read(name)?.unwrap_or_default();
                let is_plain = name.starts_with("test")
                    && text.contains("TestCase")
                    && !text.contains("pytest")
                    && !text.contains("\ndef test");
                found = match found {
                    Self::None if is_plain => Self::Unittest(start),
                    Self::Unittest(same) if is_plain && same == start => found,
                    _ => return Ok(Self::Pytest),
                };
            }
        }
        Ok(found)
    }
}
