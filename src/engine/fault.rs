//! Sorting what went wrong with a provider, on any engine, by what can be done about it.
//!
//! Engines pass on a provider's words far more reliably than its status or their own error names,
//! so the message is looked at first.

use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::regex;

use super::{Failure, FailureKind, reset_time};
use crate::error::Error;
use crate::sys::text;

const MAX_MESSAGE_BYTES: usize = 1000;
/// The longest wait for an engine's own retry. Beyond it the turn fails, and the caller can do other work.
const LONGEST_RETRY_WAIT: SignedDuration = SignedDuration::from_secs(60);

/// An error, as an engine reports it.
#[derive(Debug, Clone, Default)]
pub struct Fault {
    pub message: String,
    /// The provider's HTTP status.
    pub status: Option<u64>,
    /// Further words that help to sort it: the provider's whole reply, or the engine's name for the error.
    pub details: String,
    /// When the provider said to come back.
    pub retry_at: Option<Timestamp>,
}

/// The engine that reported a fault.
#[derive(Debug, Clone, Copy)]
pub struct Reporter<'a> {
    pub name: &'a str,
    /// How the user signs in.
    pub login: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cause {
    Login,
    TokenRefresh,
    PersonalGeminiPlan,
    Certificate,
    Quota,
    Rate,
    Model,
    Moderation,
    TooLong,
    CutShort,
    Outage,
    Unknown,
}

/// Whether `said` tells of an account that has run out, which no quick retry will mend.
pub fn is_out_of_quota(said: &str) -> bool {
    regex!(
        r"(?i)insufficient.(quota|balance|credits)|(current|daily|weekly|monthly) quota|quota exceeded|usage.?(limit|exceeded)|(session|weekly|spend(ing)?|budget).(limit|cap)|hit your limit|exhausted your|credit balance|out of (\w+ )?credits|billing_error|provider\.(quota|(chatgpt|free|go)-limit)"
    )
    .is_match(said)
}

