//! The figures of `usage`, as charts.

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use serde_json::{Value, json};

use super::choices::{Choices, Unit};
use super::paging::Paging;
use crate::error::Result;
use crate::report::usage::{self, By, Figures, Row};
use crate::trace::usage::dollars;
use crate::workspace::Workspace;

const DAYS: u16 = 14;
/// More bars than this are too thin to read.
const MAX_DAYS: u16 = 92;
const ROWS: usize = 15;

pub fn page(workspace: &Workspace, choices: &Choices) -> Result<Value> {
    let days = choices.days.unwrap_or(DAYS).clamp(1, MAX_DAYS);
    let by = choices.by.filter(|by| *by != By::Day).unwrap_or(By::Member);
    let first = ZonedDateTime::now()
        .checked_sub(i64::from(days - 1).days())?
        .start_of_day()?;
    let report = |by| usage::report(&workspace.project, Some(first.timestamp()), &[by]);
    let (daily, shares) = (report(By::Day)?, report(by)?);
    let is_priced = daily.total.cost.is_some_and(|usd| usd > 0.0);
    let usual = if is_priced {
        Unit::Dollars
    } else {
        Unit::Tokens
    };
    let unit = choices.unit.unwrap_or(usual);
    let paging = Paging::new(shares.rows.len(), ROWS, choices.page);
    let top = unit.largest(&shares.rows);
    let bar = |row: &Row| json!({"row": row, "percent": unit.percent(row, top)});
    Ok(json!({
        "days": days,
        "by": by,
        "unit": unit,
        "chart": chart(&daily.rows, first.date(), days, unit),
        "shares": paging.of(&shares.rows).iter().map(bar).collect::<Vec<_>>(),
        "paging": paging,
        "total": daily.total,
        "merged": daily.per_merged_task,
        "findings": daily.findings(),
        "problems": daily.problems,
    }))
}

/// A bar for every day, also for those on which nothing ran.
fn chart(rows: &[Row], first: Date, days: u16, unit: Unit) -> Value {
    let top = round_up(unit.largest(rows));
    let bar = |day: Date| {
        let row = rows.iter().find(|row| row.day == Some(day));
        let percent = row.map_or(Some(0.0), |row| unit.percent(row, top));
        json!({"name": day.strftime("%b %-d").to_string(), "row": row, "percent": percent})
    };
    let days = first.series(1.day()).take(days.into());
    json!({
        "bars": days.map(bar).collect::<Vec<_>>(),
        "scale": [unit.words(top), unit.words(top / 2.0), "0"],
    })
}

/// The next number that halves well on an axis.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    let mut steps = [1.0, 2.0, 4.0, 6.0, 8.0].iter().map(|step| step * power);
    steps.find(|step| *step >= value).unwrap_or(10.0 * power)
}

impl Unit {
    fn of(self, figures: &Figures) -> Option<f64> {
        match self {
            Self::Dollars => figures.cost,
            Self::Tokens => figures.tokens.as_ref().map(|tokens| tokens.total as f64),
        }
    }

    /// Never zero, so that it can be divided by.
    fn largest(self, rows: &[Row]) -> f64 {
        let least = match self {
            Self::Dollars => 0.001,
            Self::Tokens => 2.0,
        };
        let known = rows.iter().filter_map(|row| self.of(&row.figures));
        known.fold(least, f64::max)
    }

    /// `None` for what is unpriced or unmeasured, which no bar may show as nothing.
    fn percent(self, row: &Row, top: f64) -> Option<f64> {
        self.of(&row.figures).map(|value| 100.0 * value / top)
    }

    fn words(self, value: f64) -> String {
        match self {
            Self::Dollars => dollars(value)
                .trim_end_matches("00")
                .trim_end_matches('.')
                .into(),
            Self::Tokens => usage::thousands(value as u64),
        }
    }
}
