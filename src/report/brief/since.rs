//! Parsing `--since`: a length, a time of day, a date or a word.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

pub fn parse(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    match moment(text.trim(), now, &TimeZone::system()) {
        Some(since) if since <= now => Ok(since),
        Some(_) => Err("that is still to come"),
        None => Err(
            "expected a length such as 12h or 3d, a time such as 22:00, a date such as 2026-03-01, `today` or `yesterday`",
        ),
    }
}

fn moment(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let clock = zone.to_datetime(now);
    let last = |time: Time| {
        let day = if time <= clock.time() {
            clock.date()
        } else {
            clock.date().yesterday().ok()?
        };
        Some(day.to_datetime(time))
    };
    let local = match text.to_lowercase().as_str() {
        "today" => last(Time::midnight())?,
        "yesterday" => last(Time::midnight())?.checked_sub(1.day()).ok()?,
        _ if let Ok(exact) = text.parse() => return Some(exact),
        _ if let Ok(time) = Time::strptime("%H:%M", text) => last(time)?,
        _ if let Ok(date) = text.parse::<DateTime>() => date,
        length => {
            let length = length.parse::<Span>().ok()?.abs();
            let then = now.to_zoned_datetime(zone.clone()).checked_sub(length);
            return Some(then.ok()?.timestamp());
        }
    };
    zone.to_timestamp(local).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_without_a_zone_are_local_and_in_the_past() {
        let now = "2026-03-10T05:00:00Z".parse().unwrap();
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let cases = [
            ("12h", Some("2026-03-09T17:00:00Z")),
            ("2 days ago", Some("2026-03-08T05:00:00Z")),
            ("22:00", Some("2026-03-09T20:00:00Z")),
            ("6:30", Some("2026-03-10T04:30:00Z")),
            ("Today", Some("2026-03-09T22:00:00Z")),
            ("yesterday", Some("2026-03-08T22:00:00Z")),
            ("2026-03-01", Some("2026-02-28T22:00:00Z")),
            ("2026-03-01 08:00", Some("2026-03-01T06:00:00Z")),
            ("2026-03-01T08:00:00Z", Some("2026-03-01T08:00:00Z")),
            ("12", None),
            ("19000 years", None),
        ];
        for (text, expected) in cases {
            let found = moment(text, now, &zone).map(|since| since.to_string());
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn fuzz_moments() {
        let seeds = [
            "12h",
            "2 days ago",
            "22:00",
            "P1Y2DT3S",
            "2026-03-01 08:00",
            "-009999-01-01T00:00:00+23:00[UTC]",
        ];
        crate::sys::fuzz::run(&seeds, |text| {
            if let Ok(since) = parse(text) {
                assert!(since <= Timestamp::now());
            }
        });
    }
}
