//! Deciding that a turn has taken too long, by a clock that stops while the machine sleeps.

use std::time::{Duration, Instant};

use super::{Failure, FailureKind, Patience};
use crate::error::Error;

/// How often [`Watchdog::check`] should be called.
pub const TICK: Duration = Duration::from_millis(250);
/// A longer gap between two checks means that this process was not running.
const LONGEST_GAP: Duration = Duration::from_secs(3);
/// An engine's server shows that it is alive far more often.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);

#[derive(Debug)]
pub struct Watchdog {
    patience: Option<Patience>,
    checked: Instant,
    awake: Duration,
    last_progress: Duration,
    last_heard: Duration,
}

impl Watchdog {
    pub fn new(patience: Option<Patience>) -> Self {
        Self {
            patience,
            checked: Instant::now(),
            awake: Duration::ZERO,
            last_progress: Duration::ZERO,
            last_heard: Duration::ZERO,
        }
    }

    pub fn note_progress(&mut self) {
        self.last_progress = self.awake;
    }

    pub fn note_server_alive(&mut self) {
        self.last_heard = self.awake;
    }

    pub fn check(&mut self, now: Instant) -> Result<(), Failure> {
        self.awake += now.duration_since(self.checked).min(LONGEST_GAP);
        self.checked = now;
        let fail = |kind, message| Err(Failure::new(kind, Error::new(message)));
        if self.awake.saturating_sub(self.last_heard) > LONGEST_SILENCE {
            let message = format!("the server was silent for {}", spell(LONGEST_SILENCE));
            return fail(FailureKind::Outage, message);
        }
        match self.patience {
            Some(Patience { total, used, .. }) if self.awake + used > total => {
                let message = format!("the agent did not finish within {}", spell(total));
                fail(FailureKind::TimedOut, message)
            }
            Some(Patience { stall, .. })
                if self.awake.saturating_sub(self.last_progress) > stall =>
            {
                let message = format!("the agent stalled: nothing happened for {}", spell(stall));
                fail(FailureKind::Stalled, message)
            }
            _ => Ok(()),
        }
    }
}

fn spell(duration: Duration) -> String {
    let duration = jiff::SignedDuration::try_from(duration).unwrap_or(jiff::SignedDuration::MAX);
    format!("{duration:#}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks once after each gap, in seconds, and gives the first failure and when it came.
    fn first_failure(
        gaps: impl IntoIterator<Item = u64>,
        notes: &[fn(&mut Watchdog)],
    ) -> Option<(FailureKind, usize)> {
        let [total, stall] = [300, 100].map(Duration::from_secs);
        let mut watchdog = Watchdog::new(Some(Patience {
            total,
            used: Duration::ZERO,
            stall,
        }));
        let mut now = watchdog.checked;
        gaps.into_iter().enumerate().find_map(|(index, gap)| {
            now += Duration::from_secs(gap);
            let failure = watchdog.check(now).err();
            notes.iter().for_each(|note| note(&mut watchdog));
            failure.map(|failure| (failure.kind, index))
        })
    }

    #[test]
    fn each_limit_ends_the_turn_in_its_own_way() {
        let notes = [Watchdog::note_server_alive, Watchdog::note_progress];
        let ends = |count: usize| first_failure([1; 400], &notes[..count]);
        assert_eq!(ends(0), Some((FailureKind::Outage, 90)));
        assert_eq!(ends(1), Some((FailureKind::Stalled, 100)));
        assert_eq!(ends(2), Some((FailureKind::TimedOut, 300)));
    }

    #[test]
    fn a_night_asleep_is_neither_a_stall_nor_time_spent() {
        assert_eq!(first_failure([1, 8 * 3600, 1, 1], &[]), None);
    }
}
