//! The tests' scripted model as a program, for `scripts/quickstart` and the benchmarks.
//!
//! `scripted_model RULES.json SCRATCH` sets up a home folder for OpenCode in `SCRATCH/home`, prints
//! the `NAME=value` lines that select it and then an empty line, and serves until it is killed.

#[path = "../tests/support/hermetic.rs"]
mod hermetic;
#[path = "../tests/support/model.rs"]
#[expect(dead_code, reason = "only tests look at the requests")]
mod model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [rules, scratch] = &arguments[..] else {
        return Err("usage: scripted_model RULES.json SCRATCH".into());
    };
    let model = model::Model::start(serde_json::from_slice(&fs_err::read(rules)?)?);
    let home = std::path::absolute(scratch)?.join("home");
    for (name, value) in hermetic::configure(&home, &model.url) {
        println!("{name}={}", value.display());
    }
    println!();
    loop {
        std::thread::park();
    }
}
