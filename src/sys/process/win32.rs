//! What Windows needs in order to treat child processes as Unix does.

use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};

use process_wrap::tokio::{CommandWrap, CreationFlags, JobObject};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use crate::error::Result;

const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const HANDLE_FLAG_INHERIT: u32 = 1;

#[expect(unsafe_code, reason = "the standard library has no such call")]
#[link(name = "kernel32")]
unsafe extern "system" {
    /// Safe for any value: it reads no memory, and fails on one that is no handle.
    safe fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
}

/// Gives the child a job, which ends as one, and an unseen console, which outlasts the user's.
pub fn set_apart(command: &mut CommandWrap) {
    // Otherwise a detached child holds our output open, and whoever reads it waits for that child.
    let streams = [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ];
    for stream in streams {
        SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0);
    }
    command.wrap(CreationFlags(CREATE_NO_WINDOW));
    command.wrap(JobObject);
}

/// `cmd` would run only a script's first line, and report success for the rest.
pub fn cmd_arguments(script: &str) -> String {
    let lines = script.lines().map(str::trim).filter(|it| !it.is_empty());
    format!("/d /s /c \"{}\"", lines.collect::<Vec<_>>().join("&& "))
}

pub fn interrupted() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut broken, mut closed) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = broken.recv() => {}, _ = closed.recv() => {} }
    })
}
