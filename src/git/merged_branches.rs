//! Whether branches are in the main line, as they are or squashed or rebased. It writes no object.
//!
//! A change is looked for in the main line's history, not its tip, so later edits do not hide it.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::branches::Graph;
use super::{Git, Repository, change_id};
use crate::error::Result;
use crate::sys::ids;

/// How far back in the main line a squashed branch is looked for.
const WINDOW: &str = "--max-count=20000";
/// A longer branch is only compared as a whole.
const MAX_REBASED_COMMITS: usize = 100;
const PATCHES_AT_ONCE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Landing {
    Merged,
    Squashed,
    Rebased,
    /// The main line has the same edits among other lines, so they may be different changes.
    Undecided,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    SameEdits,
    Same,
}

/// A commit, and the older one that it is compared with.
type Span<'a> = (&'a str, &'a str);
/// Each path that changed, with its new mode and blob.
type Written = Vec<(String, String)>;

/// A branch's change, and how many of the main line's newest commits came after it forked.
struct Question<'a> {
    span: Span<'a>,
    since: usize,
}

impl Repository {
    /// For each of `tips`, how it got into the history of `mains`, if it did.
    pub async fn landings(&self, tips: &[&str], mains: &[&str]) -> Result<Vec<Option<Landing>>> {
        let own = self.graph(tips, mains, &["--topo-order"]).await?;
        let wanted = if own.commits.is_empty() { &[] } else { mains };
        // Only an explicit order keeps a commit ahead of its parents when their times are equal.
        let main = self.graph(wanted, &[], &["--date-order", WINDOW]).await?;
        let forks = forks(&own, &main);
        let asked: Vec<_> = tips.iter().map(|tip| ask(tip, &own, &forks)).collect();
        let questions: Vec<_> = asked.iter().flatten().collect();
        let mut answers = self.look_for(&questions, &main).await?.into_iter();
        let landings = tips.iter().zip(&asked).map(|(tip, questions)| {
            let answers: Vec<_> = answers.by_ref().take(questions.len()).collect();
            let each_commit = answers.iter().skip(1).min();
            match (answers.first(), each_commit) {
                _ if own.place(tip).is_none() => Some(Landing::Merged),
                (Some(Likeness::Same), _) => Some(Landing::Squashed),
                (_, Some(Likeness::Same)) => Some(Landing::Rebased),
                (Some(Likeness::SameEdits), _) | (_, Some(Likeness::SameEdits)) => {
                    Some(Landing::Undecided)
                }
                _ => None,
            }
        });
        Ok(landings.collect())
    }

