//! Finding the token that belongs to a host.

use std::time::Duration;

use http::HeaderValue;

use super::site::{Site, variable};
use crate::error::{Context, Error, Result};
use crate::sys::{process, secrets, text};

/// The `Authorization` header. `command` is the user's own way to get a token, if they have one.
pub async fn find(site: &Site, command: &[String]) -> Result<HeaderValue> {
    let from_environment = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN"));
    let token = match (command, from_environment) {
        ([program, args @ ..], _) if site.is_known => printed_by(program, args)
            .await
            .context(|| "your `github.token_command` failed")?,
        (_, Some(token)) if site.is_known => token,
        _ => from_gh(site).await?,
    };
    secrets::register(&token);
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))
        .context(|| "the GitHub token is not one line of text")?;
    header.set_sensitive(true);
    Ok(header)
}

async fn from_gh(site: &Site) -> Result<String> {
    let host = &site.host;
    let args = ["auth", "token", "--hostname", host].map(String::from);
    printed_by("gh", &args).await.map_err(|error| {
        let variables = if site.is_known {
            "GH_TOKEN".into()
        } else {
            format!("GH_TOKEN and GH_HOST={host}")
        };
        (error.context(format!("there is no GitHub token for {host}"))).hint(format!(
            "set {variables}, or run `gh auth login --hostname {host}`"
        ))
    })
}

async fn printed_by(program: &str, args: &[String]) -> Result<String> {
    let mut command = process::command(program);
    command.args(args);
    let output = process::capture(command, b"", Duration::from_secs(30)).await?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if output.status.success() && !token.is_empty() {
        return Ok(token);
    }
    let said = secrets::scrub(&String::from_utf8_lossy(&output.stderr));
    let said = text::one_line(&said);
    Err(Error::new(format!("`{program}` gave no token: {said}")))
}
