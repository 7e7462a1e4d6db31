//! Gather: the results of earlier tasks become the base of one that builds on them.

use crate::runner::job::{Halt, Job};
use crate::task::{Ancestry, Event, Purpose};

impl Job<'_> {
    pub(in crate::runner) async fn gather(&mut self) -> Result<(), Halt> {
        let (workspace, task) = (self.workspace, &self.task);
        let stack = workspace
            .branches()
            .stack(&task.root, &workspace.ledger.ancestors(task)?)
            .await?;
        // From the first conflict on, it is this task's own change, so that markers are caught.
        let base = if task.purpose == Purpose::Whole {
            task.root.clone()
        } else {
            stack.clean
        };
        workspace.branches().protect(task.id, &stack.top).await?;
        let parents = vec![stack.top.commit.clone()];
        let head = if stack.top == base {
            None
        } else {
            Some(
                workspace
                    .branches()
                    .commit(task, &stack.top.tree, &parents)
                    .await?,
            )
        };
        let root = Some(Ancestry {
            root: task.root.clone(),
            gathered: stack.holds,
        });
        Ok(self.record(Event::Moved {
            root,
            base,
            head,
            parents,
            same_change: false,
            conflicts: stack.conflicts,
        })?)
    }
}
