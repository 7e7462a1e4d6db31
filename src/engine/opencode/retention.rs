//! OpenCode keeps every conversation for ever, and one night of tasks makes hundreds.

use std::collections::HashSet;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::api::{Api, Session};
use super::database::OWN_TITLE;
use crate::engine::Failure;

const KEPT: usize = 100;
/// A task may still resume a younger conversation, so none of those is deleted.
const LEAST_AGE: SignedDuration = SignedDuration::from_hours(1);
/// Deleting more at once would hold up the step that is about to start.
const AT_A_TIME: usize = 20;

/// Deletes old conversations that tasks have had in `folder` or below it.
pub async fn forget_old(api: &dyn Api, folder: &Path) -> Result<(), Failure> {
    let mut ours = api.sessions(OWN_TITLE.trim_end()).await?;
    ours.retain(|it| it.directory.starts_with(folder) && it.title.starts_with(OWN_TITLE));
    for session in expendable(ours, Timestamp::now()) {
        api.delete(&session).await?;
    }
    Ok(())
}

fn expendable(mut sessions: Vec<Session>, now: Timestamp) -> Vec<String> {
    // Deleting a parent deletes its children.
    let parents: HashSet<_> = sessions.iter().filter_map(|it| it.parent.clone()).collect();
    sessions.retain(|session| !parents.contains(&session.id));
    sessions.sort_by_key(|session| std::cmp::Reverse(session.updated));
    let old = sessions
        .into_iter()
        .skip(KEPT)
        .filter(|it| now.duration_since(it.updated) > LEAST_AGE);
    old.take(AT_A_TIME).map(|session| session.id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_the_young_and_parents_are_kept() {
        let now = Timestamp::UNIX_EPOCH;
        let session = |id: &str, minutes: i64, parent: Option<&str>| Session {
            id: id.into(),
            parent: parent.map(String::from),
            title: String::new(),
            directory: "".into(),
            updated: now - SignedDuration::from_mins(minutes),
        };
        let old = [
            session("parent", 900, None),
            session("old", 61, Some("parent")),
        ];
        let with_young = |count| [&old[..], &vec![session("young", 59, None); count]].concat();
        assert!(expendable(with_young(KEPT - 1), now).is_empty());
        assert_eq!(expendable(with_young(KEPT + 5), now), ["old"]);
    }
}