fn cause_of(status: Option<u64>, said: &str) -> Cause {
    let status = status.or_else(|| {
        let found = regex!(r#"(?i)(?:status(?: code)?|HTTP|"code"|error|failed)[: ]+([45]\d\d)\b"#);
        found.captures(said)?[1].parse().ok()
    });
    let network = regex!(
        r"(?i)overloaded|unavailable|high demand|at capacity|internal (server )?error|server_error|api_error|bad gateway|disconnected|connect|socket|network|fetch failed|sending request|timed? ?out|terminated|stream (ended|closed)|empty response|ECONN|ENOTFOUND|EAI_AGAIN|EPIPE|provider\.(internal|transport|invalid-output)"
    );
    let is_outage =
        matches!(status, Some(408 | 500..)) || status.is_none() && network.is_match(said);
    let certificate = regex!(
        r"(?i)self.signed.cert|cert(ificate)?.(has.expired|verif|is.not|chain)|(invalid|untrusted|unknown)\W(\w+\W)?cert|unable.to.(verify|get).{0,20}(cert|leaf)|UnknownIssuer|ERR_TLS_CERT"
    );
    let cloud_login = regex!(
        r"(?i)session (has )?expired|token.{0,40}(expired|revoked)|expired.?token|invalid_grant|invalid_rapt|reauth|could not be refreshed|keychain|could not load .{0,20}credentials|credential provider|not authorized to perform|AccessDenied"
    );
    let key = regex!(
        r"(?i)api.?key.{0,20}(invalid|not valid|expired|missing|not found)|(invalid|incorrect|missing).{0,20}api.?key|unauthori[sz]ed|unauthenticated|authentication.(failed|error)|not logged in|(log|sign) ?in again|auth method|missing environment variable|no providers|ProviderAuthError|provider\.auth"
    );
    let moderation = regex!(
        r"(?i)flagged|moderation|content.?(policy|filter|management)|usage polic|safety system|prohibited.content"
    );
    let too_long = regex!(
        r"(?i)context.?(length|window|overflow)|prompt is too long|input is too long|exceeds the maximum number of tokens"
    );
    let cut_short =
        regex!(r"(?i)output token maximum|reason: max_output_tokens|MessageOutputLength");
    let rate = regex!(r"(?i)rate.?limit|too many requests|resource.?exhausted|throttl");
    let model = regex!(
        r"(?i)model.{0,80}(not found|not exist|not supported)|(unknown|invalid) model|model unavailable|provider\.no-route"
    );
    let per_minute = regex!(r"(?i)per.?min").is_match(said) && !is_daily(said);
    match status {
        _ if regex!(r"(?i)another .{0,30}is refreshing").is_match(said) => Cause::Outage,
        _ if certificate.is_match(said) => Cause::Certificate,
        _ if regex!(r"(?i)token refresh failed").is_match(said) && !is_outage => {
            Cause::TokenRefresh
        }
        _ if regex!(r"IneligibleTier").is_match(said) => Cause::PersonalGeminiPlan,
        _ if is_out_of_quota(said) && !per_minute => Cause::Quota,
        Some(402) => Cause::Quota,
        Some(429) => Cause::Rate,
        Some(408 | 500..) => Cause::Outage,
        _ if cloud_login.is_match(said) => Cause::Login,
        _ if moderation.is_match(said) => Cause::Moderation,
        Some(403) if regex!(r"(?i)\bpolicy\b").is_match(said) => Cause::Moderation,
        Some(401 | 403) => Cause::Login,
        Some(404) => Cause::Model,
        _ if too_long.is_match(said) => Cause::TooLong,
        _ if cut_short.is_match(said) => Cause::CutShort,
        _ if rate.is_match(said) || per_minute => Cause::Rate,
        _ if key.is_match(said) => Cause::Login,
        _ if model.is_match(said) => Cause::Model,
        _ if is_outage => Cause::Outage,
        _ => Cause::Unknown,
    }
}

fn is_daily(said: &str) -> bool {
    regex!(r"(?i)per.?day|daily").is_match(said)
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// The message, fit for one line.
    pub fn text(&self) -> String {
        text::brief(&self.message, MAX_MESSAGE_BYTES)
    }

    fn all_words(&self) -> String {
        format!("{} {}", self.message, text::head(&self.details, 8 << 10))
    }

    fn lifts(&self) -> Option<Timestamp> {
        let (said, now) = (self.all_words(), ZonedDateTime::now());
        let stated = reset_time::stated_in(&said, &now).or(self.retry_at)?;
        // Google names a wait of seconds even when the whole day's quota is gone.
        let is_near = stated.duration_since(now.timestamp()) <= LONGEST_RETRY_WAIT;
        (!(is_near && is_daily(&said))).then_some(stated)
    }

    pub fn into_failure(self, Reporter { name, login }: Reporter) -> Failure {
        use FailureKind::*;
        let cause = cause_of(self.status, &self.all_words());
        let error = Error::new(self.text());
        let no_login = |error: Error| {
            let message = format!("{name}'s provider does not accept your credentials");
            error
                .context(message)
                .hint(format!("{login}, or correct the API key"))
        };
        let status = self.status.map(|status| format!(" (HTTP {status})"));
        let status = status.unwrap_or_default();
        let (kind, error) = match cause {
            Cause::Login => (Setup, no_login(error)),
            Cause::TokenRefresh => (TokenRefresh, no_login(error)),
            Cause::PersonalGeminiPlan => (
                Setup,
                error
                    .context("Gemini CLI does not serve personal Google accounts")
                    .hint("give it an API key, Vertex AI or a company licence"),
            ),
            Cause::Certificate => (
                Setup,
                error
                    .context(format!("{name} does not trust its provider's certificate"))
                    .hint("behind a proxy that inspects traffic, name the proxy's certificate in NODE_EXTRA_CA_CERTS and SSL_CERT_FILE"),
            ),
            Cause::Quota | Cause::Rate => {
                let (until, is_quota) = (self.lifts(), cause == Cause::Quota);
                let limit = if is_quota { "usage" } else { "rate" };
                let lifts = until.map(|until| format!(", until {until:.0}"));
                let what = format!("the provider's {limit} limit is reached{}", lifts.unwrap_or_default());
                (Limited { until, is_quota }, error.context(what))
            }
            Cause::Model => (
                UnknownModel,
                error
                    .context(format!("{name} cannot use this model"))
                    .hint("`squad-oc models` lists the ones you can use"),
            ),
            Cause::Moderation => (Moderated, error.context(format!("the provider's moderation refused this task{status}"))),
            Cause::TooLong => (Rejected, error.context("the conversation is too long for the model")),
            Cause::CutShort => (CutShort, error.context("the reply was cut short")),
            Cause::Outage => (Outage, error.context(format!("{name}'s provider failed{status}"))),
            Cause::Unknown => (Rejected, error.context(format!("{name} gave up{status}"))),
        };
        Failure::new(kind, error)
    }

    /// The engine means to try again `at`. An error if that is too far off, or cannot help.
    pub fn allow_retry(mut self, at: Timestamp, reporter: Reporter) -> Result<(), Failure> {
        let is_far = |at: Timestamp| at.duration_since(Timestamp::now()) > LONGEST_RETRY_WAIT;
        if is_far(at) {
            // No engine backs off for so long by itself: the provider asked for it.
            (self.retry_at, self.status) = (Some(at), Some(429));
        }
        let is_hopeless = match cause_of(self.status, &self.all_words()) {
            Cause::Certificate => true,
            Cause::Quota => self.lifts().is_none_or(is_far),
            Cause::Rate => self.lifts().is_some_and(is_far),
            _ => false,
        };
        if is_hopeless || is_far(at) {
            Err(self.into_failure(reporter))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORTER: Reporter = Reporter {
        name: "engine",
        login: "sign in",
    };

    #[test]
    fn a_fault_is_sorted_by_its_remedy() {
        // The cause, the HTTP status if there is one, and the message.
        let cases = r#"
            Login | 401 | bad key
            Login | 403 | Forbidden
            Login | - | unexpected status 401 Unauthorized: bad
            Login | 400 | [API Error: API key not valid]
            Login | - | Not logged in · Please run /login
            Login | - | OAuth session expired and could not be refreshed
            Login | - | Claude Code can't save to the Keychain
            Login | - | The SSO session token associated with this profile has expired
            Login | 400 | invalid_grant: reauth related error (invalid_rapt)
            Login | - | Could not load the default credentials
            Login | 403 | User is not authorized to perform bedrock:InvokeModel because no identity-based policy allows it
            TokenRefresh | - | Token refresh failed: 401
            Outage | - | Token refresh failed: 503
            Outage | - | another Claude Code process is refreshing it; sign in again if not, but it is usually transient
            PersonalGeminiPlan | - | IneligibleTierError: migrate to the Antigravity suite
            Certificate | - | self signed certificate
            Certificate | - | Connection error: unable to verify the first certificate
            Certificate | - | error sending request: invalid peer certificate: UnknownIssuer
            Quota | 400 | Your credit balance is too low
            Quota | 402 | pay first
            Quota | 403 | Monthly usage limit reached
            Quota | - | Your workspace is out of credits
            Quota | - | You hit your spend cap
            Quota | - | You're out of usage credits
            Quota | - | You've hit your monthly spend limit
            Quota | 429 | You exceeded your current quota
            Quota | - | You have exhausted your daily quota. Switch to another /auth method
            Rate | 429 | You exceeded your current quota: GenerateRequestsPerMinute
            Rate | 429 | slow down
            Rate | - | exceeded retry limit, last status: 429 Too Many
            Model | 404 | There is an issue with the selected model
            Model | - | The 'x' model is not supported with a ChatGPT account
            Model | - | Model unavailable: mock/none
            Moderation | 403 | Your input was flagged for violence
            Moderation | 403 | This request violates our policy
            Moderation | 400 | The response was filtered by the content management policy
            TooLong | 400 | Prompt is too long: 401 pages
            CutShort | - | Claude's response exceeded the 32000 output token maximum
            CutShort | - | stream disconnected before completion: Incomplete response returned, reason: max_output_tokens
            Outage | 529 | Try later
            Outage | - | {"type":"overloaded_error","message":"Overloaded"}
            Outage | - | stream disconnected before completion
            Outage | - | Cannot connect to API: Unable to connect
            Unknown | 400 | bad tool schema: connection_id is not allowed
        "#;
        for case in cases.trim().lines() {
            let (cause, rest) = case.trim().split_once(" | ").unwrap();
            let (status, said) = rest.split_once(" | ").unwrap();
            let found = cause_of(status.parse().ok(), said);
            assert_eq!(format!("{found:?}"), cause, "{said}");
        }
    }

    #[test]
    fn only_a_near_retry_that_can_help_is_waited_for() {
        let [near, far] =
            [35, 3600].map(|seconds| Timestamp::now() + SignedDuration::from_secs(seconds));
        let limited = |until, is_quota| Err(FailureKind::Limited { until, is_quota });
        let check = |said, at, expected| {
            let outcome = Fault::new(said).allow_retry(at, REPORTER);
            assert_eq!(outcome.map_err(|failure| failure.kind), expected, "{said}");
        };
        let quota = "You exceeded your current quota";
        let brief = "You exceeded your current quota. Please retry in 3.2s.";
        let daily = "Quota exceeded: RequestsPerDay. Please retry in 3s.";
        check("Too Many Requests", near, Ok(()));
        check("Overloaded", near, Ok(()));
        check(brief, near, Ok(()));
        check("slow down", far, limited(Some(far), false));
        check(quota, near, limited(None, true));
        check(daily, near, limited(None, true));
        check("self-signed certificate", near, Err(FailureKind::Setup));
    }
}