    /// Compares blobs first, and patches only with commits that changed the very same paths.
    async fn look_for(&self, questions: &[&Question<'_>], main: &Graph) -> Result<Vec<Likeness>> {
        let Some(depth) = questions.iter().map(|question| question.since).max() else {
            return Ok(Vec::new());
        };
        let history = main.commits[..depth].iter();
        let history: Vec<Span> = history
            .map(|(commit, parents)| (commit.as_str(), parents.first().unwrap_or(commit).as_str()))
            .collect();
        let spans: Vec<_> = questions.iter().map(|question| question.span).collect();
        let (theirs, ours) = tokio::try_join!(self.written(&history), self.written(&spans))?;
        let (mut newest, mut by_paths) = (HashMap::new(), HashMap::<_, Vec<usize>>::new());
        for (place, written) in theirs.iter().enumerate() {
            by_paths.entry(paths(written)).or_default().push(place);
            for file in written {
                newest.entry(file).or_insert(place);
            }
        }
        let (mut answers, mut open) = (vec![Likeness::None; questions.len()], Vec::new());
        for (index, (question, written)) in questions.iter().zip(&ours).enumerate() {
            let is_later = |place: &usize| *place < question.since;
            let alike = by_paths.get(&paths(written)).map_or(&[][..], Vec::as_slice);
            let alike = &alike[..alike.partition_point(is_later)];
            let has_arrived = |file| newest.get(file).is_some_and(is_later);
            if written.is_empty() {
                continue;
            }
            if written.iter().all(has_arrived) {
                answers[index] = Likeness::Same;
            } else if !alike.is_empty() {
                open.push((index, alike));
            }
        }
        let rivals: BTreeSet<_> = open.iter().flat_map(|(_, alike)| *alike).collect();
        let compared = rivals.into_iter().map(|place| history[*place]);
        let compared = compared.chain(open.iter().map(|(index, _)| spans[*index]));
        let prints = self.fingerprints(&compared.collect::<Vec<_>>()).await?;
        for (index, alike) in open {
            let ours = prints.get(&spans[index]);
            let likeness = |place: &usize| match ours.zip(prints.get(&history[*place])) {
                Some((ours, theirs)) if ours.0 == theirs.0 => Likeness::Same,
                Some((ours, theirs)) if ours.1 == theirs.1 => Likeness::SameEdits,
                _ => Likeness::None,
            };
            answers[index] = alike.iter().map(likeness).fold(Likeness::None, Ord::max);
        }
        Ok(answers)
    }

    /// Prints each span's commit, and then its difference.
    fn compare(&self, spans: &[Span], flag: &str) -> Git {
        let lines = spans.iter().map(|(new, old)| format!("{new} {old}\n"));
        self.git(&["diff-tree", "--stdin", "--always", "-r", flag])
            .env("GIT_NO_LAZY_FETCH", "1")
            .input(lines.collect::<String>())
    }

    async fn written(&self, spans: &[Span<'_>]) -> Result<Vec<Written>> {
        let listed = self.compare(spans, "-z").text().await?;
        let (mut all, mut fields) = (Vec::<Written>::new(), listed.split_terminator('\0'));
        while let Some(field) = fields.next() {
            let words: Vec<_> = field.split(' ').collect();
            match (words.as_slice(), all.last_mut()) {
                ([_, mode, _, blob, _], Some(written)) => {
                    let path = fields.next().unwrap_or_default();
                    written.push((path.into(), format!("{mode} {blob}")));
                }
                _ => all.push(Vec::new()),
            }
        }
        Ok(all)
    }

    /// A digest of each span's patch, and one of only the lines that it adds and removes.
    async fn fingerprints<'a>(
        &self,
        spans: &[Span<'a>],
    ) -> Result<HashMap<Span<'a>, (String, String)>> {
        let is_commit = |line: &[u8]| {
            matches!(line.len(), 41 | 65) && line[..40].iter().all(u8::is_ascii_hexdigit)
        };
        let mut prints = HashMap::new();
        for spans in spans.chunks(PATCHES_AT_ONCE) {
            let output = self.compare(spans, "--binary").exiting(&[0, 128]).await?;
            // A partial clone lacks the old files, and fetching them would change it.
            if !output.status.success() {
                continue;
            }
            let lines: Vec<_> = output.stdout.split_inclusive(|b| *b == b'\n').collect();
            let patches = lines.split(|line| is_commit(line)).skip(1);
            for (span, patch) in spans.iter().zip(patches) {
                let edits = patch.iter().filter(|line| !b" @i".contains(&line[0]));
                let edits = ids::digest(edits.copied().collect::<Vec<_>>().concat(), 32);
                prints.insert(*span, (change_id(&patch.concat()), edits));
            }
        }
        Ok(prints)
    }
}

fn paths(written: &Written) -> Vec<&str> {
    written.iter().map(|(path, _)| path.as_str()).collect()
}

/// For each commit of `own`, its newest ancestor on the main line: that one's index there, and its id.
fn forks<'a>(own: &'a Graph, main: &Graph) -> Vec<Option<(usize, &'a str)>> {
    let mut forks = vec![None; own.commits.len()];
    for (place, (_, parents)) in own.commits.iter().enumerate().rev() {
        let through = |parent: &'a String| match own.place(parent) {
            Some(place) => forks[place],
            None => Some((main.place(parent).unwrap_or(main.commits.len()), &**parent)),
        };
        forks[place] = parents.iter().filter_map(through).min();
    }
    forks
}

/// The branch's whole change, then each of its commits if it could have been rebased.
fn ask<'a>(tip: &'a str, own: &'a Graph, forks: &[Option<(usize, &'a str)>]) -> Vec<Question<'a>> {
    let Some((since, fork)) = own.place(tip).and_then(|place| forks[place]) else {
        return Vec::new();
    };
    let mut spans = vec![(tip, fork)];
    let commits = own.reach(tip).take(MAX_REBASED_COMMITS + 1);
    let commits = commits.map(|place| match &own.commits[place] {
        (commit, parents) if parents.len() == 1 => Some((commit.as_str(), parents[0].as_str())),
        _ => None,
    });
    let commits = commits.collect::<Option<Vec<_>>>().unwrap_or_default();
    if (2..=MAX_REBASED_COMMITS).contains(&commits.len()) {
        spans.extend(commits);
    }
    let question = |span| Question { span, since };
    spans.into_iter().map(question).collect()
}
