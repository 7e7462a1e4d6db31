//! The variables that pass into the sandbox.

use regex::regex;

use crate::sys::secrets;

/// What no agent and no check gets, with or without a sandbox: the keys to the repository and to the
/// server, and what would point git away from the checkout.
pub const WITHHELD: [&str; 10] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "OPENCODE_SERVER_PASSWORD",
    "OPENCODE_PASSWORD",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];

/// These name a toolchain or a certificate, which is made readable.
const LOCATIONS: &str = "RUSTUP_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX NVM_DIR VOLTA_HOME ASDF_DIR \
    ASDF_DATA_DIR MISE_DATA_DIR RBENV_ROOT GOROOT JAVA_HOME MAVEN_HOME DOTNET_ROOT ANDROID_HOME SDKROOT \
    DEVELOPER_DIR PIP_FIND_LINKS SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE \
    REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO";

/// These choose a locale, a compiler's options, a proxy or a package mirror.
const SETTINGS: &str = "PATH USER LOGNAME LANG LANGUAGE LC_* TZ TERM CI NO_COLOR \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS \
    PKG_CONFIG_PATH LD_LIBRARY_PATH NIX_CFLAGS_COMPILE NIX_LDFLAGS RUSTFLAGS RUST_BACKTRACE \
    RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL CARGO_BUILD_JOBS CARGO_NET_* CARGO_REGISTRIES_*_INDEX \
    NODE_OPTIONS NPM_CONFIG_REGISTRY COREPACK_NPM_REGISTRY COREPACK_INTEGRITY_KEYS COREPACK_ENABLE_* \
    PYENV_VERSION PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PIP_*INDEX* PIP_TRUSTED_HOST \
    PIP_DEFAULT_TIMEOUT PIP_DISABLE_PIP_VERSION_CHECK UV_INDEX UV_DEFAULT_INDEX UV_*INDEX_URL \
    GOPROXY GOFLAGS GOSUMDB GOPRIVATE GONOSUMDB GOTOOLCHAIN";

/// The names to inherit: the usual ones that hold no credential, and those that match `granted`.
pub fn inherited(granted: &[String]) -> Vec<String> {
    let usual = patterns(LOCATIONS.split(' ').chain(SETTINGS.split(' ')));
    let granted = patterns(granted.iter().map(String::as_str));
    let matches = |patterns: &[glob::Pattern], name: &str| {
        patterns.iter().any(|pattern| pattern.matches(name))
    };
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok()?;
        let is_usual =
            matches(&usual, &name.to_uppercase()) && !is_secret(&value.to_string_lossy());
        (is_usual || matches(&granted, &name)).then_some(name)
    });
    variables.collect()
}

pub fn locations() -> impl Iterator<Item = std::path::PathBuf> {
    LOCATIONS
        .split_whitespace()
        .filter_map(std::env::var_os)
        .map(Into::into)
}

fn patterns<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<glob::Pattern> {
    texts.flat_map(glob::Pattern::new).collect()
}

fn is_secret(value: &str) -> bool {
    let login_in_url = regex!(r"://[^/\s]*:[^/\s]*@|https?://[^/\s]*@");
    login_in_url.is_match(value) || secrets::contains(value)
}

/// Whether a line of a tool's settings may hold a credential.
pub fn holds_a_credential(line: &str) -> bool {
    let words = regex!("auth|token|password|passphrase|secret|credential|header|key");
    words.is_match(&line.to_lowercase()) || is_secret(line)
}
