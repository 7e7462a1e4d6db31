//! The order of modules in `docs/architecture.md` is the rule for imports.

use std::collections::BTreeMap;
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
