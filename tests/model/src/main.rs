//! The tests' scripted model as a program, for `scripts/quickstart`.
//!
//! `scripted-model RULES.json SCRATCH` sets up a home folder for OpenCode in `SCRATCH/home`, prints
//! the `NAME=value` lines that select it and then an empty line, and serves until it is killed.

use scripted_model::{Model, hermetic};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [rules, scratch] = &arguments[..] else {
        return Err("usage: scripted-model RULES.json SCRATCH".into());
    };
    let model = Model::start(serde_json::from_slice(&fs_err::read(rules)?)?);
    let home = std::path::absolute(scratch)?.join("home");
    for (name, value) in hermetic::configure(&home, &model.url) {
        println!("{name}={}", value.display());
    }
    println!();
    loop {
        std::thread::park();
    }
}
