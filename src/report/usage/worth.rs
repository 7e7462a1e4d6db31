//! What the spending bought. `docs/usage.md` gives each formula.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::error::Result;
use crate::ledger::Ledger;
use crate::task::{FirstRound, Outcome, State};

/// With fewer tasks than this, one more would swing a rate by over 15 points.
pub const ENOUGH: usize = 5;
const BYTES_PER_TOKEN: usize = 4;
const RECENT_TASKS: u32 = 50;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PerMergedTask {
    /// Merged tasks.
    pub sample: usize,
    /// Discarded tasks. Their spending is added to that of the merged ones.
    pub discarded: usize,
    pub cost: Option<f64>,
    /// The merged tasks whose whole cost is known, which `cost` rests on.
    pub priced_sample: usize,
    pub tokens: Option<u64>,
    pub measured_sample: usize,
}

#[derive(Debug, Serialize)]
pub struct FirstPass {
    pub members: Vec<Rate>,
    pub models: Vec<Rate>,
}

#[derive(Debug, Serialize)]
pub struct Rate {
    pub name: String,
    pub passed: usize,
    pub sample: usize,
    /// From 0 to 1; `None` with too little data.
    pub rate: Option<f64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptOffManager {
    /// Measured tasks that came to a result.
    pub sample: usize,
    pub tokens: Option<u64>,
    /// The median.
    pub per_task: Option<u64>,
}

/// The tokens that a manager is spared by handing over one task.
#[derive(Debug, Clone, Copy)]
pub struct Saving {
    pub tokens: u64,
    pub sample: usize,
}

impl PerMergedTask {
    pub fn of(tasks: &[&Outcome]) -> Self {
        let changes = tasks.iter().filter(|task| task.is_change);
        let in_state = |state| changes.clone().filter(move |task| task.state == state);
        let (merged, discarded) = (in_state(State::Merged), in_state(State::Discarded));
        let per_task = |figure: fn(&Outcome) -> Option<f64>| {
            let sample = merged.clone().filter_map(|it| figure(it)).count();
            let all = merged.clone().chain(discarded.clone());
            let sum: f64 = all.filter_map(|it| figure(it)).sum();
            ((sample > 0).then(|| sum / sample as f64), sample)
        };
        let (cost, priced_sample) = per_task(|task| task.usd);
        let (tokens, measured_sample) = per_task(|task| Some(task.tokens? as f64));
        Self {
            sample: merged.count(),
            discarded: discarded.count(),
            cost,
            priced_sample,
            tokens: tokens.map(|tokens| tokens.round() as u64),
            measured_sample,
        }
    }
}

impl FirstPass {
    pub fn of(tasks: &[&Outcome]) -> Self {
        let rates = |name: fn(&FirstRound) -> &str| {
            let mut counts: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
            for round in tasks.iter().filter_map(|task| task.first_round.as_ref()) {
                let (passed, sample) = counts.entry(name(round)).or_default();
                (*passed, *sample) = (*passed + usize::from(round.passed), *sample + 1);
            }
            let rate = |(name, (passed, sample)): (&str, (usize, usize))| Rate {
                name: name.into(),
                passed,
                sample,
                rate: (sample >= ENOUGH).then(|| passed as f64 / sample as f64),
            };
            counts.into_iter().map(rate).collect()
        };
        Self {
            members: rates(|round| &round.member),
            models: rates(|round| &round.model),
        }
    }
}

impl KeptOffManager {
    pub fn of(tasks: &[&Outcome]) -> Self {
        let kept = |task: &&Outcome| {
            let has_result = matches!(task.state, State::Ready | State::Merged | State::Done);
            let handover = task.handover_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
            Some(task.tokens.filter(|_| has_result)?.saturating_sub(handover))
        };
        let mut kept: Vec<u64> = tasks.iter().filter_map(kept).collect();
        kept.sort_unstable();
        Self {
            sample: kept.len(),
            tokens: (!kept.is_empty()).then(|| kept.iter().sum()),
            per_task: (kept.len() >= ENOUGH).then(|| kept[kept.len() / 2]),
        }
    }
}

/// From the latest tasks alone, so that it is quick. `None` with too little data.
pub fn saving_per_task(ledger: &Ledger) -> Result<Option<Saving>> {
    let outcomes = ledger.outcomes(Some(RECENT_TASKS))?;
    let tasks: Vec<_> = outcomes.iter().map(|(_, outcome)| outcome).collect();
    let kept = KeptOffManager::of(&tasks);
    let sample = kept.sample;
    Ok(kept.per_task.map(|tokens| Saving { tokens, sample }))
}
