//! `[engines]`, which only the user's own settings may hold, and `[engine_for]`, which assigns them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Settings, Tier};
use crate::error::{Error, Result};

pub const OPENCODE: &str = "opencode";
/// Each is also the usual name of its program.
pub const NATIVE_ENGINES: [&str; 4] = [OPENCODE, "claude", "codex", "gemini"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Engines {
    order: Vec<String>,
    pub opencode: OpenCode,
    pub claude: Claude,
    pub codex: Codex,
    pub gemini: Gemini,
    pub commands: BTreeMap<CommandName, CommandEngine>,
}

/// Its models are under `[models]`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenCode {
    program: Option<ProgramName>,
    effort: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claude {
    program: Option<ProgramName>,
    models: ByTier,
    effort: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Codex {
    program: Option<ProgramName>,
    models: ByTier,
    effort: Option<String>,
    pub profile: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gemini {
    program: Option<ProgramName>,
    models: ByTier,
}

/// Any other program that takes a prompt and prints a reply.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandEngine {
    pub run: Words,
    /// The command for a step that must change nothing.
    pub read_only: Option<Words>,
    /// The command that goes on with `{conversation}`.
    pub resume: Option<Words>,
    #[serde(default)]
    models: ByTier,
}

/// A program and its arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Words(pub Vec<String>);

/// A name on PATH, or a full path. A relative path would let a repository supply the program.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct ProgramName(String);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CommandName(pub String);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByTier {
    fast: Option<String>,
    balanced: Option<String>,
    strong: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EngineFor {
    pub member: BTreeMap<String, String>,
    pub kind: ByKind,
    pub tier: ByTier,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByKind {
    pub research: Option<String>,
    pub reading: Option<String>,
    pub code: Option<String>,
    pub tests: Option<String>,
}

impl TryFrom<Vec<String>> for Words {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let names_a_program = words.first().is_some_and(|program| !program.is_empty());
        names_a_program
            .then_some(Self(words))
            .ok_or("expected a program and its arguments")
    }
}

impl TryFrom<String> for ProgramName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let path = Path::new(&name);
        let is_anchored = path.is_absolute() || name.starts_with("~/");
        (is_anchored || path.components().count() == 1)
            .then_some(Self(name))
            .ok_or("expected a program's name, or a path that starts with / or ~/")
    }
}

impl TryFrom<String> for CommandName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if NATIVE_ENGINES.contains(&name.as_str()) {
            return Err(format!("`{name}` is a built-in engine; pick another name"));
        }
        Ok(Self(name))
    }
}

impl ByTier {
    pub fn of(&self, tier: Tier) -> Option<&str> {
        tier.pick([&self.fast, &self.balanced, &self.strong])
            .as_deref()
    }
}

impl EngineFor {
    /// Every engine that is assigned to anything.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let Self { member, kind, tier } = self;
        let kinds = [&kind.research, &kind.reading, &kind.code, &kind.tests];
        let tiers = [&tier.fast, &tier.balanced, &tier.strong];
        let assigned = kinds.into_iter().chain(tiers).flatten();
        member.values().chain(assigned).map(String::as_str)
    }
}

impl Engines {
    /// The engines to try, first choice first. Never empty.
    pub fn order(&self) -> Vec<String> {
        self.order_or(OPENCODE)
    }

    /// The user's order, or `default` alone if they have given none.
    pub fn order_or(&self, default: &str) -> Vec<String> {
        if self.order.is_empty() {
            vec![default.into()]
        } else {
            self.order.clone()
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let commands = self.commands.keys().map(|name| name.0.as_str());
        NATIVE_ENGINES.into_iter().chain(commands)
    }

    pub fn command(&self, engine: &str) -> Option<&CommandEngine> {
        self.commands.get(&CommandName(engine.into()))
    }

    /// What `engine` starts. Fails if there is no such engine.
    pub fn program<'a>(&'a self, engine: &'a str) -> Result<&'a str> {
        match self.command(engine) {
            Some(command) => Ok(&command.run.0[0]),
            None if NATIVE_ENGINES.contains(&engine) => Ok(self.named_program(engine).unwrap_or(engine)),
            None => Err(Error::usage(format!("there is no engine `{engine}`")).hint(format!(
                "use one of {}, or define it under [engines.commands] in ~/.squad-oc/settings.toml",
                self.names().collect::<Vec<_>>().join(", ")
            ))),
        }
    }

    fn named_program(&self, engine: &str) -> Option<&str> {
        let named = match engine {
            OPENCODE => &self.opencode.program,
            "claude" => &self.claude.program,
            "codex" => &self.codex.program,
            "gemini" => &self.gemini.program,
            _ => &None,
        };
        named.as_ref().map(|name| name.0.as_str())
    }

    /// Where the engine's program is. Fails, saying how to get it, if it is not installed.
    pub fn locate(&self, engine: &str) -> Result<PathBuf> {
        let program = self.program(engine)?;
        let path = match program.strip_prefix("~/") {
            Some(rest) => etcetera::home_dir()?.join(rest),
            None => program.into(),
        };
        which::which(path).map_err(|_| {
            let install = |package| format!("install it with `npm install -g {package}`");
            Error::new(format!("`{program}` was not found")).hint(match engine {
                _ if self.named_program(engine).is_some() => {
                    format!("correct engines.{engine}.program in ~/.squad-oc/settings.toml")
                }
                OPENCODE => install("@opencode/cli"),
                "claude" => install("@anthropic-ai/claude-code"),
                "codex" => install("@openai/codex"),
                "gemini" => install("@google/gemini-cli"),
                _ => format!("put it on PATH, or correct [engines.commands.{engine}]"),
            })
        })
    }

    pub fn effort(&self, engine: &str) -> Option<&str> {
        match engine {
            OPENCODE => self.opencode.effort.as_deref(),
            "claude" => self.claude.effort.as_deref(),
            "codex" => self.codex.effort.as_deref(),
            _ => None,
        }
    }
}

impl Settings {
    /// Those in the order, then those that are assigned to something. None is there twice.
    pub fn engines_in_use(&self) -> Vec<String> {
        let mut engines = self.engines.order();
        engines.extend(self.engine_for.names().map(String::from));
        let mut seen = std::collections::HashSet::new();
        engines.retain(|engine| seen.insert(engine.clone()));
        engines
    }

    /// The model that serves `tier` on `engine`; `None` leaves it to the engine.
    pub fn model_of(&self, engine: &str, tier: Tier) -> Option<String> {
        let engines = &self.engines;
        let own = match engine {
            OPENCODE => return self.models.of(tier),
            "claude" => &engines.claude.models,
            "gemini" => &engines.gemini.models,
            "codex" => &engines.codex.models,
            _ => &engines.command(engine)?.models,
        };
        // The vendors' own aliases, which follow their newest models.
        let alias = match engine {
            "claude" => Some(tier.pick(["haiku", "sonnet", "opus"])),
            "gemini" => Some(tier.pick(["flash-lite", "flash", "pro"])),
            _ => None,
        };
        own.of(tier).or(alias).map(String::from)
    }
}
