//! Reading GitHub into cases. When nothing has changed, that takes one GraphQL request and no quota.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::authority::Trust;
use super::case::{Case, has_ended};
use super::intake::Board;
use super::{Options, pull_text};
use crate::error::Result;
use crate::github::{Actor, Discussion, GitHub, Issue, Listed, Pages, PullState, Pulse, Written};
use crate::sys::ids;
use crate::workspace::Workspace;

const MIRROR: &str = "ralph/mirror";
const FOLLOWED: &str = "ralph/followed";

/// What was last read, kept in the ledger between runs. Losing it costs only requests.
#[derive(Default, Serialize, Deserialize)]
struct Mirror {
    /// Who read which repository: another account has written other comments.
    reader: String,
    pages: Pages,
    /// Each with the fingerprint that it was read at.
    issues: BTreeMap<u64, (String, Issue)>,
    discussions: BTreeMap<u64, (String, Discussion)>,
    writers: BTreeMap<String, bool>,
}

pub struct Reader<'a> {
    workspace: &'a Workspace,
    github: &'a GitHub,
    options: &'a Options,
    machine: &'a str,
    mirror: Mirror,
    changed: bool,
    /// The logins whose access was looked up since the last poll began.
    asked: BTreeSet<String>,
}

pub struct Survey {
    pub pulse: Pulse,
    pub board: Board,
    pub cases: BTreeMap<u64, Case>,
    /// Our open pull requests, whether or not their issues are among the cases.
    pub open_pulls: BTreeSet<u64>,
    /// Followed issues that were deleted or moved.
    pub gone: Vec<u64>,
}

/// The issues that this ledger has unfinished business with, labelled and open or not.
pub fn followed(workspace: &Workspace) -> Result<BTreeSet<u64>> {
    Ok(workspace.ledger.store.note(FOLLOWED)?.unwrap_or_default())
}

pub fn follow(workspace: &Workspace, number: u64, on: bool) -> Result<()> {
    let mut numbers = followed(workspace)?;
    let changed = if on {
        numbers.insert(number)
    } else {
        numbers.remove(&number)
    };
    if changed {
        workspace.ledger.store.set_note(FOLLOWED, &numbers)
    } else {
        Ok(())
    }
}

impl<'a> Reader<'a> {
    pub fn new(
        workspace: &'a Workspace,
        github: &'a GitHub,
        options: &'a Options,
        machine: &'a str,
    ) -> Self {
        let saved = workspace.ledger.store.note(MIRROR).ok().flatten();
        let mirror: Mirror = saved.unwrap_or_default();
        github.pages.replace(mirror.pages.clone());
        Self {
            workspace,
            github,
            options,
            machine,
            mirror,
            changed: false,
            asked: BTreeSet::new(),
        }
    }

    pub async fn poll(&mut self) -> Result<Survey> {
        self.asked.clear();
        let listed = self.github.open_items().await?;
        let board = self.board(&listed).await?;
        let mut numbers = followed(self.workspace)?;
        numbers.retain(|number| self.options.scope.reaches(*number));
        numbers.extend(&board.wanted);
        self.read_changed(&numbers, &listed, &board).await?;
        let (found, gone): (Vec<_>, Vec<_>) = numbers
            .iter()
            .partition(|number| self.mirror.issues.contains_key(number));
        let mut cases = found
            .into_iter()
            .map(|number| self.case(number))
            .collect::<Result<Vec<_>>>()?;
        let pulse = self.add_pulls(&mut cases).await?;
        let reader = format!("{} {}", pulse.viewer, pulse.name_with_owner);
        let before = std::mem::replace(&mut self.mirror.reader, reader.clone());
        if !before.is_empty() && before != reader {
            self.mirror = Mirror::default();
            return Box::pin(self.poll()).await;
        }
        let ours = listed
            .iter()
            .filter(|item| pull_text::is_ours(item, &pulse.viewer));
        self.mirror
            .discussions
            .retain(|number, _| board.open.contains(number));
        self.save()?;
        Ok(Survey {
            open_pulls: ours.map(|item| item.number).collect(),
            cases: cases
                .into_iter()
                .map(|case| (case.issue.number, case))
                .collect(),
            pulse,
            board,
            gone,
        })
    }

    /// Reads one issue and its pull request as they are now, or only its task if `local`.
    pub async fn refresh(&mut self, survey: &mut Survey, number: u64, local: bool) -> Result<()> {
        if !local {
            self.read_issues(&[number], |_| String::new()).await?;
        }
        if !self.mirror.issues.contains_key(&number) {
            survey.cases.remove(&number);
            survey.gone.push(number);
            return Ok(());
        }
        let mut cases = [self.case(number)?];
        let pr = cases[0].task.as_ref().and_then(|task| task.pr);
        let known = survey
            .cases
            .get(&number)
            .and_then(|old| Some((old.pull.clone()?, old.discussion.clone())));
        match (pr, known) {
            (None, _) => {}
            (Some(pr), Some((pull, discussion))) if local && pull.number == pr => {
                cases[0].add_pull(pull, discussion, &self.trust(), self.options)
            }
            (Some(_), _) => survey.pulse = self.add_pulls(&mut cases).await?,
        }
        let [case] = cases;
        match (pr, case.pull.as_ref().map(|pull| pull.state)) {
            (Some(pr), Some(PullState::Open)) => _ = survey.open_pulls.insert(pr),
            (Some(pr), _) => _ = survey.open_pulls.remove(&pr),
            (None, _) => {}
        }
        survey.cases.insert(number, case);
        Ok(())
    }

