//! Green, yellow and red: how near the day's limits and each subscription are to running out.

use std::collections::BTreeSet;

use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;

use super::capacity::Capacity;
use super::model_choice::Choice;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::settings::{Settings, Tier};
use crate::trace::usage::{Tally, dollars};

const YELLOW_PERCENT: f64 = 70.0;
const RED_PERCENT: f64 = 90.0;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Zone {
    #[default]
    Green,
    Yellow,
    Red,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Zones {
    /// The worst of three zones: of today's dollars, of today's prompts, and of the engine with most room.
    pub zone: Zone,
    /// Spent by tasks today; `None` if they made calls and none had a price.
    pub usd: Option<f64>,
    pub day_usd: f64,
    pub prompts: u32,
    pub day_prompts: u64,
    /// The engines in use, then any other that has a report.
    pub engines: Vec<EngineZone>,
    #[serde(skip)]
    today: Tally,
}

#[derive(Debug, Serialize)]
pub struct EngineZone {
    pub engine: String,
    pub zone: Zone,
    /// What the user has reported as used, and until when that holds.
    pub percent: Option<f64>,
    pub until: Option<Timestamp>,
}

impl Zone {
    pub fn of(percent: f64) -> Self {
        match percent {
            ..YELLOW_PERCENT => Self::Green,
            YELLOW_PERCENT..RED_PERCENT => Self::Yellow,
            _ => Self::Red,
        }
    }

    /// What is left of a yellow engine is kept for the hardest work.
    pub fn for_tier(self, tier: Tier) -> Self {
        match (self, tier) {
            (Self::Yellow, Tier::Strong) => Self::Green,
            (zone, _) => zone,
        }
    }
}

impl Zones {
    /// With no ledger, no task has spent anything yet.
    pub fn read(settings: &Settings, ledger: Option<&Ledger>) -> Result<Self> {
        let (mut today, mut billed, mut prompts) = (Tally::default(), BTreeSet::new(), 0);
        if let Some(ledger) = ledger {
            let midnight = ZonedDateTime::now().start_of_day()?.timestamp();
            ledger.spending(midnight, |task, line| {
                if task.is_none() {
                    return;
                }
                today.add(line.tally);
                billed.extend((line.tally.usd > 0.0).then(|| line.engine.to_owned()));
            })?;
            (today.usd, prompts) = ledger.today()?;
        }
        let limits = &settings.limits;
        let by_dollars = Zone::of(100.0 * today.usd / limits.day_usd.0);
        let by_prompts = Zone::of(100.0 * f64::from(prompts) / limits.day_prompts as f64);
        let capacity = Capacity::load_or_warn().engines;
        let mut names = settings.engines_in_use();
        let others = capacity.keys().filter(|name| !names.contains(name));
        names.extend(others.cloned().collect::<Vec<_>>());
        let describe = |engine: String| {
            let reported = capacity.get(&engine);
            let own = reported.map(|reported| Zone::of(reported.percent));
            // The dollar limit bears only on engines that have cost dollars today, not on subscriptions.
            let spent = billed.contains(&engine).then_some(by_dollars);
            EngineZone {
                engine,
                zone: own.max(spent).unwrap_or_default(),
                percent: reported.map(|reported| reported.percent),
                until: reported.map(|reported| reported.until),
            }
        };
        let mut zones = Self {
            zone: by_dollars.max(by_prompts),
            usd: today.cost(),
            day_usd: limits.day_usd.0,
            prompts,
            day_prompts: limits.day_prompts,
            engines: names.into_iter().map(describe).collect(),
            today,
        };
        let best = settings.engines.order().iter().map(|it| zones.of(it)).min();
        zones.zone = zones.zone.max(best.unwrap_or_default());
        Ok(zones)
    }

    pub fn of(&self, engine: &str) -> Zone {
        let known = self.engines.iter().find(|known| known.engine == engine);
        known.map(|known| known.zone).unwrap_or_default()
    }

    /// Puts engines with more room first. None is dropped, and one that was named keeps its place.
    pub(super) fn steer(&self, choices: &mut [Choice]) {
        let usual = choices[0].engine.clone();
        let fixed = choices.iter().take_while(|it| it.engine == usual).count();
        let is_named = choices[0].engine_is_named || choices[0].model_is_named;
        let pressure = |choice: &Choice| self.of(&choice.engine).for_tier(choice.tier);
        choices[if is_named { fixed } else { 0 }..].sort_by_key(pressure);
        for choice in choices.iter_mut().take_while(|it| it.engine != usual) {
            choice.why += &format!("; {usual} is in the {} zone", self.of(&usual));
        }
    }

    /// The zone, today's figures, and each engine that has a report, as short phrases.
    pub fn phrases(&self) -> Vec<String> {
        let mut phrases = vec![
            self.zone.to_string(),
            format!("{} of {}", self.today.price(), dollars(self.day_usd)),
            format!("{} of {} prompts", self.prompts, self.day_prompts),
        ];
        let phrase = |it: &EngineZone| Some(format!("{} {}% {}", it.engine, it.percent?, it.zone));
        phrases.extend(self.engines.iter().filter_map(phrase));
        phrases
    }
}
