//! Keeping the machine from sleeping while there is work, where the system offers a way.

use std::process::Stdio;

use tokio::process::Command;

use crate::sys::process::Group;

#[derive(Default)]
pub struct Awake {
    wanted: bool,
    holder: Option<Group>,
}

impl Awake {
    pub fn keep(&mut self, wanted: bool) {
        if wanted != std::mem::replace(&mut self.wanted, wanted) {
            // A server or a container has no such program, and does not sleep either.
            self.holder = wanted.then(|| Group::spawn(holder()).ok()).flatten();
        }
    }
}

/// A program that keeps the machine awake until its stdin closes, which happens however this process ends.
fn holder() -> Command {
    const WINDOWS: &str = "(Add-Type -PassThru -Name Power -MemberDefinition \
        '[DllImport(\"kernel32\")] public static extern uint SetThreadExecutionState(uint flags);'\
        )::SetThreadExecutionState(2147483649); [Console]::In.ReadToEnd()";
    let (program, args): (_, &[&str]) = match std::env::consts::OS {
        "macos" => ("caffeinate", &["-i", "cat"]),
        "windows" => ("powershell", &["-NoProfile", "-Command", WINDOWS]),
        _ => (
            "systemd-inhibit",
            &[
                "--what=sleep:idle",
                "--who=squad-oc",
                "--why=Tasks are being worked",
                "cat",
            ],
        ),
    };
    let mut command = Command::new(program);
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}
