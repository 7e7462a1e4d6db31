//! The lead's plan for a goal: tasks, their owners, and what each waits for.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::settings::Tier;

const MAX_TASKS: usize = 30;
const MAX_TITLE_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(default)]
    pub summary: String,
    /// Each comes after all that it waits for.
    pub tasks: Vec<Planned>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Planned {
    pub key: String,
    pub title: String,
    pub body: String,
    pub member: Option<String>,
    pub tier: Option<Tier>,
    pub checks: Vec<String>,
    /// The keys of the tasks that it builds on.
    pub after: Vec<String>,
}

impl Plan {
    /// Reads a report, giving each owner the name that `member_named` has for it. The error says
    /// what the planner must mend.
    pub fn read(
        report: serde_json::Value,
        member_named: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut plan: Self = serde_json::from_value(report).map_err(|error| error.to_string())?;
        if !(1..=MAX_TASKS).contains(&plan.tasks.len()) {
            return Err(format!("a plan has from 1 to {MAX_TASKS} tasks"));
        }
        let mut keys = HashSet::new();
        for task in &mut plan.tasks {
            if !keys.insert(task.key.clone()) {
                return Err(format!("two tasks have the key `{}`", task.key));
            }
            if task.title.trim().is_empty() || task.title.len() > MAX_TITLE_BYTES {
                return Err(format!("task `{}` needs a title of one line", task.key));
            }
            if let Some(name) = task.member.take().filter(|name| !name.is_empty()) {
                task.member =
                    Some(member_named(&name).ok_or(format!("the team has no member `{name}`"))?);
            }
            task.checks.retain(|check| !check.trim().is_empty());
        }
        let mut awaited = plan.tasks.iter().flat_map(|task| &task.after);
        if let Some(unknown) = awaited.find(|key| !keys.contains(*key)) {
            return Err(format!("no task has the key `{unknown}`"));
        }
        plan.tasks = in_order(plan.tasks)?;
        Ok(plan)
    }
}

fn in_order(mut waiting: Vec<Planned>) -> Result<Vec<Planned>, String> {
    let mut ordered: Vec<Planned> = Vec::new();
    while !waiting.is_empty() {
        let placed = |key: &String| ordered.iter().any(|task| task.key == *key);
        let free = waiting
            .iter()
            .position(|task| task.after.iter().all(placed));
        let key = &waiting[0].key;
        let problem = || format!("task `{key}` waits for tasks that wait for each other");
        let free = free.ok_or_else(problem)?;
        ordered.push(waiting.remove(free));
    }
    Ok(ordered)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::sys::seeded(256))]

        #[test]
        fn a_plan_is_put_in_order_unless_it_has_a_cycle(edges in proptest::collection::vec((0..5usize, 0..5usize), 0..6)) {
            let after = |task| edges.iter().filter(move |edge| edge.0 == task).map(|edge| edge.1);
            let tasks = (0..5).map(|task| json!({"key": task.to_string(), "title": "T", "after": after(task).map(|key| key.to_string()).collect::<Vec<_>>()}));
            // Only a cycle lets a walk take as many steps as there are tasks.
            let reached = (0..5).fold((0..5).collect::<Vec<_>>(), |from, _| from.into_iter().flat_map(after).collect());
            match Plan::read(json!({"tasks": tasks.collect::<Vec<_>>()}), |_| None) {
                Ok(plan) => {
                    prop_assert!(reached.is_empty() && plan.tasks.len() == 5);
                    let place = |key: usize| plan.tasks.iter().position(|task| task.key == key.to_string());
                    prop_assert!(edges.iter().all(|edge| place(edge.1) < place(edge.0)));
                }
                Err(problem) => prop_assert!(!reached.is_empty() && problem.contains("each other")),
            }
        }
    }
}
