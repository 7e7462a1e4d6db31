//! The server that `run` starts for OpenCode 1, on port 4096, and leaves running, and the record that proves it ours.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::client::{Login, Server, V1_PORT};
use super::{Program, serve};
use crate::error::Result;
use crate::sys::mark::Mark;
use crate::sys::{files, ids, paths};

const RECORD: &str = "server.json";
const PASSWORD: &str = "password";

#[derive(Debug, Serialize, Deserialize)]
pub struct PersistentServer {
    version: u32,
    pub pid: u32,
    /// Distinguishes our server from a later process with the same id.
    mark: Mark,
}

pub fn file(name: &str) -> Result<PathBuf> {
    Ok(paths::user_dir()?.join("server").join(name))
}

impl PersistentServer {
    /// The server, if it still runs. While it does, it holds the port.
    pub fn find() -> Result<Option<Self>> {
        let record = files::read_bytes(&file(RECORD)?)?.unwrap_or_default();
        let server = serde_json::from_slice::<Self>(&record).ok();
        Ok(server.filter(|server| server.mark.memory_of(server.pid).is_some()))
    }

    pub async fn start(program: &Program) -> Result<Server> {
        files::create_private_dir(&file("")?)?;
        files::remove(&file(PASSWORD)?)?;
        let login = match Login::from_environment() {
            Some(login) => login,
            None => {
                let password = ids::random(48);
                files::write_private(&file(PASSWORD)?, &password)?;
                Login::new(password)
            }
        };
        let (mark, folder) = (Mark::random(), file("")?);
        let server = serve::start(program, &folder.join("opencode.log"), login, |command| {
            mark.put_on(command.current_dir(&folder));
            Ok(V1_PORT)
        })
        .await?;
        let (version, pid) = (1, server.pid);
        let record = serde_json::to_vec(&Self { version, pid, mark })?;
        files::write_private(&file(RECORD)?, record)?;
        server.group.release();
        Ok(server.server)
    }

    /// `None` if the user chose the password.
    pub fn password_file(&self) -> Result<Option<PathBuf>> {
        Ok(Some(file(PASSWORD)?).filter(|path| path.is_file()))
    }

    pub fn login(&self) -> Result<Option<Login>> {
        Ok(files::read_text(&file(PASSWORD)?)?.map(Login::new))
    }

    /// Spares what an agent left running in the background for the user, such as a queue of tasks.
    pub fn stop(self) -> Result<()> {
        self.mark.end_session(self.pid);
        files::remove(&file(PASSWORD)?)?;
        files::remove(&file(RECORD)?)
    }
}