    async fn board(&self, listed: &[Listed]) -> Result<Board> {
        let scope = &self.options.scope;
        let Some(project) = scope.project else {
            return Ok(Board::new(listed, |item| {
                scope.admits(item.number, &item.labels)
            }));
        };
        let cards = self.github.board(project).await?;
        let mut board = Board::new(listed, |item| {
            let column = cards.get(&item.number);
            scope.admits(item.number, &item.labels)
                && column.is_some_and(|name| scope.takes_from(name))
        });
        board.carded = cards.into_keys().collect();
        Ok(board)
    }

    async fn read_changed(
        &mut self,
        numbers: &BTreeSet<u64>,
        listed: &[Listed],
        board: &Board,
    ) -> Result<()> {
        let listed: BTreeMap<_, _> = listed.iter().map(|item| (item.number, item)).collect();
        let fingerprint = |number| ids::digest(format!("{:?}", listed.get(&number)), 16);
        let repository = self.github.name();
        // Closing a pull request does not update the issue that it is linked to.
        let has_dead_link = |issue: &Issue| {
            issue
                .linked
                .iter()
                .any(|pull| pull.is_in(&repository) && !board.open.contains(&pull.number))
        };
        self.mirror
            .issues
            .retain(|number, _| numbers.contains(number) || board.open.contains(number));
        let is_current = |number: &u64| {
            self.mirror
                .issues
                .get(number)
                .is_some_and(|(read_at, issue)| {
                    *read_at == fingerprint(*number) && !has_dead_link(issue)
                })
        };
        let stale: Vec<_> = numbers
            .iter()
            .copied()
            .filter(|number| !is_current(number))
            .collect();
        self.read_issues(&stale, fingerprint).await
    }

    async fn read_issues(
        &mut self,
        numbers: &[u64],
        fingerprint: impl Fn(u64) -> String,
    ) -> Result<()> {
        let issues = self.github.issues(numbers).await?;
        for issue in &issues {
            let comments = issue.comments.iter().map(|comment| &comment.text);
            let labellers = issue.events.iter().filter_map(|event| event.actor.as_ref());
            self.look_up(
                comments
                    .chain([&issue.text])
                    .flat_map(hands)
                    .chain(labellers),
            )
            .await?;
        }
        self.mirror
            .issues
            .retain(|number, _| !numbers.contains(number));
        self.mirror.issues.extend(
            issues
                .into_iter()
                .map(|issue| (issue.number, (fingerprint(issue.number), issue))),
        );
        self.changed |= !numbers.is_empty();
        Ok(())
    }

    async fn look_up(&mut self, actors: impl Iterator<Item = &Actor>) -> Result<()> {
        for login in actors.filter(|actor| actor.is_user()).map(Actor::login) {
            if !self.asked.contains(&login) {
                self.mirror
                    .writers
                    .insert(login.clone(), self.github.can_push(&login).await?);
                self.asked.insert(login);
            }
        }
        Ok(())
    }

    async fn add_pulls(&mut self, cases: &mut [Case]) -> Result<Pulse> {
        let pr = |case: &Case| case.task.as_ref().filter(|task| !has_ended(task))?.pr;
        let pulse = self
            .github
            .pulse(&cases.iter().filter_map(pr).collect::<Vec<_>>())
            .await?;
        for case in cases {
            let Some(pull) = pr(case).and_then(|number| pulse.pull(number)) else {
                continue;
            };
            let known = self.mirror.discussions.get(&pull.number);
            if pull.state == PullState::Open
                && known.is_none_or(|(read_at, _)| *read_at != pull.fingerprint())
            {
                let discussion = self.github.discussion(pull.number).await?;
                let reviews = discussion.reviews.iter().map(|review| &review.text);
                self.look_up(
                    discussion
                        .comments
                        .iter()
                        .map(|comment| &comment.text)
                        .chain(reviews)
                        .flat_map(hands),
                )
                .await?;
                self.mirror
                    .discussions
                    .insert(pull.number, (pull.fingerprint(), discussion));
                self.changed = true;
            }
            let discussion = self
                .mirror
                .discussions
                .get(&pull.number)
                .map(|(_, discussion)| discussion.clone());
            case.add_pull(pull.clone(), discussion, &self.trust(), self.options);
        }
        Ok(pulse)
    }

    fn case(&self, number: u64) -> Result<Case> {
        let issue = self.mirror.issues[&number].1.clone();
        Case::open(
            issue,
            &self.workspace.ledger,
            self.machine,
            &self.trust(),
            self.options,
        )
    }

    fn trust(&self) -> Trust<'_> {
        Trust {
            writers: &self.mirror.writers,
            bots: &self.workspace.settings.trusted_bots,
        }
    }

    fn save(&mut self) -> Result<()> {
        let pages = self.github.pages.borrow();
        if std::mem::take(&mut self.changed) || *pages != self.mirror.pages {
            self.mirror.pages = pages.clone();
            self.workspace.ledger.store.set_note(MIRROR, &self.mirror)?;
        }
        Ok(())
    }
}

fn hands(text: &Written) -> impl Iterator<Item = &Actor> {
    text.author.iter().chain(&text.editor)
}
