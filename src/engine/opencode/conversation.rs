//! One prompt from start to end: sending it, following it, answering what it asks, and giving up.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::future::{FusedFuture, FutureExt};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::agents::Casting;
use super::client::Instance;
use super::events::Events;
use super::failure;
use super::transcript::Transcript;
use super::wire::{self, Answer, Content, Event, PermissionAsk, Problem, Session, Status};
use crate::engine::watchdog::{TICK, Watchdog};
use crate::engine::{Activity, Failure, FailureKind, Prompt, Turn};

/// Most text that the model calls of one turn may write.
const MAX_TEXT_BYTES: usize = 16 << 20;
/// How long the events may lag behind the answer.
const EVENT_LAG: Duration = Duration::from_secs(5);
const USUAL_LAG: Duration = Duration::from_millis(100);
const ABORT_PATIENCE: Duration = Duration::from_secs(15);
const NOBODY_TO_ASK: &str =
    "Nobody is here to answer. Decide for yourself, or say in your reply what you need to know.";

/// Decides a request for permission, given in words. A refusal says why. It may block.
pub type Approver = fn(String) -> Result<(), String>;

pub fn refuse(_: String) -> Result<(), String> {
    Err("Nobody is here to grant this. Go on without it.".into())
}

pub struct Conversation<'a> {
    instance: Instance<'a>,
    prompt: &'a Prompt,
    casting: Casting,
    pub session: Session,
    events: Events<'a>,
}

impl<'a> Conversation<'a> {
    pub async fn open(
        instance: Instance<'a>,
        prompt: &'a Prompt,
        casting: Casting,
    ) -> Result<Self, Failure> {
        let (method, route) = match &prompt.resume {
            Some(session) => (Method::PATCH, format!("/session/{session}")),
            None => (Method::POST, "/session".into()),
        };
        let mut body = json!({"permission": casting.rules});
        if prompt.resume.is_none() {
            // Without one, OpenCode spends a model call on making it up.
            body["title"] = json!(prompt.title);
        }
        let (session, events) = tokio::try_join!(
            instance.submit::<Session>(method, &route, &body),
            Events::subscribe(instance)
        )?;
        Ok(Self {
            instance,
            prompt,
            casting,
            session,
            events,
        })
    }

    pub async fn run(
        self,
        approver: Approver,
        watch: &mut dyn FnMut(Activity),
        stop: &CancellationToken,
    ) -> Turn {
        let (instance, session) = (self.instance, self.session.id.clone());
        let request = instance.request(Method::POST, &format!("/session/{session}/message"));
        let request = request.json(&self.casting.message(&self.prompt.text));
        let mut answer = pin!(instance.client.send::<Answer>(request).fuse());
        let mut follower = Follower {
            instance,
            session: &session,
            events: self.events,
            transcript: Transcript::new(&self.session, &self.casting.name, watch),
            watchdog: Watchdog::new(self.prompt.patience),
            approver,
            problem: None,
        };
        let outcome = tokio::select! {
            outcome = follower.follow(&mut answer) => outcome,
            () = stop.cancelled() => Err(Failure::stopped()),
        };
        let (reply, failure) = match outcome {
            Ok(answer) => follower.conclude(answer).await,
            Err(failure) => {
                let _ = tokio::time::timeout(ABORT_PATIENCE, follower.abort(&mut answer)).await;
                (String::new(), Some(failure))
            }
        };
        Turn {
            calls: follower.transcript.into_calls(),
            conversation: Some(session),
            reply,
            failure,
        }
    }
}

trait Pending: FusedFuture<Output = Result<Answer, Failure>> + Unpin {}
impl<T: FusedFuture<Output = Result<Answer, Failure>> + Unpin> Pending for T {}

struct Follower<'a> {
    instance: Instance<'a>,
    session: &'a str,
    events: Events<'a>,
    transcript: Transcript<'a>,
    watchdog: Watchdog,
    approver: Approver,
    /// The last error that the conversation reported. It may have recovered since.
    problem: Option<Problem>,
}

