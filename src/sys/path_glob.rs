//! What a path pattern means, wherever a user writes one.
//!
//! As in a git pathspec, a pattern starts at the project's folder, `*` also matches `/`, and a
//! folder stands for everything in it. A pattern also matches itself, as `app/[id].tsx` must.

use globset::{Error, GlobBuilder, GlobSet, GlobSetBuilder};

#[derive(Debug, Clone)]
pub struct PathGlob(GlobSet);

impl PathGlob {
    /// Matches what any of `patterns` matches: with none, nothing.
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, Error> {
        Self::build(patterns, false)
    }

    /// For paths quoted in prose: case is ignored, and a name without `/` may be in any folder.
    pub fn for_prose(pattern: &str) -> Result<Self, Error> {
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let folder = pattern.strip_suffix("/**").unwrap_or(pattern);
        Self::build(&[format!("{anywhere}{folder}")], true)
    }

    /// `path` is relative to the project, with `/` between its parts.
    pub fn is_match(&self, path: &str) -> bool {
        self.0.is_match(path)
    }

    fn build(patterns: &[impl AsRef<str>], ignore_case: bool) -> Result<Self, Error> {
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = match pattern.as_ref().trim_start_matches("./").trim_matches('/') {
                "" | "." => "**",
                pattern => pattern,
            };
            for form in [pattern, &globset::escape(pattern)] {
                for glob in [form, &format!("{form}/**")] {
                    let mut glob = GlobBuilder::new(glob);
                    globs.add(glob.case_insensitive(ignore_case).build()?);
                }
            }
        }
        globs.build().map(Self)
    }
}

#[test]
fn what_a_pattern_matches() {
    // The pattern, a path, whether it matches, and whether it does in prose.
    for (pattern, path, matches, in_prose) in [
        ("src", "src/a/b.rs", true, true),
        ("./src/", "src/a.rs", true, true),
        ("src", "srcs/a.rs", false, false),
        ("src", "vendor/src/a.rs", false, true),
        ("src/*.rs", "src/a/b.rs", true, true),
        ("src/*.rs", "vendor/src/a.rs", false, false),
        ("*.md", "docs/a.md", true, true),
        ("web/**", "web/a/b", true, true),
        ("web/**", "web", false, true),
        ("**/a.rs", "a.rs", true, true),
        ("README.md", "readme.md", false, true),
        ("app/[id].tsx", "app/[id].tsx", true, true),
        ("./", "a/b", true, true),
    ] {
        let globs = [PathGlob::new(&[pattern]), PathGlob::for_prose(pattern)];
        let found = globs.map(|glob| glob.unwrap().is_match(path));
        assert_eq!(found, [matches, in_prose], "{pattern} on {path}");
    }
    assert!(PathGlob::new(&["a["]).is_err());
}
