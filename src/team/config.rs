//! `.squad/config.json`. Keys that this program does not know are kept, in their order.

use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value};

use super::Project;
use crate::error::{Context, Error, Result};
use crate::sys::document::Document;
use crate::sys::files;

const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub values: Map<String, Value>,
}

impl Config {
    pub fn path(project: &Project) -> PathBuf {
        project.local_dir().join("config.json")
    }

    /// Empty if there is no file, as in many teams made by the original Squad.
    pub fn load(project: &Project) -> Result<Self> {
        let path = Self::path(project);
        match files::read_text(&path)? {
            Some(text) => Self::parse(&text, &path),
            None => Ok(Self::default()),
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let values: Map<String, Value> = serde_json::from_str(text)
            .context(|| format!("cannot read {}", path.display()))
            .map_err(|error| error.hint("correct the JSON, or restore the file from git"))?;
        match values.get("version").and_then(Value::as_u64) {
            Some(version) if version > VERSION => Err(Error::new(format!(
                "{} has version {version}, and this squad-oc reads version {VERSION}",
                path.display()
            ))
            .hint("install a newer squad-oc")),
            _ => Ok(Self { values }),
        }
    }

    /// The text under `key`; an empty one counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        let text = self.values.get(key)?.as_str()?;
        (!text.is_empty()).then_some(text)
    }

    /// The team's folder, if it is linked or externalized.
    pub fn team_location(&self) -> Option<&str> {
        self.get("linkPath").or(self.get("externalPath"))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.values.insert(key.to_owned(), value.into());
    }

    pub fn remove(&mut self, key: &str) {
        self.values.shift_remove(key);
    }

    /// The file's new content. It keeps the present file's layout, so undoing a change restores every byte.
    pub fn to_bytes(&self, project: &Project) -> Result<Vec<u8>> {
        let path = Self::path(project);
        let Some(bytes) = files::read_bytes(&path)? else {
            return Ok((serde_json::to_string_pretty(&self.values)? + "\n").into_bytes());
        };
        let mut document = Document::parse(&bytes, &path)?;
        let old = Self::parse(&document.text, &path)?;
        for key in old.values.keys() {
            if !self.values.contains_key(key) {
                edit(&mut document, key, None)?;
            }
        }
        for (key, value) in &self.values {
            if old.values.get(key) != Some(value) {
                edit(&mut document, key, Some(value))?;
            }
        }
        Ok(document.to_bytes())
    }
}

/// Sets or removes one top-level key. Removing a key that was just added is its exact inverse.
fn edit(document: &mut Document, key: &str, value: Option<&Value>) -> Result<()> {
    // A merge can leave a key there twice, and the last one counts.
    while edit_once(document, key, value)? && value.is_none() {}
    Ok(())
}

/// False if there was nothing to do.
fn edit_once(document: &mut Document, key: &str, value: Option<&Value>) -> Result<bool> {
    let text = &document.text;
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?;
    let Some(ast::Value::Object(object)) = parsed.value else {
        return Err(Error::new("config.json does not hold a JSON object"));
    };
    let (all, inside) = (&object.properties, object.start() + 1);
    let place = all.iter().rposition(|found| found.name.as_str() == key);
    let (range, new) = match (place, value) {
        (None, None) => return Ok(false),
        (Some(place), Some(value)) => {
            let old = &all[place].value;
            (old.start()..old.end(), value.to_string())
        }
        (Some(0), None) => match all.get(1) {
            Some(next) => (all[0].start()..next.start(), String::new()),
            None => (inside..all[0].end(), String::new()),
        },
        (Some(_), None) => {
            let copies = all.windows(2).filter(|pair| pair[1].name.as_str() == key);
            let copies: Vec<_> = copies.map(|pair| pair[0].end()..pair[1].end()).collect();
            for range in copies.into_iter().rev() {
                document.text.replace_range(range, "");
            }
            return Ok(true);
        }
        (None, Some(value)) => {
            let pair = format!("{}: {value}", Value::from(key));
            match all.first().zip(all.last()) {
                Some((first, last)) => {
                    let indent = &text[inside..first.start()];
                    (last.end()..last.end(), format!(",{indent}{pair}"))
                }
                None => (inside..inside, pair),
            }
        }
    };
    document.text.replace_range(range, &new);
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_config_edits() {
        let seeds = [
            "{\n  \"version\": 1,\n  \"a\": {\"b\": [1, \"}\"]},\n  \"theme\": \"x\"\n}\n",
            "{ }",
        ];
        crate::sys::fuzz::run(&seeds, |text| {
            let path = Path::new("config.json");
            let Ok(old) = Config::parse(text, path) else {
                return;
            };
            let mut document = Document::parse(text.as_bytes(), path).unwrap();
            let read = |document: &Document| Config::parse(&document.text, path).unwrap();
            edit(&mut document, "new", Some(&"\"".into())).unwrap();
            assert_eq!(read(&document).get("new"), Some("\""));
            edit(&mut document, "new", None).unwrap();
            assert_eq!(document.to_bytes(), text.as_bytes());
            for key in old.values.keys().take(3) {
                edit(&mut document, key, None).unwrap();
                assert!(!read(&document).values.contains_key(key));
            }
        });
    }

    #[test]
    fn a_key_that_is_there_twice_can_be_set_and_removed() {
        let mut document = Document::parse(br#"{"a": 1, "b": 2, "a": 3}"#, Path::new("")).unwrap();
        edit(&mut document, "a", Some(&4.into())).unwrap();
        assert_eq!(document.text, r#"{"a": 1, "b": 2, "a": 4}"#);
        edit(&mut document, "a", None).unwrap();
        assert_eq!(document.text, r#"{"b": 2}"#);
    }
}
