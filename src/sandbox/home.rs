//! A checkout's private home folder: package caches, the user's mirrors, and links to toolchains.

use std::path::{Path, PathBuf};

use super::environment;
use crate::error::Result;
use crate::sys::files;

/// Settings that name a package mirror, from the home folder.
const SETTINGS: &str = ".npmrc .yarnrc .yarnrc.yml .cargo/config.toml .cargo/config .pip/pip.conf \
    .config/pip/pip.conf .config/uv/uv.toml .config/go/env .m2/settings.xml";
/// Variables that move some of those settings elsewhere.
const MOVED: [(&str, &str); 3] = [
    (".cargo", "CARGO_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
];

/// What every private home starts from. Paths are relative to it.
#[derive(Debug)]
pub struct HomeSeed {
    pub files: Vec<(PathBuf, String)>,
    /// Each symbolic link, and its target.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// The user's package settings, without the lines that may hold a credential.
pub fn settings(home: &Path) -> Vec<(PathBuf, String)> {
    let read = |name: &str| {
        let text = files::read_text(&original(Path::new(name), home)).ok()??;
        Some((name.into(), without_credentials(&text)))
    };
    SETTINGS.split_whitespace().filter_map(read).collect()
}

fn original(name: &Path, home: &Path) -> PathBuf {
    let moved = MOVED.iter().find_map(|(usual, variable)| {
        let (rest, place) = (name.strip_prefix(usual).ok()?, std::env::var_os(variable)?);
        Some(Path::new(&place).join(rest).components().collect())
    });
    moved.unwrap_or_else(|| home.join(name))
}

fn without_credentials(text: &str) -> String {
    // Maven keeps its logins together, in elements that span lines.
    let around_logins = text
        .split_once("<servers>")
        .zip(text.rsplit_once("</servers>"));
    let text = around_logins.map_or(text.into(), |((before, _), (_, after))| {
        before.to_owned() + after
    });
    let is_table = |line: &str| line.starts_with('[') && line.trim_end().ends_with(']');
    let lines = text.split_inclusive('\n');
    lines
        .filter(|line| is_table(line) || !environment::holds_a_credential(line))
        .collect()
}

pub fn write_files(home: &Path, texts: &[(PathBuf, String)]) -> Result<()> {
    for (name, text) in texts {
        fs_err::write(files::make_way(home, name)?, text)?;
    }
    Ok(())
}

impl HomeSeed {
    /// Puts back whatever an earlier command changed. Caches are left as they are.
    pub fn write_to(&self, home: &Path) -> Result<()> {
        files::create_private_dir(home)?;
        write_files(home, &self.files)?;
        for (name, target) in &self.links {
            let link = files::make_way(home, name)?;
            #[cfg(unix)]
            fs_err::os::unix::fs::symlink(target, link)?;
            #[cfg(windows)]
            fs_err::os::windows::fs::symlink_dir(target, link)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn mirrors_stay_and_logins_go() {
        let check = |text, kept| assert_eq!(without_credentials(text), kept);
        let npm = "registry=http://m/\r\n//m/:_authToken=x\r\n";
        check(npm, "registry=http://m/\r\n");
        let pip = "[global]\nindex-url = https://me:pw@m/\ntimeout = 9\n";
        check(pip, "[global]\ntimeout = 9\n");
        let cargo = "[registries.monkey]\nindex = \"m\"\ntoken = \"x\"";
        check(cargo, "[registries.monkey]\nindex = \"m\"\n");
        let maven = "<s><servers>\n<a>x</a>\n</servers><mirrors/></s>";
        check(maven, "<s><mirrors/></s>");
    }
}
