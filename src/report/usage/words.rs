//! A report's estimates as sentences, each with the data that it rests on.

use super::Report;
use super::worth::Rate;
use crate::sys::text::count;
use crate::trace::usage::dollars;

const TOO_LITTLE: &str = "too little data";

impl Report {
    pub fn findings(&self) -> Vec<String> {
        let advice = &self.advice;
        let tier = advice.tier.map(|tier| format!(", {} tier", tier.name()));
        vec![
            format!("Cost per merged task: {}", self.per_merged()),
            format!("First pass by member: {}", rates(&self.first_pass.members)),
            format!("First pass by model: {}", rates(&self.first_pass.models)),
            format!("Kept off the manager: {}", self.kept()),
            format!("Delegation: {}", self.delegation),
            format!(
                "Next task: {}{} ({})",
                advice.engine,
                tier.unwrap_or_default(),
                advice.reason
            ),
        ]
    }

    fn per_merged(&self) -> String {
        let per = &self.per_merged_task;
        if per.sample == 0 {
            return format!("{TOO_LITTLE} (no task was merged)");
        }
        let over = |sample: usize| match sample == per.sample {
            true => String::new(),
            false => format!(" over {sample}"),
        };
        let cost = per.cost.map(|usd| dollars(usd) + &over(per.priced_sample));
        let figures = per.tokens.map_or("unmeasured".into(), |tokens| {
            let cost = cost.as_deref().unwrap_or("unpriced");
            format!(
                "{cost}, {} tokens{}",
                thousands(tokens),
                over(per.measured_sample)
            )
        });
        format!(
            "{figures} ({} merged, {} discarded)",
            per.sample, per.discarded
        )
    }

    fn kept(&self) -> String {
        let kept = &self.kept_off_manager;
        let Some(tokens) = kept.tokens else {
            return format!("{TOO_LITTLE} (no measured task has a result)");
        };
        let each = kept
            .per_task
            .map(|it| format!(", typically {} each", thousands(it)));
        let tasks = count(kept.sample, "task");
        format!(
            "about {} tokens ({tasks}{})",
            thousands(tokens),
            each.unwrap_or_default()
        )
    }
}

fn rates(rates: &[Rate]) -> String {
    if rates.is_empty() {
        return format!("{TOO_LITTLE} (no first round has been judged)");
    }
    let describe = |it: &Rate| {
        let (name, count) = (&it.name, format!("{} of {}", it.passed, it.sample));
        match it.rate {
            Some(rate) => format!("{name} {:.0}% ({count})", rate * 100.0),
            None => format!("{name} {count} ({TOO_LITTLE})"),
        }
    };
    rates.iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// `1,234,567`
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}
