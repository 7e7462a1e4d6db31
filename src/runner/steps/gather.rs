//! Gather: the results of earlier tasks become the base of one that builds on them.

use std::collections::HashSet;

use crate::runner::job::{Halt, Job};
use crate::task::{Event, Purpose};

impl Job<'_> {
    pub(in crate::runner) async fn gather(&mut self) -> Result<(), Halt> {
        let (workspace, task) = (self.workspace, &self.task);
        let (mut base, mut gathered) = (task.root.clone(), task.root.clone());
        let (mut included, mut conflicts) = (HashSet::new(), Vec::new());
        // The latest first: each brings the tasks that it was built on.
        for earlier in workspace.ledger.ancestors(task)?.iter().rev() {
            if earlier.head.is_none() || included.contains(&earlier.id) {
                continue;
            }
            let merge = workspace
                .replay(earlier, &gathered.tree, |other| {
                    included.contains(&other.id)
                })
                .await?;
            gathered = workspace
                .repository
                .private_commit(&merge.tree, &[&gathered.commit, &earlier.tip().commit])
                .await?;
            included.extend(
                workspace
                    .ledger
                    .ancestors(earlier)?
                    .iter()
                    .map(|other| other.id),
            );
            conflicts.extend(merge.conflicts);
            // From the first conflict on, it is this task's own change, so that markers are caught.
            if conflicts.is_empty() && task.purpose != Purpose::Whole {
                base = gathered.clone();
            }
        }
        workspace.protect(task.id, &gathered).await?;
        let parents = vec![gathered.commit.clone()];
        let head = if gathered == base {
            None
        } else {
            Some(workspace.commit(task, &gathered.tree, &parents).await?)
        };
        let root = Some(task.root.clone());
        Ok(self.record(Event::Moved {
            root,
            base,
            head,
            parents,
            same_change: false,
            conflicts,
        })?)
    }
}
