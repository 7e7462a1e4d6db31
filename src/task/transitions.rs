//! What each event does to a task. Pure, like `machine`.

use super::facts::add_missing;
use super::report::{Question, Verdict, WorkReport};
use super::{
    Act, Ancestry, Assignment, CheckOutcome, CheckRun, Event, Feedback, Hold, Need, NeedKind, Plan,
    Purpose, Review, Round, Step, Task, WaitKind,
};
use crate::git::Revision;
use crate::sys::text;

/// Questions cost no round, so two members could otherwise talk for ever.
const MAX_CONSULTATIONS: u32 = 2;

impl Task {
    pub fn apply(&mut self, event: Event) {
        let before = self.hold.clone();
        let is_refused = |(window, act)| self.permit(window, act).is_err();
        if event.act().is_some_and(is_refused) {
            return;
        }
        match event {
            Event::Asked(used) => return self.uses.push(used),
            Event::Spent(spend) => return self.count(spend),
            Event::Cleaned => return self.cleaned = true,
            Event::Unapplied if self.applied.is_some() => (self.applied, self.hold) = (None, None),
            _ if before == Some(Hold::Merged) => return self.running = None,
            Event::Started(step) => self.start(step),
            Event::Interrupted => self.running = None,
            Event::Routed {
                member,
                tier,
                reason,
            } => {
                self.assignment = None;
                self.escalated = self.running == Some(Step::Work);
                self.running = self.running.filter(|step| *step != Step::Route);
                (self.member, self.tier, self.routed_because) = (Some(member), tier, reason);
            }
            Event::Saved(head) if self.work_due => self.keep(head),
            Event::Saved(_) | Event::Unapplied => {}
            Event::Reported { text, plan } => self.take_report(text, plan),
            Event::Consulted { answer } => self.take_advice(answer),
            Event::Applied(applied) => {
                (self.applied, self.hold, self.running) = (Some(applied), Some(Hold::Merged), None)
            }
            Event::Worked(round) => self.finish_round(round),
            Event::Checked(run) => self.take_checks(run),
            Event::Reviewed(review) => self.take_review(review),
            Event::Held(hold) => self.take_hold(hold),
            Event::Resumed => self.hold = before.filter(|hold| !matches!(hold, Hold::Waiting(_))),
            Event::Granted { note } => self.grant(note),
            Event::CiFailed { name, log } => {
                let reason = format!("CI failed: {name}");
                self.send_back(Feedback::Ci { name, log }, &reason);
            }
            Event::Moved {
                root,
                base,
                head,
                parents,
                same_change,
                conflicts,
            } => {
                self.move_to(base, head, same_change, conflicts);
                self.parents = parents;
                // Once its diff is another, a whole is no longer the sum of reviewed parts.
                if self.purpose == Purpose::Whole && !self.gather_due && !same_change {
                    self.purpose = Purpose::Change;
                }
                if let Some(Ancestry { root, gathered }) = root {
                    (self.root, self.gathered, self.gather_due) = (root, gathered, false);
                }
            }
            Event::Published { commit } => {
                if self.head.as_ref().is_some_and(|head| head.commit == commit) {
                    self.parents = vec![commit.clone()];
                }
                self.published = Some(commit);
            }
            Event::PullRequest(number) => self.pr = Some(number),
            Event::Assigned(assignment) => self.assign(assignment),
            Event::Acted { act, .. } => {
                if let Some(assignment) = &mut self.assignment {
                    assignment.acknowledged |= act == Act::Acknowledge;
                    assignment.closed |= act == Act::Close;
                }
            }
            Event::Delivered { round, .. } => {
                self.running = Some(Step::Work);
                self.finish_round(round);
            }
            Event::Judged(review) => {
                self.running = Some(Step::Review);
                self.take_review(review);
            }
            Event::Edited { window, head } => self.take_edits(&window, head),
        }
        if let Some(assignment) = &mut self.assignment {
            assignment.closed &= !self.work_due;
        }
        if self.turn().is_some() {
            self.running = None;
        }
        if self.work_due && self.round_in_allowance() > self.round_limit {
            self.out_of_rounds("the work is not finished");
        }
    }

    /// Another window needs a new acknowledgement, and so do other paths before a delivery. After
    /// one it must stand, or the window's edits would no longer void the checks and the review.
    fn assign(&mut self, mut new: Assignment) {
        let is_delivered = !self.work_due;
        let is_same =
            |old: &Assignment| old.window == new.window && (is_delivered || old.paths == new.paths);
        let old = self.assignment.take().filter(is_same).unwrap_or_default();
        (new.acknowledged, new.since, new.closed) = (old.acknowledged, old.since, old.closed);
        self.member = Some(new.window.clone());
        self.routed_because = "a window".into();
        self.assignment = Some(new);
        self.question.take_if(|question| question.to.is_some());
        self.running = self.running.filter(|step| self.next() == Some(*step));
    }

