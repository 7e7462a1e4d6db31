//! Who is let in. Any web page, and any agent's command, can reach a port on loopback.
//!
//! The token lives only in this process and in the browser's storage for this origin. It is never a
//! cookie, which the browser would also send to whatever an agent serves on another port.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, StatusCode};

use crate::sys::ids;

const TOKEN_DIGITS: usize = 40;
/// Long enough for a browser's cold start.
const TICKET_LIFE: Duration = Duration::from_secs(120);

pub type Refusal = (StatusCode, String);

pub struct Gate {
    /// Never `localhost`: that name also means `::1`, where anyone can take the same port.
    host: String,
    token: String,
    ticket: Mutex<Option<(String, Instant)>>,
}

impl Gate {
    pub fn new(port: u16) -> Self {
        Self {
            host: match port {
                80 => "127.0.0.1".into(),
                port => format!("127.0.0.1:{port}"),
            },
            token: ids::random(TOKEN_DIGITS),
            ticket: Mutex::default(),
        }
    }

    pub fn link(&self) -> String {
        self.link_with(&self.token)
    }

    pub fn link_for_one_use(&self) -> String {
        let ticket = ids::random(TOKEN_DIGITS);
        let link = self.link_with(&ticket);
        *self.ticket.lock().expect("no holder panics") = Some((ticket, Instant::now()));
        link
    }

    /// A browser sends what follows `#` to no server.
    fn link_with(&self, secret: &str) -> String {
        format!("http://{}/#token={secret}", self.host)
    }

    /// Refuses another site's page, and a name that was pointed at loopback.
    pub fn require_own_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let own = format!("http://{}", self.host);
        let is_ours = headers.get_all(HOST).iter().eq([&self.host])
            && headers.get_all(ORIGIN).iter().all(|origin| *origin == own);
        let refusal = || format!("This dashboard answers only its own page, at {own}/\n");
        is_ours
            .then_some(())
            .ok_or_else(|| (StatusCode::FORBIDDEN, refusal()))
    }

    pub fn require_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let refusal = "Open the link that `squad-oc dash` printed: it holds the token.\n";
        bears(headers, &self.token)
            .then_some(())
            .ok_or_else(|| (StatusCode::UNAUTHORIZED, refusal.into()))
    }

    /// The token, for one who has it already or has the unused ticket.
    pub fn sign_in(&self, headers: &HeaderMap) -> Result<String, Refusal> {
        let mut ticket = self.ticket.lock().expect("no holder panics");
        let used =
            ticket.take_if(|(ticket, made)| made.elapsed() < TICKET_LIFE && bears(headers, ticket));
        if used.is_none() {
            self.require_token(headers)?;
        }
        Ok(self.token.clone())
    }
}

/// Digests are compared, so the time taken says nothing about the secret.
fn bears(headers: &HeaderMap, secret: &str) -> bool {
    headers
        .get(AUTHORIZATION)
        .is_some_and(|given| ids::digest(given, 64) == ids::digest(format!("Bearer {secret}"), 64))
}
