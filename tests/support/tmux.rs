//! Real tmux, on a socket of its own in the test's scratch folder.

use std::time::{Duration, Instant};

use super::{Outcome, World};

/// The pane that a session starts with.
const FIRST: &str = "%0";

/// Ends its server, and all that runs there, when it is dropped.
pub struct Tmux<'w> {
    world: &'w World,
    socket: String,
}

impl World {
    /// Runs `script` in a terminal of that size. The pane then prints `exit CODE`, and stays.
    pub fn start_tmux(&self, columns: u16, lines: u16, script: &str) -> Tmux<'_> {
        let socket = self.scratch.path().join(format!("tmux-{columns}"));
        let tmux = Tmux {
            world: self,
            socket: socket.display().to_string(),
        };
        let script = format!("{script}; echo \"exit $?\"; exec cat");
        let (columns, lines) = (columns.to_string(), lines.to_string());
        tmux.run(&[
            "new-session",
            "-d",
            "-x",
            &columns,
            "-y",
            &lines,
            "sh",
            "-c",
            &script,
        ]);
        tmux
    }
}

impl Tmux<'_> {
    fn attempt(&self, args: &[&str]) -> Outcome {
        let mut command = self.world.command("tmux");
        command
            .env("LANG", "C.UTF-8")
            .args(["-u", "-f", "/dev/null", "-S", &self.socket]);
        command
            .args(args)
            .output()
            .expect("tmux is installed")
            .into()
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.attempt(args).ok().stdout
    }

    /// Keys by tmux's names for them, such as `Enter` and `C-c`.
    pub fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys", "-t", FIRST], keys].concat());
    }

    pub fn write(&self, text: &str) {
        self.press(&["-l", "--", text]);
    }

    pub fn screen(&self) -> String {
        self.screen_of(FIRST)
    }

    pub fn screen_of(&self, pane: &str) -> String {
        self.attempt(&["capture-pane", "-p", "-t", pane]).stdout
    }

    /// A format such as `#{alternate_on}`, for the first pane.
    pub fn ask(&self, format: &str) -> String {
        self.run(&["display-message", "-p", "-t", FIRST, format])
            .trim()
            .into()
    }

    pub fn panes(&self) -> Vec<String> {
        self.run(&["list-panes", "-a", "-F", "#{pane_id}"])
            .lines()
            .map(String::from)
            .collect()
    }

    /// Waits until the screen matches the regular expression, and returns it.
    #[track_caller]
    pub fn shows(&self, pattern: &str) -> String {
        let regex = regex::Regex::new(pattern).unwrap();
        self.until(pattern, |screen| regex.is_match(screen))
    }

    /// Like `wait_until`, but a failure prints the screen.
    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let screen = self.screen();
            if holds(&screen) {
                println!("--- {what}\n{screen}");
                return screen;
            }
            assert!(
                Instant::now() < deadline,
                "gave up waiting for {what}\n{screen}"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.attempt(&["kill-server"]);
    }
}
