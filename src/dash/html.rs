//! The templates under `views/`. Every value in them is escaped, and none is ever marked safe.

use std::fmt::Write;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{Context, Result};
use crate::report::usage::thousands;
use crate::sys::{files, text};
use crate::trace::usage::dollars;

#[derive(rust_embed::Embed)]
#[folder = "src/dash/views/"]
struct Views;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_loader(|name| {
        Ok(Views::get(&format!("{name}.html")).map(|file| files::decode(&file.data)))
    });
    environment.add_filter("ago", |at: &str| ago(at, Timestamp::now()));
    environment.add_filter("clock", clock);
    environment.add_filter("lasting", lasting);
    environment.add_filter("grouped", thousands);
    environment.add_filter("dollars", dollars);
    environment.add_filter("counted", text::count);
    environment.add_filter("in_url", |text: &str| {
        utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
    });
    environment
});

pub fn render(view: &str, context: &serde_json::Value) -> Result<String> {
    let template = ENVIRONMENT.get_template(view);
    let page = template.and_then(|template| template.render(Serde(context)));
    let page = page.context(|| format!("cannot render the page {view}"))?;
    Ok(unmask(&page))
}

/// Spells out characters that cannot be seen, or that make code read otherwise than it runs.
fn unmask(page: &str) -> String {
    let mut shown = String::with_capacity(page.len());
    for c in page.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\r' | '\t')) {
            let _ = write!(shown, "‹U+{:04X}›", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

fn ago(at: &str, now: Timestamp) -> String {
    let Ok(then) = at.parse::<Timestamp>() else {
        return at.into();
    };
    match (now.as_second() - then.as_second()) / 60 {
        ..1 => "just now".into(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// The local time, with the date unless it is today's.
fn clock(at: &str) -> String {
    let Ok(at) = at.parse::<Timestamp>() else {
        return at.into();
    };
    let [then, now] = [at, Timestamp::now()].map(|at| TimeZone::system().to_datetime(at));
    let form = if then.date() == now.date() {
        "%T"
    } else {
        "%b %-d, %R"
    };
    then.strftime(form).to_string()
}

fn lasting(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        _ if seconds > 0.0 && seconds < 0.9995 => format!("{:.0} ms", seconds * 1000.0),
        1..10 if seconds.fract() != 0.0 => format!("{seconds:.1} s"),
        0..60 => format!("{whole} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_change_their_unit_at_the_edges() {
        assert_eq!(
            [0.0, 0.0421, 0.9999, 2.0].map(lasting),
            ["0 s", "42 ms", "1.0 s", "2 s"]
        );
        assert_eq!(
            [59.6, 3599.0, 3725.0].map(lasting),
            ["1 min 0 s", "59 min 59 s", "1 h 2 min"]
        );
        let at = |second| Timestamp::from_second(second).unwrap();
        let after = |second| ago("1970-01-01T00:00:00Z", at(second));
        assert_eq!(
            [-90, 59, 60, 3600, 172_800].map(after),
            ["just now", "just now", "1 min ago", "1 h ago", "2 days ago"]
        );
    }

    #[test]
    fn no_view_turns_escaping_off() {
        for name in Views::iter() {
            let source = files::decode(&Views::get(&name).unwrap().data).replace(' ', "");
            assert!(
                !source.contains("|safe") && !source.contains("autoescape"),
                "{name}"
            );
        }
    }
}
