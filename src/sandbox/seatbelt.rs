//! The sandbox on macOS. It has never been run.

use std::ffi::OsString;
use std::path::Path;

use super::{Mounts, View, environment};
use crate::sys::files;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Of the rules that match, the last decides; but one that names an operation beats any with a `*`.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|tty.*|ptmx|fd/.*|dtracehelper)$"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
               "com.apple.system.logger" "com.apple.system.notification_center" "com.apple.bsd.dirhelper"))
"#;

/// Of the local sockets, only the name resolver's can be reached.
const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
               "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.dnssd.service"))
"#;

pub fn arguments(mounts: &Mounts) -> Vec<OsString> {
    let mut profile = String::from(BASE) + if mounts.network { NETWORK } else { "" };
    let mut arguments = Vec::new();
    for (number, (path, view)) in mounts.views.iter().enumerate() {
        // Passed as a parameter, a path needs no quoting.
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
        let mut rule =
            |rule: &str| profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
        rule("deny file-read-data file-write*");
        match view {
            View::Write => rule("allow file-read* file-read-data file-write*"),
            View::Read => rule("allow file-read* file-read-data"),
            // Seatbelt cannot mount one path over another.
            View::Replaced(_) if is_harmless(path) => rule("allow file-read* file-read-data"),
            View::Replaced(_) | View::Redirected(_) | View::Scratch | View::Hidden => {}
        }
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

fn is_harmless(file: &Path) -> bool {
    let text = files::read_text(file).ok().flatten();
    text.is_some_and(|text| !text.lines().any(environment::holds_a_credential))
}
