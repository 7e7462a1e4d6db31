//! `update-check`, `upgrade --self`, and the script that makes releases.
#![cfg(unix)]

mod check;
mod script;
mod server;
mod upgrade;

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::support::{Outcome, World};
use server::Server;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The binary in a folder of the user's own, and the server that it takes releases from.
struct Installed {
    world: World,
    server: Server,
    program: PathBuf,
}

impl Installed {
    fn new() -> Self {
        let (world, server) = (World::new(), Server::start());
        let program = world.home.join("bin/squad-oc");
        server::install(&world, &program, &server.repository());
        Self {
            world,
            server,
            program,
        }
    }

    fn run(&self, args: &[&str]) -> Outcome {
        let output = self.world.command(&self.program).args(args).output();
        output.unwrap().into()
    }

    fn move_to(&mut self, path: &str) {
        let path = self.world.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::rename(&self.program, &path).unwrap();
        self.program = path;
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
