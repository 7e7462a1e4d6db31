//! Sorting a program's errors by what can be done about them.

use jiff::{SignedDuration, Timestamp, ZonedDateTime, civil};
use regex::{Regex, regex};

use super::child::Ended;
use crate::engine::{Failure, FailureKind, is_out_of_quota};
use crate::error::Error;
use crate::sys::text;

const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub name: &'a str,
    /// How the user signs in.
    pub login: &'a str,
}

impl Program<'_> {
    /// `status` is the provider's HTTP status, where the program gives it apart from `said`.
    pub fn failure(self, status: Option<u64>, said: &str) -> Failure {
        let Self { name, login } = self;
        let kind = kind_of(status, said);
        let error = Error::new(text::abridge(&text::one_line(said), MAX_MESSAGE_BYTES));
        let error = match kind {
            FailureKind::Setup => error
                .context(format!(
                    "{name}'s provider does not accept your credentials"
                ))
                .hint(format!("{login}, or correct the API key")),
            FailureKind::UnknownModel => error
                .context(format!("{name} does not know this model"))
                .hint("`squad-oc models` lists the ones you can use"),
            FailureKind::Limited { .. } => error.context("the rate or usage limit is reached"),
            FailureKind::Outage => error.context(format!("{name}'s provider failed")),
            _ => error.context(format!("{name} gave up")),
        };
        Failure::new(kind, error)
    }

    /// For a program that ended with no word on how its turn went.
    pub fn ended_early(self, ended: &Ended, had_begun: bool) -> Failure {
        let status = ended
            .status
            .map(|status| status.to_string())
            .unwrap_or_default();
        let last_words = text::tail(ended.stderr.trim(), MAX_MESSAGE_BYTES - 100);
        let mut failure = self.failure(None, &format!("{last_words} ({status})"));
        let was_killed = ended.status.is_some_and(|status| status.code().is_none());
        if failure.kind == FailureKind::Rejected && was_killed {
            failure.kind = FailureKind::Outage;
        } else if failure.kind == FailureKind::Rejected && !had_begun {
            failure.kind = FailureKind::Setup;
            let hint = format!(
                "see that `{}` works in a terminal; `squad-oc doctor` checks its version",
                self.name
            );
            failure.error.hint = Some(hint);
        }
        failure
    }
}

fn capture<'a>(pattern: &Regex, said: &'a str) -> Option<&'a str> {
    Some(pattern.captures(said)?.get(1)?.as_str())
}

fn kind_of(status: Option<u64>, said: &str) -> FailureKind {
    let status = status.or_else(|| {
        capture(regex!(r#"(?i)(?:status|HTTP|"code")[: ]+(\d{3})\b"#), said)?
            .parse()
            .ok()
    });
    let no_login = regex!(
        r"(?i)api.?key.{0,20}(invalid|not valid|expired)|(invalid|incorrect|missing).{0,20}api.?key|unauthori[sz]ed|unauthenticated|not logged in|(log|sign) ?in again|auth method|missing environment variable"
    );
    let no_model =
        regex!(r"(?i)model.{0,80}(not found|not exist|not supported)|(unknown|invalid) model");
    let rate_limit = regex!(r"(?i)rate.?limit|too many requests|resource.?exhausted");
    let outage = regex!(
        r"(?i)overloaded|unavailable|high demand|at capacity|internal (server )?error|disconnected|connection|fetch failed|sending request|timed out"
    );
    let limited = || FailureKind::Limited {
        until: lifts(said, &ZonedDateTime::now()),
    };
    match status {
        _ if is_out_of_quota(said) => limited(),
        Some(402 | 429) => limited(),
        Some(401 | 403) => FailureKind::Setup,
        Some(404) => FailureKind::UnknownModel,
        Some(408 | 500..) => FailureKind::Outage,
        _ if rate_limit.is_match(said) => limited(),
        _ if no_login.is_match(said) => FailureKind::Setup,
        _ if no_model.is_match(said) => FailureKind::UnknownModel,
        None if outage.is_match(said) => FailureKind::Outage,
        _ => FailureKind::Rejected,
    }
}

/// When a limit lifts, from Codex's time of day or Gemini's span.
fn lifts(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some(span) = capture(
        regex!(r"(?i)(?:retry|reset) (?:after|in) ((?:[\d.]+(?:h|ms|m|s))+)"),
        said,
    ) {
        return now
            .timestamp()
            .checked_add(span.parse::<SignedDuration>().ok()?)
            .ok();
    }
    let time = civil::Time::strptime(
        "%I:%M %p",
        capture(regex!(r"(?i)try again at .{0,20}?(\d+:\d\d [AP]M)"), said)?,
    )
    .ok()?;
    let date = match capture(regex!(r"(?i)try again at (\w+ \d+\w\w, \d{4})"), said) {
        Some(date) => {
            let (day, year) = date.split_once(", ")?;
            let day = day.trim_end_matches(char::is_alphabetic);
            civil::Date::strptime("%b %d %Y", format!("{day} {year}")).ok()?
        }
        None => now.date(),
    };
    let minute = now.time_zone().to_timestamp(date.to_datetime(time)).ok()?;
    // The seconds are left out.
    minute.checked_add(SignedDuration::from_mins(1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use FailureKind::*;

    #[test]
    fn an_error_is_sorted_by_its_remedy() {
        let limited = Limited { until: None };
        let cases = [
            (None, "unexpected status 401 Unauthorized: bad", Setup),
            (None, "[API Error: API key not valid]", Setup),
            (None, "Not logged in · Please run /login", Setup),
            (Some(400), "Credit balance is too low", limited),
            (
                None,
                "exceeded retry limit, last status: 429 Too Many",
                limited,
            ),
            (
                None,
                "You have exhausted your daily quota. Switch to another /auth method",
                limited,
            ),
            (
                Some(404),
                "There is an issue with the selected model",
                UnknownModel,
            ),
            (
                None,
                "The 'x' model is not supported with a ChatGPT account",
                UnknownModel,
            ),
            (Some(529), "Try later", Outage),
            (None, "stream disconnected before completion", Outage),
            (Some(400), "Prompt is too long: 401 pages", Rejected),
        ];
        for (status, said, kind) in cases {
            assert_eq!(kind_of(status, said), kind, "{said}");
        }
    }

    #[test]
    fn a_reset_is_read_from_a_span_a_time_or_a_date() {
        let now = "2027-01-02T10:00:00+02:00[+02:00]".parse().unwrap();
        let cases = [
            (
                "Your quota will reset after 3h2m1s.",
                Some("2027-01-02T11:02:01Z"),
            ),
            ("Please retry in 1.5s.", Some("2027-01-02T08:00:01.5Z")),
            ("or try again at 5:46 PM.", Some("2027-01-02T15:47:00Z")),
            (
                "try again at Mar 1st, 2030 11:05 AM.",
                Some("2030-03-01T09:06:00Z"),
            ),
            ("try again later", None),
            ("retry after 99999999999999999999h", None),
        ];
        for (said, until) in cases {
            assert_eq!(
                lifts(said, &now).map(|at| at.to_string()).as_deref(),
                until,
                "{said}"
            );
        }
    }
}
