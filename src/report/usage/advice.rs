//! Which engine and tier should take the next task. `docs/usage.md` gives the rule.

use serde::Serialize;

use super::words::thousands;
use super::worth::ENOUGH;
use crate::runner::{Zone, Zones};
use crate::settings::{Settings, Tier};
use crate::task::Outcome;
use crate::trace::usage::dollars;

/// Models change, so older tasks say little about the next.
const RECENT_TASKS: usize = 200;
/// A first-pass rate this near the best is as good.
const MARGIN: f64 = 0.1;

#[derive(Debug, Serialize)]
pub struct Advice {
    pub engine: String,
    /// `None` with too little data.
    pub tier: Option<Tier>,
    /// The tasks that the advice rests on.
    pub sample: usize,
    pub reason: String,
}

/// An engine and tier, with the results of the tasks whose first round it worked.
struct Candidate<'a> {
    engine: &'a str,
    tier: Tier,
    zone: Zone,
    sample: usize,
    passed: usize,
    /// The means of whole tasks, with their later rounds and reviews. `None` if any is unknown.
    usd: Option<f64>,
    tokens: Option<f64>,
}

impl Advice {
    /// `tasks` has the newest first.
    pub fn of(tasks: &[&Outcome], settings: &Settings, zones: &Zones) -> Self {
        let judged = tasks.iter().copied().filter(|it| it.first_round.is_some());
        let judged: Vec<_> = judged.take(RECENT_TASKS).collect();
        let order = settings.engines.order();
        let roomiest = order.iter().min_by_key(|engine| zones.of(engine));
        let roomiest = roomiest.expect("the order is never empty");

        let engines = settings.engines.names();
        let pairs = engines.flat_map(|it| Tier::ALL.map(|tier| (it, tier)));
        let candidates = pairs.map(|(engine, tier)| Candidate::of(engine, tier, &judged, zones));
        let mut candidates: Vec<_> = candidates.filter(|it| it.sample >= ENOUGH).collect();
        let has_data = !candidates.is_empty();
        let with_a_record = candidates.iter().map(|it| it.zone);
        let room = with_a_record.fold(zones.of(roomiest), Zone::min);
        candidates.retain(|candidate| candidate.zone <= room);
        let Some(best) = cheapest_of_the_best(&candidates) else {
            let lack = match has_data {
                true => "the engines with a record have less of their budget left".into(),
                false => format!("no engine and tier has had {ENOUGH} tasks"),
            };
            return Self {
                engine: roomiest.clone(),
                tier: None,
                sample: 0,
                reason: format!(
                    "too little data to choose a tier: {lack}; {roomiest} is {}",
                    zones.of(roomiest)
                ),
            };
        };
        Self {
            engine: best.engine.into(),
            tier: Some(best.tier),
            sample: best.sample,
            reason: best.describe(candidates.len() - 1),
        }
    }
}

/// By dollars if all have a price. Otherwise the lowest tier, which uses least of a subscription.
fn cheapest_of_the_best<'r, 'a>(candidates: &'r [Candidate<'a>]) -> Option<&'r Candidate<'a>> {
    let best = candidates.iter().map(Candidate::rate).fold(0.0, f64::max);
    let good = candidates
        .iter()
        .filter(|it| it.rate() + MARGIN >= best - 1e-9);
    let are_priced = good.clone().all(|candidate| candidate.usd.is_some());
    good.min_by(|one, other| {
        let figure = |it: &Candidate| if are_priced { it.usd } else { it.tokens };
        let [ours, theirs] = [one, other].map(|it| figure(it).unwrap_or(f64::MAX));
        let by_tier = (one.tier as u8).cmp(&(other.tier as u8));
        match are_priced {
            true => ours.total_cmp(&theirs).then(by_tier),
            false => by_tier.then(ours.total_cmp(&theirs)),
        }
    })
}

impl<'a> Candidate<'a> {
    fn of(engine: &'a str, tier: Tier, judged: &[&Outcome], zones: &Zones) -> Self {
        let rounds = judged
            .iter()
            .filter_map(|it| Some((it, it.first_round.as_ref()?)));
        let own = rounds.filter(|(_, round)| round.engine == engine && round.tier == tier);
        let sample = own.clone().count();
        let mean = |figure: fn(&Outcome) -> Option<f64>| {
            let sum: Option<f64> = own.clone().map(|(task, _)| figure(task)).sum();
            sum.map(|sum| sum / sample as f64)
        };
        Self {
            engine,
            tier,
            zone: zones.of(engine).for_tier(tier),
            sample,
            passed: own.clone().filter(|(_, round)| round.passed).count(),
            usd: mean(|task| task.usd),
            tokens: mean(|task| Some(task.tokens? as f64)),
        }
    }

    fn rate(&self) -> f64 {
        self.passed as f64 / self.sample as f64
    }

    fn describe(&self, rivals: usize) -> String {
        let each = match (self.usd, self.tokens) {
            (Some(usd), _) => format!("at {} each", dollars(usd)),
            (None, Some(tokens)) => format!("at {} unpriced tokens each", thousands(tokens as u64)),
            (None, None) => "at an unmeasured cost".into(),
        };
        let among = match rivals {
            0 => "nothing else with room has enough data to compare".into(),
            _ => format!(
                "the cheapest of those that do best, of {} compared",
                rivals + 1
            ),
        };
        format!(
            "{} of its {} tasks passed first time, {each}; {among}",
            self.passed, self.sample
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_wins_among_those_near_the_best_rate() {
        let candidate = |tier, passed, usd, tokens| Candidate {
            engine: "opencode",
            tier,
            zone: Zone::Green,
            sample: 10,
            passed,
            usd,
            tokens: Some(tokens),
        };
        let chosen = |fast, balanced_usd, strong_usd| {
            let candidates = [
                candidate(Tier::Strong, 9, strong_usd, 100.0),
                candidate(Tier::Balanced, 8, balanced_usd, 500.0),
                candidate(Tier::Fast, fast, Some(0.1), 900.0),
            ];
            cheapest_of_the_best(&candidates).unwrap().tier
        };
        assert_eq!(chosen(8, Some(1.0), Some(3.0)), Tier::Fast);
        assert_eq!(chosen(7, Some(1.0), Some(3.0)), Tier::Balanced);
        assert_eq!(chosen(7, Some(4.0), Some(3.0)), Tier::Strong);
        assert_eq!(chosen(7, Some(4.0), None), Tier::Balanced);
    }
}