    fn take_edits(&mut self, window: &str, head: Revision) {
        if !self.is_with(window) || head.tree == self.tip().tree {
            return;
        }
        self.keep(head);
        if !self.work_due {
            (self.checks, self.review, self.running) = (None, None, None);
            // With its proof gone, even the tree that was delivered may be delivered again.
            self.round_start = self.base.tree.clone();
            let cause = "it was edited after delivery, which voids its checks and review";
            self.send_back(
                Feedback::Unfinished {
                    cause: cause.into(),
                },
                cause,
            );
        }
    }

    fn start(&mut self, step: Step) {
        if self.next() == Some(step) {
            self.running = Some(step);
        }
    }

    /// Whether this is the result that was awaited. A late or repeated one is not.
    fn finish(&mut self, step: Step) -> bool {
        let awaited = self.running == Some(step) && self.outstanding() == Some(step);
        self.running = self.running.filter(|running| *running != step);
        if awaited {
            self.outages = 0;
        }
        awaited
    }

    fn keep(&mut self, head: Revision) {
        if head.tree != self.tip().tree {
            add_missing(&mut self.authors, self.member.clone());
        }
        self.head = Some(head);
    }

    fn finish_round(
        &mut self,
        Round {
            head,
            report,
            failure,
        }: Round,
    ) {
        if !self.finish(Step::Work) || self.round_in_allowance() > self.round_limit {
            return;
        }
        let (empty, unchanged) = (head.tree == self.base.tree, head.tree == self.round_start);
        self.keep(head);
        self.take_lessons(&report);
        if let Some(mut question) = report.question {
            question.to = question
                .to
                .filter(|_| self.consultations < MAX_CONSULTATIONS);
            return self.put(question);
        }
        self.rounds += 1;
        self.round_start = self.tip().tree.clone();
        if empty || unchanged {
            let reason = self.nothing_changed(empty, failure, &report.summary);
            return self.needs(
                NeedKind::NoChange,
                reason,
                "say more exactly what to change",
            );
        }
        match failure {
            Some(cause) => self.send_back(
                Feedback::Unfinished {
                    cause: cause.clone(),
                },
                &cause,
            ),
            None => {
                self.summary = report.summary;
                self.work_due = false;
                self.feedback.clear();
            }
        }
    }

    fn put(&mut self, question: Question) {
        if question.to.is_none() {
            self.needs(
                NeedKind::Question,
                format!("question: {}", question.text),
                "answer it",
            );
        }
        self.question = Some(question);
    }

    fn take_advice(&mut self, answer: Option<String>) {
        if !self.finish(Step::Consult) {
            return;
        }
        let Some(mut question) = self.question.take() else {
            return;
        };
        self.consultations += 1;
        match question.to.take().zip(answer) {
            Some((colleague, answer)) => self.feedback.push(Feedback::Advice {
                colleague,
                question: question.text,
                answer,
            }),
            None => self.put(question),
        }
    }

    fn take_report(&mut self, text: String, plan: Option<Plan>) {
        if self.finish(Step::Work) && self.purpose.is_read_only() {
            (self.summary, self.plan, self.work_due) = (text, plan, false);
            self.rounds += 1;
            self.feedback.clear();
        }
    }

    pub fn take_lessons(&mut self, report: &WorkReport) {
        add_missing(&mut self.decisions, report.decisions.clone());
        add_missing(&mut self.learned, report.learned.clone());
    }

    fn nothing_changed(&self, empty: bool, failure: Option<String>, summary: &str) -> String {
        let member = self.member.as_deref().unwrap_or_default();
        let open = match (
            self.current_checks().and_then(|run| run.failures().next()),
            self.current_review(),
        ) {
            (Some(failed), _) => format!(", and {failed}"),
            (_, Some(review)) if review.verdict == Verdict::Changes => {
                format!(", and {} asks for changes", review.reviewer)
            }
            _ => String::new(),
        };
        let what = if empty {
            format!("no changes: {member} left the files as they were")
        } else {
            format!("no changes in round {}{open}", self.rounds)
        };
        match failure {
            Some(cause) => format!("{what}; {cause}"),
            None if summary.is_empty() => what,
            None => format!(
                "{what}; {member} says: {}",
                text::abridge(&text::one_line(summary), 300)
            ),
        }
    }

