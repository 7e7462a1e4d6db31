//! A home folder in which the real engines work offline, with the scripted model as their only provider.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use serde_json::json;

/// Writes OpenCode's global configuration under `home`, and returns the variables that go with it.
///
/// | Model | Dollars per million tokens: input | output | cache read |
/// |---|---|---|---|
/// | `mock/fast` | 1 | 5 | 0.1 |
/// | `mock/balanced` (the default) | 3 | 15 | 0.3 |
/// | `mock/strong` | 15 | 75 | 1.5 |
/// | `mock/unpriced` | | | |
pub fn configure(home: &Path, model_url: &str) -> Vec<(String, OsString)> {
    let limit = json!({"context": 200_000, "output": 8192});
    let priced = |input: f64| {
        let cost = json!({"input": input, "output": input * 5.0, "cache_read": input / 10.0});
        let modalities = json!({"input": ["text", "image"], "output": ["text"]});
        json!({"tool_call": true, "limit": limit, "cost": cost, "modalities": modalities})
    };
    let config = json!({
        "$schema": "https://opencode.ai/config.json",
        "enabled_providers": ["mock"],
        "model": "mock/balanced",
        "small_model": "mock/fast",
        "share": "disabled",
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model_url, "apiKey": "dummy-model-key"},
            "models": {
                "fast": priced(1.0),
                "balanced": priced(3.0),
                "strong": priced(15.0),
                "unpriced": {"tool_call": true, "limit": limit},
            },
        }},
    });
    let folder = home.join(".config/opencode");
    fs::create_dir_all(folder.join("node_modules")).unwrap();
    fs::write(folder.join("opencode.json"), format!("{config:#}\n")).unwrap();
    // With this and node_modules in place, OpenCode takes its plugin kit to be installed.
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    fs::write(folder.join("package-lock.json"), lock.to_string()).unwrap();

    let switches = [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "FREE_MODELS",
        "LSP_DOWNLOAD",
        "DEFAULT_PLUGINS",
        "CLAUDE_CODE",
        "EXTERNAL_SKILLS",
    ];
    let folders = [
        ("CONFIG", ".config"),
        ("DATA", ".local/share"),
        ("STATE", ".local/state"),
        ("CACHE", ".cache"),
    ];
    let mut variables = vec![
        ("HOME".into(), home.into()),
        ("npm_config_offline".into(), "true".into()),
    ];
    variables.extend(switches.map(|name| (format!("OPENCODE_DISABLE_{name}"), "1".into())));
    variables.extend(folders.map(|(name, at)| (format!("XDG_{name}_HOME"), home.join(at).into())));
    variables.extend(configure_others(home, model_url));
    variables
}

/// The same for Claude Code, Codex and Gemini CLI, which keep their own names for models.
fn configure_others(home: &Path, model_url: &str) -> [(String, OsString); 6] {
    let codex = format!(
        "model_provider = 'mock'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeatures.plugins = false\nfeatures.api_key_model_discovery = false\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{model_url}'\nenv_key = 'CODEX_MOCK_KEY'\n"
    );
    let gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    for (file, text) in [
        (".codex/config.toml", codex),
        (".gemini/settings.json", gemini.to_string()),
    ] {
        let path = home.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let (base, key) = (model_url.trim_end_matches("/v1"), "dummy-vendor-key");
    let variables = [
        ("ANTHROPIC_BASE_URL", base),
        ("ANTHROPIC_API_KEY", key),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CODEX_MOCK_KEY", key),
        ("GOOGLE_GEMINI_BASE_URL", base),
        ("GEMINI_API_KEY", key),
    ];
    variables.map(|(name, value)| (name.into(), value.into()))
}
