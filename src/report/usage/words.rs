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
        let tier = tier.unwrap_or_default();
        vec![
            format!("Cost per merged task: {}", self.per_merged()),
            format!("First pass by member: {}", rates(&self.first_pass.members)),
            format!("First pass by model: {}", rates(&self.first_pass.models)),
            format!("Kept off the manager: {}", self.kept()),
            format!("Delegation: {}", self.delegation),
            format!("Next task: {}{tier} ({})", advice.engine, advice.reason),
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
            let measured = over(per.measured_sample);
            format!("{cost}, {} tokens{measured}", thousands(tokens))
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
        let mut basis = count(kept.sample, "task");
        if let Some(each) = kept.per_task {
            basis += &format!(", typically {} each", thousands(each));
        }
        format!("about {} tokens ({basis})", thousands(tokens))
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
