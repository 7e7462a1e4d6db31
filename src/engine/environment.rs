//! The variables that an engine's program is started with.

use tokio::process::Command;

use crate::sandbox::WITHHELD;
use crate::sys::mark::WORKER;

const LOOPBACK: &str = "127.0.0.1,localhost,::1";
/// Each names a file or folder that a login or a connection needs.
const PATHS: &str = "GOOGLE_APPLICATION_CREDENTIALS NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR \
    AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AWS_CA_BUNDLE \
    OPENCODE_CONFIG OPENCODE_CONFIG_DIR CLAUDE_CONFIG_DIR CODEX_HOME CODEX_CA_CERTIFICATE";

/// Keeps the user's logins working, in whatever folder the program starts.
pub fn keep_logins(command: &mut Command) {
    // OpenCode's plugins save a refreshed token by calling their own server, with its password.
    let lists = ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
    let direct = proxy_exceptions(&lists);
    command.env("NO_PROXY", &direct).env("no_proxy", &direct);
    for name in PATHS.split_whitespace() {
        if let Some(path) = std::env::var_os(name).and_then(|it| std::path::absolute(it).ok()) {
            command.env(name, path);
        }
    }
}

/// For a program that works tasks: removes the credentials for the repository.
pub fn for_tasks(command: &mut Command) {
    for name in WITHHELD {
        command.env_remove(name);
    }
    command.env(WORKER, "1");
}

/// The user's lists of hosts that are reached directly, and loopback.
fn proxy_exceptions(lists: &[String]) -> String {
    let listed = lists.iter().map(String::as_str).chain([LOOPBACK]);
    let mut hosts = Vec::new();
    for host in listed.flat_map(|list| list.split(',')).map(str::trim) {
        if !host.is_empty() && !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    // `*` means "every host" only when it is the whole list.
    if hosts.contains(&"*") {
        "*".into()
    } else {
        hosts.join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_joins_the_users_proxy_exceptions() {
        let joined = |lists: [&str; 2]| proxy_exceptions(&lists.map(String::from));
        assert_eq!(joined(["", ""]), LOOPBACK);
        let both = joined(["a.test, localhost", "b.test"]);
        assert_eq!(both, "a.test,localhost,b.test,127.0.0.1,::1");
        assert_eq!(joined(["*", ""]), "*");
    }
}
