//! A spinner for work that has nothing to print yet.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const FRAME: Duration = Duration::from_millis(120);

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn spinner() -> MutexGuard<'static, Option<ProgressBar>> {
    SPINNER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On a terminal, shows `work` and the time that it has taken, until anything else is printed.
pub fn busy(work: &str) {
    if !io::stderr().is_terminal() {
        return;
    }
    idle();
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::hidden()
        .with_style(style.expect("the template is valid"))
        .with_message(super::printable(work).into_owned());
    *spinner() = Some(bar.clone());
    std::thread::spawn(move || {
        std::thread::sleep(DELAY);
        let _no_output_meanwhile = spinner();
        if !bar.is_finished() {
            bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
            bar.enable_steady_tick(FRAME);
        }
    });
}

/// Takes the spinner off the screen.
pub fn idle() {
    if let Some(bar) = &*spinner() {
        bar.finish_and_clear();
    }
    spinner().take();
}
