//! Reading from a provider's error when its limit lifts.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime, civil};
use regex::regex;

/// `said` is the error's message and body. A time of day is in the zone of `now`, unless it names one.
pub fn stated_in(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let after = |wait| now.timestamp().checked_add(wait).ok();
    epoch_second(said)
        .or_else(|| after(wait(said)?))
        .or_else(|| time_of_day(said, now))
}

fn epoch_second(said: &str) -> Option<Timestamp> {
    let found =
        regex!(r#"(?i)(?:resets?_?at\\?"?: ?|limit reached\|)(\d{10})\b"#).captures(said)?;
    Timestamp::from_second(found[1].parse().ok()?).ok()
}

/// As in "retry in 3.2s", "try again in 4 days 2 hours", or `"retryDelay": "37s"`.
fn wait(said: &str) -> Option<SignedDuration> {
    if let Some(found) = regex!(r#"resets_in_seconds\\?": ?(\d+)"#).captures(said) {
        return Some(SignedDuration::from_secs(found[1].parse().ok()?));
    }
    let phrase = regex!(
        r#"(?i)(?:(?:retry|try again|resets?) (?:after|in) |retryDelay\\?": ?\\?")((?:\d[\d.]* ?[a-z]+,? ?(?:and )?)+)"#
    );
    let mut seconds = 0.0;
    for part in regex!(r"(?i)([\d.]+) ?([a-z]+)").captures_iter(&phrase.captures(said)?[1]) {
        let unit = match part[2].to_lowercase().as_str() {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return None,
        };
        seconds += part[1].parse::<f64>().ok()? * unit;
    }
    SignedDuration::try_from_secs_f64(seconds).ok()
}

/// As in Codex's "try again at Mar 1st, 2030 11:05 AM", or Claude Code's "resets 3pm (Europe/Oslo)".
fn time_of_day(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = regex!(
        r"(?i)(?:try again at|resets(?: at)?) (?:(?<month>[a-z]{3}) (?<day>\d+)(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? |at )?)?(?<hour>\d+)(?::(?<minute>\d\d))? ?(?<half>[ap]m)(?: \((?<zone>[\w/+-]+)\))?"
    )
    .captures(said)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let zone = part("zone").and_then(|name| TimeZone::get(name).ok());
    let zone = zone.unwrap_or_else(|| now.time_zone().clone());
    let today = zone.to_datetime(now.timestamp()).date();
    let minute = part("minute").unwrap_or("00");
    let clock = format!("{}:{minute} {}", part("hour")?, part("half")?);
    let time = civil::Time::strptime("%I:%M %p", clock).ok()?;
    let on = |date: civil::Date| {
        let minute = zone.to_timestamp(date.to_datetime(time)).ok()?;
        // The seconds are left out.
        minute.checked_add(SignedDuration::from_mins(1)).ok()
    };
    let in_year = |year: String| {
        let date = format!("{} {} {year}", part("month")?, part("day")?);
        civil::Date::strptime("%b %d %Y", date).ok()
    };
    let dates = match (part("month"), part("year")) {
        (Some(_), Some(year)) => return on(in_year(year.into())?),
        (Some(_), None) => [0, 1].map(|ahead| in_year((today.year() + ahead).to_string())),
        (None, _) => [Some(today), today.tomorrow().ok()],
    };
    let mut times = dates.into_iter().flatten().filter_map(on);
    times.find(|at| *at > now.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_from_a_span_a_time_or_a_date() {
        let now = "2027-01-02T10:00:00+02:00[+02:00]".parse().unwrap();
        let cases = r#"
            2027-01-02T11:02:01Z    | Your quota will reset after 3h2m1s.
            2027-01-02T08:00:01.5Z  | Please retry in 1.5s.
            2027-01-02T08:00:00.25Z | Please try again in 250ms. Visit
            2027-01-02T08:00:20Z    | Please retry after 20 seconds and go on
            2027-01-06T10:01:00Z    | try again in 4 days 2 hours 1 minute.
            2027-01-02T08:00:37Z    | {"retryDelay": "37s"}
            2027-01-06T08:00:00Z    | {"resets_at":1799222400,"resets_in_seconds":5}
            2027-01-02T08:10:00Z    | {"resets_in_seconds": 600}
            2027-01-02T15:47:00Z    | or try again at 5:46 PM.
            2027-01-03T07:01:00Z    | or try again at 9:00 AM.
            2030-03-01T09:06:00Z    | try again at Mar 1st, 2030 11:05 AM.
            2027-01-02T15:01:00Z    | You've hit your limit · resets 3pm (UTC)
            2028-01-01T09:31:00Z    | weekly limit · resets Jan 1, 9:30am (UTC)
            -                       | try again later
            -                       | retry after 3 attempts
            -                       | retry after 99999999999999999999h
        "#;
        for case in cases.trim().lines() {
            let (until, said) = case.split_once(" | ").unwrap();
            let found = stated_in(said, &now).map_or("-".into(), |at| at.to_string());
            assert_eq!(found, until.trim(), "{said}");
        }
    }
}
