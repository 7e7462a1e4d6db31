//! Real Cargo, npm and pip fetch a dependency inside the sandbox, with no setting of ours. The
//! registries are files that the test serves, named as mirrors in the user's usual settings.

use std::path::{Path, PathBuf};

use axum::http::{StatusCode, Uri};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{results, team};
use crate::support::pipeline::{approve, work};
use crate::support::{Outcome, World};

const PROJECT: [(&str, &str); 6] = [
    (
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\ntiny = '1'\n",
    ),
    (
        "src/lib.rs",
        "#[test]\nfn answers() { assert_eq!(tiny::ANSWER, 42); }\n",
    ),
    (
        "package.json",
        r#"{"scripts": {"test": "node -e \"assert.equal(require('tiny'), 42)\""}, "dependencies": {"tiny": "1"}}"#,
    ),
    ("requirements.txt", "tiny\n"),
    (
        "tests/test_app.py",
        "import tiny, unittest\nclass App(unittest.TestCase):\n    def test_answers(self):\n        self.assertEqual(tiny.ANSWER, 42)\n",
    ),
    (".gitignore", "Cargo.lock\n"),
];

/// Serves the files in `folder` for the rest of the test run, and returns its address.
fn serve(folder: PathBuf) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let file = move |uri: Uri| async move {
        let index = if uri.path().ends_with('/') {
            "index.html"
        } else {
            ""
        };
        let bytes = std::fs::read(format!("{}{}{index}", folder.display(), uri.path()));
        bytes
            .map(axum::response::Html)
            .map_err(|_| StatusCode::NOT_FOUND)
    };
    std::thread::spawn(move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, axum::Router::new().fallback(file)).await
        })
    });
    url
}

fn publish(world: &World, folder: &Path, url: &str) {
    let put = |name: &str, text: &str| world.write(folder.join(name), text);
    put(
        "tiny-1.0.0/Cargo.toml",
        "[package]\nname = 'tiny'\nversion = '1.0.0'\nedition = '2021'\n",
    );
    put("tiny-1.0.0/src/lib.rs", "pub const ANSWER: u8 = 42;\n");
    put(
        "package/package.json",
        r#"{"name": "tiny", "version": "1.0.0"}"#,
    );
    put("package/index.js", "module.exports = 42;\n");
    put("tiny.py", "ANSWER = 42\n");
    put(
        "tiny-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
    );
    put(
        "tiny-1.0.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    put("tiny-1.0.dist-info/RECORD", "");
    let pack = "tar czf tiny.crate tiny-1.0.0 && tar czf tiny.tgz package \
        && python3 -m zipfile -c tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info";
    Outcome::from(
        world
            .command("sh")
            .args(["-c", pack])
            .current_dir(folder)
            .output()
            .unwrap(),
    )
    .ok();

    let sum = hex::encode(Sha256::digest(
        std::fs::read(folder.join("tiny.crate")).unwrap(),
    ));
    put(
        "cargo/config.json",
        &json!({"dl": format!("{url}/{{crate}}.crate")}).to_string(),
    );
    let entry = json!({"name": "tiny", "vers": "1.0.0", "deps": [], "cksum": sum, "features": {}});
    put("cargo/ti/ny/tiny", &entry.to_string());
    let version =
        json!({"name": "tiny", "version": "1.0.0", "dist": {"tarball": format!("{url}/tiny.tgz")}});
    put(
        "npm/tiny",
        &json!({"name": "tiny", "versions": {"1.0.0": version}}).to_string(),
    );
    put(
        "pip/tiny/index.html",
        "<a href='/tiny-1.0-py3-none-any.whl'>tiny</a>",
    );

    let cargo = format!(
        "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+{url}/cargo/'\n"
    );
    world.write(world.home.join(".cargo/config.toml"), cargo);
    world.write(world.home.join(".npmrc"), format!("registry={url}/npm/\n"));
    world.write(
        world.home.join(".config/pip/pip.conf"),
        format!("[global]\nindex-url = {url}/pip/\n"),
    );
}

#[test]
fn cargo_npm_and_pip_each_fetch_a_dependency() {
    let mut world = team("", &PROJECT);
    std::fs::remove_file(world.project.join(".squad/squad.toml")).unwrap();
    world.run(&["init", "--preset", "default"]).ok();
    let registry = world.home.join("registry");
    publish(&world, &registry, &serve(registry.clone()));
    // Cargo sets these for a test if rustup installed it; the scratch home has no toolchain.
    for name in ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        world
            .env
            .extend(std::env::var_os(name).map(|value| (name.into(), value)));
    }
    let command = "cargo test -q 2>&1 | grep -o '1 passed'; npm test -s && .venv/bin/python -c 'import tiny' && echo fine | tee made";
    let model = world.start_model(json!([work("", command), approve("")]));
    world.add_task("Any");

    world.run(&["task", "run"]).ok();

    assert_eq!(results(&model, "Any"), ["1 passed\nfine\n"]);
    let checks = world.expect_task("Any", "ready", 1, "")["checks"].to_string();
    for tool in ["cargo test", "npm test", "unittest"] {
        assert!(checks.contains(tool), "no {tool} in {checks}");
    }
}
