//! A repository with many branches, made in one run of git.

use std::io::Write;
use std::process::Stdio;

use super::World;

/// Thirty lines, of which `edits` are replaced.
pub fn lines(edits: &[(usize, &str)]) -> String {
    let line = |number| match edits.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {number}\n"),
    };
    (1..=30).map(line).collect()
}

/// Every other branch is squashed, after main has changed another line of its file.
pub fn add_branches(world: &World, count: usize) {
    let mut stream = format!(
        "reset refs/heads/main\nfrom {}\n",
        world.git(&["rev-parse", "main"])
    );
    let mut commit = |branch: &str, from: &str, at: usize, edits: &[(usize, &str)]| {
        let (text, now) = (lines(edits), jiff::Timestamp::now().as_second());
        stream += &format!(
            "commit refs/heads/{branch}\ncommitter A <a@example.com> {now} +0000\ndata 0\n{from}"
        );
        stream += &format!(
            "M 644 inline d{}/f{at}\ndata {}\n{text}\n",
            at / 30,
            text.len()
        );
    };
    for at in 0..count {
        commit("main", "", at, &[]);
        commit(
            &format!("b{at}"),
            "from refs/heads/main\n",
            at,
            &[(25, "branch")],
        );
        commit("main", "", at, &[(1, "main")]);
        if at % 2 == 0 {
            commit("main", "", at, &[(1, "main"), (25, "branch")]);
        }
    }
    let mut import = world.command("git");
    let mut import = import
        .args(["fast-import", "--quiet"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    import
        .stdin
        .take()
        .unwrap()
        .write_all(stream.as_bytes())
        .unwrap();
    assert!(import.wait().unwrap().success());
}