    fn take_checks(&mut self, run: CheckRun) {
        if !self.finish(Step::Check) || run.tree != self.tip().tree {
            return;
        }
        let failed: Vec<_> = run.failures().cloned().collect();
        self.checks = Some(run);
        let caused = failed
            .iter()
            .find(|result| result.outcome == CheckOutcome::Failed);
        match (caused.map(ToString::to_string), failed.first()) {
            (Some(reason), _) => self.send_back(Feedback::Checks { failed }, &reason),
            (None, Some(result)) => {
                let way_out = match self.from {
                    Some(_) => {
                        "add it again --from a commit that passes, or ask for the check to be fixed in this task"
                    }
                    None => "fix that check on the base, or ask for it to be fixed in this task",
                };
                self.needs(NeedKind::BaseFails, result.to_string(), way_out);
            }
            (None, None) => {}
        }
    }

    fn take_review(&mut self, review: Review) {
        let valid = review.tree == self.tip().tree && !self.authors.contains(&review.reviewer);
        if !self.finish(Step::Review) || !valid {
            return;
        }
        self.review = Some(review.clone());
        if review.verdict == Verdict::Changes {
            let Review {
                reviewer,
                summary,
                findings,
                ..
            } = review;
            let gist = findings
                .first()
                .map_or(&summary, |finding| &finding.problem);
            let reason = format!(
                "{reviewer} asks for changes: {}",
                text::abridge(&text::one_line(gist), 300)
            );
            self.send_back(
                Feedback::Findings {
                    reviewer,
                    summary,
                    findings,
                },
                &reason,
            );
        }
    }

    fn take_hold(&mut self, hold: Hold) {
        self.running = None;
        match hold {
            // Waiting ends by itself, so it must not replace a hold that only a person ends.
            Hold::Waiting(_) if self.hold.is_some() && self.wait().is_none() => {}
            Hold::Waiting(wait) => {
                self.outages += u32::from(wait.kind == WaitKind::Outage);
                self.hold = Some(Hold::Waiting(wait));
            }
            Hold::NeedsYou(need) => self.needs(need.kind, need.reason, need.way_out),
            ended => self.hold = Some(ended),
        }
    }

    fn grant(&mut self, note: Option<String>) {
        let question = self.question.take();
        self.hold = self.gather_due.then(|| Hold::awaiting(&self.after));
        self.granted_at = self.rounds;
        self.escalated = false;
        self.outages = 0;
        if let Some(note) = note {
            self.guidance.push(match question {
                Some(question) => format!("Question: {}\nAnswer: {note}", question.text),
                None => note,
            });
            self.send_back(Feedback::Person, "");
        }
    }

    fn move_to(
        &mut self,
        base: Revision,
        head: Option<Revision>,
        same_change: bool,
        conflicts: Vec<String>,
    ) {
        let old_tree = self.tip().tree.clone();
        (self.base, self.head, self.running) = (base, head, None);
        let new_tree = self.tip().tree.clone();
        if let Some(review) = self
            .review
            .as_mut()
            .filter(|review| same_change && review.tree == old_tree)
        {
            review.tree = new_tree.clone();
        }
        if self.round_start == old_tree {
            self.round_start = new_tree.clone();
        }
        if !conflicts.is_empty() {
            let reason = format!("it conflicts with the base in {}", conflicts.join(", "));
            self.send_back(Feedback::Conflict { paths: conflicts }, &reason);
        } else if !self.work_due && new_tree == self.base.tree {
            self.work_due = true;
            let reason = "no changes: the base already has this work";
            self.needs(
                NeedKind::NoChange,
                reason,
                "close it, or say what is still to do",
            );
        }
    }

    /// Asks for another round, if one is left.
    fn send_back(&mut self, feedback: Feedback, reason: &str) {
        self.work_due = true;
        if !self.feedback.contains(&feedback) {
            self.feedback.push(feedback);
        }
        if self
            .wait()
            .is_some_and(|wait| wait.kind == WaitKind::Source)
        {
            self.hold = None;
        }
        if self.round_in_allowance() > self.round_limit {
            self.out_of_rounds(reason);
        }
    }

    fn out_of_rounds(&mut self, reason: &str) {
        if self.need().is_none() {
            let rounds = text::count(self.rounds as usize, "round");
            let way_out = "look at the work so far, and say what to do differently";
            self.needs(
                NeedKind::OutOfRounds,
                format!("after {rounds}, {reason}"),
                way_out,
            );
        }
    }

    /// A task that someone has stopped or discarded asks for nothing.
    fn needs(&mut self, kind: NeedKind, reason: impl Into<String>, way_out: impl Into<String>) {
        if matches!(self.hold, None | Some(Hold::Waiting(_) | Hold::NeedsYou(_))) {
            self.hold = Some(Hold::NeedsYou(Need::new(kind, reason, way_out)));
        }
    }
}
