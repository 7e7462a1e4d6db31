//! Where code may live. The order of modules in `docs/architecture.md` is the rule for imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::regex;

/// Each module with its row in the table, counted from the top.
fn rooms(root: &Path) -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|part| part.starts_with("Modules"));
    let cells = section
        .unwrap()
        .lines()
        .filter_map(|line| line.split('|').nth(1));
    let rows = cells.enumerate().flat_map(|(row, cell)| {
        let names = regex!(r"`(\w+)").captures_iter(cell);
        names.map(move |name| (name[1].to_owned(), row))
    });
    rows.collect()
}

/// The top-level modules that `source` names, in a file that is `depth` modules below the root.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let source = regex!(r"//.*").replace_all(source, "");
    let product = source.split("\nmod tests {").next().unwrap();
    let climbing = format!(r"(?:^|[^:\w]){}", "super::".repeat(depth));
    let product = regex::Regex::new(&climbing)
        .unwrap()
        .replace_all(product, " crate::");
    let paths = regex!(r"\bcrate::(\{[^;]*|\w+)").captures_iter(&product);
    let names = paths.flat_map(|path| {
        let tops = regex!(r"::(\{[^}]*\}|\w+)").replace_all(&path[1], "");
        let words = regex!(r"\w+").find_iter(&tops);
        words
            .map(|word| word.as_str().to_owned())
            .collect::<Vec<_>>()
    });
    names.collect()
}

