use std::fs;

use super::Changes;

#[test]
fn a_failure_undoes_what_was_done() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    fs::write(root.join("kept"), "old").unwrap();
    let mut changes = Changes::begin(root).unwrap();
    changes.write(root, "kept", "new").unwrap();
    changes.write(root, "made/deep/file", "new").unwrap();
    changes.write(root, "blocked/file", "new").unwrap();
    fs::write(root.join("blocked"), "").unwrap();

    assert!(changes.apply().is_err());
    assert_eq!(fs::read(root.join("kept")).unwrap(), b"old");
    assert!(!root.join("made").exists());
}

#[test]
fn a_rename_carries_staged_text_and_never_overwrites() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    fs::create_dir(root.join("a")).unwrap();
    fs::write(root.join("a/one"), "1").unwrap();
    fs::write(root.join("taken"), "").unwrap();
    let mut changes = Changes::begin(root).unwrap();
    changes.write(root, "a/two", "2").unwrap();
    assert!(changes.rename(root, "a", "taken").is_err());
    changes.rename(root, "a", "b").unwrap();
    changes.apply().unwrap();

    assert_eq!(fs::read(root.join("b/one")).unwrap(), b"1");
    assert_eq!(fs::read(root.join("b/two")).unwrap(), b"2");
    assert!(!root.join("a").exists());
}

#[cfg(unix)]
#[test]
fn nothing_leaves_its_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("root");
    let inner = root.join("inner");
    fs::create_dir_all(&inner).unwrap();
    let link = std::os::unix::fs::symlink::<&str, _>;
    link("..", inner.join("up")).unwrap();
    link("../../nothing", inner.join("dangling")).unwrap();
    link("..", root.join("out")).unwrap();
    let mut changes = Changes::begin(&root).unwrap();
    let absolute = inner.join("x").display().to_string();
    let through_links = ["up/x", "dangling"];
    let by_name = ["", "../x", "a/../../x", &absolute, ".git/config"];
    for path in by_name.into_iter().chain(through_links) {
        assert!(changes.write(&inner, path, "").is_err(), "{path}");
        assert!(changes.remove(&inner, path).is_err(), "{path}");
    }
    assert!(changes.write(&root.join("out"), "x", "").is_err());
    assert!(changes.is_empty());
}