impl Follower<'_> {
    async fn follow(&mut self, answer: &mut impl Pending) -> Result<Answer, Failure> {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                answer = &mut *answer => return match answer {
                    Ok(answer) => Ok(answer),
                    Err(failure) => Err(self.explain(failure).await),
                },
                event = self.events.next() => self.handle(event?).await?,
                _ = ticks.tick() => {
                    if self.transcript.is_running_a_tool() {
                        self.watchdog.note_progress();
                    }
                    self.watchdog.check(Instant::now())?;
                }
            }
        }
    }

    async fn handle(&mut self, event: Event) -> Result<(), Failure> {
        self.watchdog.note_server_alive();
        let covers = |session: &str| self.transcript.covers(session);
        let ours = match event {
            Event::Permission(ask) if covers(&ask.session) => {
                self.decide(ask).await?;
                true
            }
            Event::Question(ask) if covers(&ask.session) => {
                let body = json!({"answers": vec![[NOBODY_TO_ASK]; ask.questions.len()]});
                self.reply(&format!("/question/{}/reply", ask.id), body)
                    .await?;
                true
            }
            Event::Status { session, status } if covers(&session) => {
                let Status::Retry { message, next } = status;
                let at = wire::timestamp(next);
                failure::of_retry(&message, at, Timestamp::now()).map_or(Ok(()), Err)?;
                self.transcript
                    .report(Activity::Retrying { cause: message, at });
                true
            }
            event => self.record(event),
        };
        if ours {
            self.watchdog.note_progress();
        }
        if self.transcript.size > MAX_TEXT_BYTES {
            return Err(failure::too_large(MAX_TEXT_BYTES));
        }
        Ok(())
    }

    /// Whether the event was about this turn.
    fn record(&mut self, event: Event) -> bool {
        let transcript = &mut self.transcript;
        match event {
            Event::SessionCreated { info }
                if info
                    .parent
                    .as_deref()
                    .is_some_and(|id| transcript.covers(id)) =>
            {
                transcript.adopt(info.id);
            }
            Event::Message { info } if transcript.covers(&info.session) => {
                transcript.update_message(*info);
            }
            Event::Part { part } => return transcript.update_part(part),
            Event::Delta {
                session,
                part,
                delta,
            } if transcript.covers(&session) => {
                transcript.extend_text(&part, &delta);
            }
            Event::Error { session, error } if session == self.session => {
                self.problem = Some(error)
            }
            _ => return false,
        }
        true
    }

    async fn decide(&mut self, ask: PermissionAsk) -> Result<(), Failure> {
        let approver = self.approver;
        let wish = format!("{} {}", ask.permission, ask.patterns.join(", "));
        let decision = tokio::task::spawn_blocking(move || approver(wish)).await;
        let body = match decision.unwrap_or_else(|error| Err(error.to_string())) {
            Ok(()) => json!({"reply": "once"}),
            // Without a message, a refusal ends the turn.
            Err(reason) => json!({"reply": "reject", "message": reason}),
        };
        self.reply(&format!("/permission/{}/reply", ask.id), body)
            .await
    }

    async fn reply(&self, route: &str, body: serde_json::Value) -> Result<(), Failure> {
        match self.instance.post(route, &body).await {
            // No longer pending: a refusal of one request takes its siblings with it.
            Err(failure) if failure.kind == FailureKind::Rejected => Ok(()),
            outcome => outcome,
        }
    }

    /// Reads events until `done` holds, the stream ends, or they lag too far.
    async fn catch_up(&mut self, done: impl Fn(&Self) -> bool) {
        let read = async {
            while !done(self) {
                let Ok(event) = self.events.next().await else {
                    break;
                };
                self.record(event);
            }
        };
        let _ = tokio::time::timeout(EVENT_LAG, read).await;
    }

    /// The server's own failures are a bare HTTP 500, whose cause is only in the events.
    async fn explain(&mut self, failure: Failure) -> Failure {
        if failure.kind == FailureKind::Outage {
            self.catch_up(|this| this.problem.is_some()).await;
        }
        self.problem.as_ref().map_or(failure, failure::of_problem)
    }

    async fn conclude(&mut self, answer: Answer) -> (String, Option<Failure>) {
        if answer.info.time.completed.is_some() {
            // Only the earlier calls are needed from the events: the answer has all of the last.
            let has_arrived = |this: &Self| this.transcript.has_seen(&answer.info.id);
            let _ = tokio::time::timeout(USUAL_LAG, self.catch_up(has_arrived)).await;
            if !has_arrived(self) {
                self.read_back(&answer.info.id).await;
            }
        }
        let texts = answer.parts.iter().filter_map(|part| match &part.content {
            Content::Text { text } => Some(text.as_str()),
            _ => None,
        });
        let reply = texts.collect::<Vec<_>>().join("\n\n");
        let failure = failure::of_last_message(&answer.info);
        self.transcript.complete_with(answer);
        (reply, failure)
    }

    /// A busy server's events can stop coming for seconds, so the turn's calls are fetched instead.
    async fn read_back(&mut self, last: &str) {
        let mut read = 0;
        // Reading one conversation can bring another subagent's to light.
        while let Some(session) = { self.transcript.sessions().nth(read).cloned() } {
            let route = format!("/session/{session}/message");
            let Ok(messages) = self.instance.get::<Vec<serde_json::Value>>(&route).await else {
                return self.catch_up(|this| this.transcript.has_seen(last)).await;
            };
            for call in messages.into_iter().flat_map(serde_json::from_value) {
                self.transcript.complete_with(call);
            }
            read += 1;
        }
    }

    /// Asks again and again, as an abort that arrives before the turn has begun does nothing.
    async fn abort(&mut self, answer: &mut impl Pending) {
        let route = format!("/session/{}/abort", self.session);
        while self.instance.post(&route, &json!({})).await.is_ok() && !answer.is_terminated() {
            if let Ok(Ok(answer)) = tokio::time::timeout(TICK, &mut *answer).await {
                self.conclude(answer).await;
                break;
            }
        }
    }
}

/// Opens a conversation with `open`, unless stopped first, and runs it.
pub async fn converse<'a>(
    open: impl Future<Output = Result<Conversation<'a>, Failure>>,
    approver: Approver,
    watch: &mut dyn FnMut(Activity),
    stop: &CancellationToken,
) -> Turn {
    match stop.run_until_cancelled(open).await {
        Some(Ok(conversation)) => conversation.run(approver, watch, stop).await,
        Some(Err(failure)) => failure.into(),
        None => Failure::stopped().into(),
    }
}