#[test]
fn imports_point_down() {
    assert_eq!(
        imports("use crate::{a, b::{c, d}}; super::e(); // crate::f", 1),
        ["a", "b", "e"]
    );
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (rooms, top, mut faults) = (rooms(root), root.join("src"), Vec::new());
    for file in walkdir::WalkDir::new(&top).into_iter().flatten() {
        let path = file.path().strip_prefix(&top).unwrap();
        let module = path.with_extension("");
        let parts: Vec<_> = module
            .iter()
            .map(|part| part.to_str().unwrap())
            .filter(|part| *part != "mod")
            .collect();
        if path.extension().is_none_or(|end| end != "rs") || matches!(parts[0], "lib" | "main") {
            continue;
        }
        let Some(own) = rooms.get(parts[0]) else {
            faults.push(format!("`{}` is not in docs/architecture.md", parts[0]));
            continue;
        };
        for name in imports(&std::fs::read_to_string(file.path()).unwrap(), parts.len()) {
            if rooms.get(&name).is_some_and(|row| row < own) {
                faults.push(format!("src/{} imports `{name}`", path.display()));
            }
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The code of each file without its comments and tests, by the path of its module, as in `cli::task`.
struct Code(BTreeMap<String, String>);

impl Code {
    fn of_the_program() -> Self {
        let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let files = walkdir::WalkDir::new(&top).into_iter().flatten();
        Self::of(files.filter_map(|file| {
            let name = file.path().strip_prefix(&top).unwrap().to_str()?;
            let name = name.strip_suffix(".rs")?.replace('\\', "/");
            Some((name, std::fs::read_to_string(file.path()).unwrap()))
        }))
    }

    /// `files` are named from `src/`, without `.rs`.
    fn of(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let modules = files.into_iter().map(|(name, text)| {
            let module = name.as_ref().trim_end_matches("/mod").replace('/', "::");
            let product = text.as_ref().split("\nmod tests {").next().unwrap();
            (
                module,
                regex!(r"(?m)(^|\s)//.*")
                    .replace_all(product, "")
                    .into_owned(),
            )
        });
        let is_test = |module: &str| module.ends_with("::tests") || module.ends_with("::fuzz");
        Self(modules.filter(|(module, _)| !is_test(module)).collect())
    }

    /// Every path that `module` imports or names in full, starting from the crate's root.
    fn paths_in(&self, module: &str) -> Vec<String> {
        let code = &self.0[module];
        let statement = regex!(r"\buse ([\w:{},*\s]+);");
        let imported = statement
            .captures_iter(code)
            .flat_map(|found| expand(&found[1]));
        let rest = statement.replace_all(code, "");
        let named = regex!(r"\b\w+(::\w+)+").find_iter(&rest);
        let paths = imported.chain(named.map(|path| path.as_str().to_owned()));
        paths.map(|path| self.absolute(module, &path)).collect()
    }

    fn absolute(&self, module: &str, path: &str) -> String {
        match path.split_once("::").unwrap_or((path, "")) {
            ("crate", rest) => rest.to_owned(),
            ("self", rest) => format!("{module}::{rest}"),
            ("super", rest) => match module.rsplit_once("::") {
                Some((parent, _)) if rest.starts_with("super::") => self.absolute(parent, rest),
                Some((parent, _)) => format!("{parent}::{rest}"),
                None => rest.to_owned(),
            },
            (child, _) if self.0.contains_key(&format!("{module}::{child}")) => {
                format!("{module}::{path}")
            }
            _ => path.to_owned(),
        }
    }

    /// The file that defines what `path` names. A re-export leads on to the file that it names.
    fn home_of(&self, path: &str) -> Option<&str> {
        let (module, code) = self.0.iter().rfind(|(module, _)| is_within(path, module))?;
        let item = path[module.len()..].split("::").nth(1);
        let exports = regex!(r"\bpub(?:\(\w+\))? use ([^;]+);").captures_iter(code);
        let mut exports = exports.flat_map(|found| expand(&found[1]));
        match exports.find(|export| export.rsplit("::").next() == item) {
            Some(export) => self.home_of(&self.absolute(module, &export)),
            None => Some(module),
        }
    }

    /// The files of `folder` that import themselves by way of others, each with one such way.
    fn circles_in(&self, folder: &str) -> Vec<String> {
        let modules = self.0.keys().filter(|module| is_within(module, folder));
        let imports = modules.map(|module| {
            let paths = self.paths_in(module);
            let homes = paths.iter().filter_map(|path| self.home_of(path));
            let others = homes.filter(|home| home != module && is_within(home, folder));
            (module.as_str(), others.collect())
        });
        let imports: BTreeMap<&str, BTreeSet<&str>> = imports.collect();
        assert!(!imports.is_empty(), "there is no module {folder}");
        let circle = |start: &str| {
            let mut ways = vec![(start, start.to_owned())];
            let mut seen = BTreeSet::new();
            while !ways.is_empty() {
                let (last, way) = ways.remove(0);
                if imports[last].contains(start) {
                    return Some(format!("{way} -> {start}"));
                }
                let new = imports[last].iter().filter(|next| seen.insert(**next));
                ways.extend(new.map(|next| (*next, format!("{way} -> {next}"))));
            }
            None
        };
        imports.keys().filter_map(|module| circle(module)).collect()
    }

    /// Each match of `pattern` in the code, or in a path that it imports, of the chosen modules.
    fn uses(&self, pattern: &regex::Regex, is_chosen: impl Fn(&str) -> bool) -> Vec<String> {
        let mut found = BTreeSet::new();
        for (module, code) in self.0.iter().filter(|(module, _)| is_chosen(module)) {
            let paths = self.paths_in(module).join("\n");
            let matches = pattern.find_iter(code).chain(pattern.find_iter(&paths));
            found.extend(matches.map(|it| format!("{module} has `{}`", it.as_str())));
        }
        found.into_iter().collect()
    }

    fn git_commands_outside_git(&self) -> Vec<String> {
        let command = regex!(r#"\.git\(|\bGit::new\b|(Command::new|\bcommand)\(\s*"git""#);
        self.uses(command, |module| !is_within(module, "git"))
    }

    fn sql_outside_the_ledger(&self) -> Vec<String> {
        let with_a_database = [
            "ledger",
            "trace::history",
            "team::memory::index",
            "engine::opencode::database",
        ];
        let sql =
            regex!(r"\brusqlite\b|\b(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM)\b");
        let mut found = self.uses(sql, |module| {
            !with_a_database.iter().any(|owner| is_within(module, owner))
        });
        let connection = regex!(r"\bledger\s*\.store\s*\.(read|write|note|set_note)\b");
        found.extend(self.uses(connection, |module| !is_within(module, "ledger")));
        found
    }

    fn io_in_task(&self) -> Vec<String> {
        let io = regex!(
            r"(?mx) \b(std::(fs|io|net|process|thread) | env::(var\w*|args|\w+_dir) | fs_err | tokio | rusqlite | reqwest)\b
            | \bsys::(changes|files|lock|net|paths|process)\b | ^(ledger|ui|workspace)\b | ^git::(Git|Repository|Worktree)\b
            | \be?print(ln)?! | \.(exists|is_dir|is_file|metadata|read_dir|canonicalize)\(\)"
        );
        self.uses(io, |module| is_within(module, "task"))
    }
}

fn is_within(path: &str, module: &str) -> bool {
    let rest = path.strip_prefix(module);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The paths in the tree of a `use`: `a::{b, c::{self, d as e}}` has `a::b`, `a::c` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let tree = regex!(r" as \w+|\s").replace_all(tree, "");
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']);
        let path = format!("{}{name}", prefixes.last().unwrap());
        if piece.ends_with('{') {
            prefixes.push(path);
        } else if !name.is_empty() {
            paths.push(path.trim_end_matches("::self").to_owned());
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let code = Code::of_the_program();
    assert_none(
        &["ralph", "cli", "engine::headless"]
            .map(|it| code.circles_in(it))
            .concat(),
    );
}

#[test]
fn every_git_command_is_in_git() {
    assert_none(&Code::of_the_program().git_commands_outside_git());
}

#[test]
fn the_ledgers_sql_is_in_ledger() {
    assert_none(&Code::of_the_program().sql_outside_the_ledger());
}

#[test]
fn task_does_no_io() {
    assert_none(&Code::of_the_program().io_in_task());
}

#[test]
fn a_circle_is_found_however_the_import_is_written() {
    for (in_b, is_circle) in [
        ("use super::a::A;", true),
        ("use crate::{x, f::{a::{self, A as B}}};", true),
        ("fn b() { super::a::run() }", true),
        ("use super::Exported;", true),
        ("use super::OwnItemOfTheParent;", true),
        ("use super::*;", true),
        ("use super::Leaf;", false),
        ("// use super::a::A;", false),
        ("\nmod tests { use super::a::A; }", false),
    ] {
        let code = Code::of([
            (
                "f/mod",
                "pub use a::Exported; pub use c::Leaf; fn f() { a::run() }",
            ),
            ("f/a", "use super::b;"),
            ("f/b", in_b),
            ("f/c", ""),
        ]);
        assert_eq!(!code.circles_in("f").is_empty(), is_circle, "{in_b}");
    }
}

#[test]
fn code_in_the_wrong_place_is_found() {
    type Rule = fn(&Code) -> Vec<String>;
    let git: Rule = Code::git_commands_outside_git;
    let sql: Rule = Code::sql_outside_the_ledger;
    let io: Rule = Code::io_in_task;
    for (rule, text, right, wrong) in [
        (git, r#"repository.git(&["log"])"#, "git/a", "github/a"),
        (git, "Git::new(folder, &[])", "git/a", "ralph/a"),
        (git, r#"Command::new("git")"#, "git/a", "ralph/a"),
        (sql, "use rusqlite::params;", "ledger/a", "runner/a"),
        (sql, r#""SELECT id FROM tasks""#, "ledger/a", "task/a"),
        (sql, "ledger\n.store\n.read()", "ledger/a", "trace/history"),
        (io, "use std::{fmt, fs};", "runner/a", "task/a"),
        (io, "use crate::sys::{files, text};", "runner/a", "task/a"),
        (io, "use crate::ledger::Ledger;", "runner/a", "task/a"),
        (io, "path.exists()", "runner/a", "task/mod"),
    ] {
        assert_none(&rule(&Code::of([(right, text)])));
        assert!(!rule(&Code::of([(wrong, text)])).is_empty(), "{text}");
    }
}
