//! Child processes that cannot hang us and do not outlive their handle.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::error::{Error, Result};

pub const SHELL: &str = if cfg!(windows) { "cmd" } else { "sh" };

/// Most that [`capture`] keeps of either stream.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// A child and everything it starts. Dropping it ends them all.
///
/// It has no controlling terminal, so it can neither prompt there nor receive Ctrl-C.
#[derive(Debug)]
pub struct Group {
    pub child: Box<dyn ChildWrapper>,
}

type Piped = (
    Group,
    Option<ChildStdin>,
    Option<ChildStdout>,
    Option<ChildStderr>,
);

impl Group {
    pub fn spawn(command: Command) -> Result<Self> {
        let program = program_of(&command);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        super::windows::set_apart(&mut command);
        match command.spawn() {
            Ok(child) => Ok(Self { child }),
            Err(error)
                if error.kind() == ErrorKind::NotFound && which::which(&program).is_err() =>
            {
                Err(Error::new(format!("`{program}` was not found"))
                    .hint(format!("install {program} and put it on PATH")))
            }
            Err(error) => Err(Error::from(error).context(format!("cannot start `{program}`"))),
        }
    }

    /// With our ends of its three streams.
    pub fn spawn_piped(mut command: Command) -> Result<Piped> {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Self::spawn(command)?;
        let stdin = group.child.stdin().take();
        let (stdout, stderr) = (group.child.stdout().take(), group.child.stderr().take());
        Ok((group, stdin, stdout, stderr))
    }

    /// Lets the child run on, after this process too.
    pub fn release(self) {
        std::mem::forget(self);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Fails only if the whole group has ended already.
        let _ = self.child.start_kill();
    }
}

/// A command for `program`. By itself Windows finds only `.exe` files, and npm installs `.cmd` ones.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    match cfg!(windows).then(|| which::which(&program)) {
        Some(Ok(found)) => Command::new(found),
        _ => Command::new(program),
    }
}

/// A command that has the system's shell run `script`.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new(SHELL);
    give_script(&mut command, script);
    command
}

/// Adds the arguments that make a shell run `script`.
pub fn give_script(shell: &mut Command, script: &str) {
    #[cfg(unix)]
    shell.arg("-c").arg(script);
    #[cfg(windows)]
    shell.raw_arg(super::windows::cmd_arguments(script));
}

/// Where this program is installed, even after an upgrade has replaced the file.
pub fn own_program() -> Result<PathBuf> {
    let path = std::env::current_exe()?;
    // That is what Linux then adds.
    let installed = path.to_str().and_then(|it| it.strip_suffix(" (deleted)"));
    Ok(installed.map_or_else(|| path.clone(), PathBuf::from))
}

/// This program again. If an agent started us, it does not end with that agent's server.
pub fn ourselves() -> Result<Command> {
    let mut command = Command::new(own_program()?);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with(super::mark::PREFIX) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

/// Runs `command` to its end with `input` on stdin. A non-zero exit is the caller's to judge.
pub async fn capture(command: Command, input: &[u8], limit: Duration) -> Result<Output> {
    let program = program_of(&command);
    let (mut group, stdin, stdout, stderr) = Group::spawn_piped(command)?;
    let child = &mut group.child;
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A child may exit without reading; its status then tells the story.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let finish = async {
        let ((), stdout, stderr) =
            tokio::try_join!(feed, drain(stdout, &program), drain(stderr, &program))?;
        // On Windows the group's own `wait` would also wait for every helper left in the background.
        let status = child.inner_mut().wait().await?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    };
    tokio::time::timeout(limit, finish)
        .await
        .unwrap_or_else(|_| {
            let seconds = limit.as_secs();
            Err(Error::new(format!(
                "`{program}` did not finish within {seconds} s"
            )))
        })
}

async fn drain(stream: Option<impl AsyncRead + Unpin>, program: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream
            .take(MAX_OUTPUT_BYTES + 1)
            .read_to_end(&mut bytes)
            .await?;
    }
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        let limit = MAX_OUTPUT_BYTES >> 20;
        return Err(Error::new(format!(
            "`{program}` printed more than {limit} MiB"
        )));
    }
    Ok(bytes)
}

fn program_of(command: &Command) -> String {
    command
        .as_std()
        .get_program()
        .to_string_lossy()
        .into_owned()
}

/// Resolves on Ctrl-C, or when the system asks us to end. Listens from the moment it is called.
pub fn interrupted() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        Ok(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        })
    }
    #[cfg(windows)]
    super::windows::interrupted()
}
