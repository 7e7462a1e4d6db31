//! The collector that the user has named. Only their own environment and settings can name one.

use std::time::Duration;

use reqwest::Url;

use crate::error::{Context, Error, Result};
use crate::settings::{Protocol, Settings};
use crate::sys::net::is_loopback;
use crate::sys::{files, secrets};
use crate::team::{Config, Project};
use crate::ui;

const TRACES_PATH: &str = "/v1/traces";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

pub struct Collector {
    pub(super) url: Url,
    pub(super) protocol: Protocol,
    /// Whether message text may be sent.
    pub(super) content: bool,
    pub(super) timeout: Option<Duration>,
}

/// A variable that is set and not empty.
struct Variable {
    name: String,
    value: String,
}

impl Variable {
    fn named(name: &str) -> Option<Self> {
        let (name, value) = (name.into(), std::env::var(name).ok()?.trim().to_owned());
        (!value.is_empty()).then_some(Self { name, value })
    }

    /// `OTEL_EXPORTER_OTLP_TRACES_*` wins over the variable for all signals.
    fn of_exporter(option: &str) -> Option<Self> {
        let named = |signal| Self::named(&format!("OTEL_EXPORTER_OTLP_{signal}{option}"));
        named("TRACES_").or_else(|| named(""))
    }

    fn says_yes(self) -> bool {
        let on = ["true", "1", "yes", "span_only", "span_and_event"];
        on.contains(&self.value.to_lowercase().as_str())
    }

    fn protocol(self) -> Result<Protocol> {
        serde_json::from_value(self.value.to_lowercase().into())
            .map_err(|_| self.invalid("the protocols are http/protobuf, grpc and http/json"))
    }

    fn milliseconds(self) -> Result<Duration> {
        let number = self.value.parse().map(Duration::from_millis);
        number.map_err(|_| self.invalid("give a number of milliseconds"))
    }

    fn invalid(&self, hint: &str) -> Error {
        Error::usage(format!("{} is `{}`", self.name, self.value)).hint(hint)
    }
}

impl Collector {
    pub fn configured() -> Result<Option<Self>> {
        let is_off = Variable::named("OTEL_SDK_DISABLED").is_some_and(Variable::says_yes)
            || Variable::named("OTEL_TRACES_EXPORTER").is_some_and(|it| it.value == "none");
        let settings = Settings::of_user()?.otlp;
        let endpoint = Variable::of_exporter("ENDPOINT").or_else(|| {
            let value = settings.endpoint.filter(|value| !value.is_empty())?;
            let name = "`otlp.endpoint`".into();
            Some(Variable { name, value })
        });
        if is_off {
            return Ok(None);
        }
        let protocol = Variable::of_exporter("PROTOCOL").map(Variable::protocol);
        let protocol = protocol.transpose()?.unwrap_or(settings.protocol);
        let Some(endpoint) = endpoint else {
            return Ok(None);
        };
        let timeout = Variable::of_exporter("TIMEOUT").map(Variable::milliseconds);
        check_headers()?;
        Ok(Some(Self {
            url: url_of(&endpoint, protocol)?,
            protocol,
            content: Variable::named(CAPTURE).map_or(settings.capture_content, Variable::says_yes),
            timeout: timeout.transpose()?.filter(|timeout| !timeout.is_zero()),
        }))
    }

    /// The URL for messages: without its password and query, which may hold a key.
    pub fn address(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}"));
        let (scheme, host) = (self.url.scheme(), self.url.host_str().unwrap_or_default());
        format!("{scheme}://{host}{}", port.unwrap_or_default())
    }
}

fn url_of(endpoint: &Variable, protocol: Protocol) -> Result<Url> {
    let parse = |scheme: &str| {
        let url = Url::parse(&format!("{scheme}{}", endpoint.value)).ok();
        url.filter(|url| ["http", "https"].contains(&url.scheme()))
    };
    let is_insecure = Variable::of_exporter("INSECURE").is_some_and(Variable::says_yes);
    let url = match endpoint.value.contains("://") {
        true => parse(""),
        false => parse("http://")
            .filter(|url| is_insecure || is_loopback(url))
            .or_else(|| parse("https://")),
    };
    let mut url = url.ok_or_else(|| {
        Error::usage(format!("{} is not an http or https address", endpoint.name))
            .hint("write it like http://localhost:4318")
    })?;
    let path = url.path().trim_end_matches('/').to_owned();
    let is_exact = endpoint.name.contains("_TRACES_") && !path.is_empty();
    if protocol != Protocol::Grpc && !is_exact {
        let base = path.trim_end_matches(TRACES_PATH);
        url.set_path(&format!("{base}{TRACES_PATH}"));
    }
    Ok(url)
}

/// The exporter reads the headers itself, and would drop a malformed one without a word.
fn check_headers() -> Result<()> {
    let Some(Variable { name, value }) = Variable::of_exporter("HEADERS") else {
        return Ok(());
    };
    for pair in value.split(',').filter(|pair| !pair.trim().is_empty()) {
        let is_name = |key: &str| key.trim().parse::<http::HeaderName>().is_ok();
        let Some((_, value)) = pair.split_once('=').filter(|(key, _)| is_name(key)) else {
            return Err(Error::usage(format!("{name} is not a list of headers"))
                .hint("write it like authorization=Bearer%20abc,x-team=core"));
        };
        let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        // Other headers hold plain words, such as the name of a data set.
        let keys = value.split_whitespace().filter(|word| word.len() >= 20);
        keys.for_each(secrets::register);
    }
    Ok(())
}

/// The PEM file that `OTEL_EXPORTER_OTLP_<option>` names.
pub(super) fn pem(option: &str) -> Result<Option<String>> {
    let Some(Variable { name, value }) = Variable::of_exporter(option) else {
        return Ok(None);
    };
    let text = files::read_text(value.as_ref()).context(|| format!("cannot use {name}"))?;
    match text.filter(|text| text.contains("-----BEGIN")) {
        None => Err(Error::usage(format!(
            "{name} names {value}, which is no PEM file"
        ))),
        text => Ok(text),
    }
}

/// Whoever can commit to a repository must not get the prompts of everyone who clones it.
pub fn warn_of_committed_endpoint(project: &Project) -> Result<()> {
    let config = Config::load(project)?;
    let given = |key| {
        let text = config.values.get("otlp")?[key].as_str();
        text.filter(|text| !text.is_empty())
    };
    let Some(endpoint) = given("endpoint") else {
        return Ok(());
    };
    let set = |key, value: &str| {
        let value = shlex::try_quote(value).unwrap_or_default();
        format!("\n  squad-oc config set --user otlp.{key} {value}")
    };
    let protocol = given("protocol").map(|protocol| set("protocol", protocol));
    ui::warn(format_args!(
        "the OTLP endpoint in .squad/config.json is not used, because a repository may not \
         choose where your traces go. If you trust it, adopt it:{}{}",
        set("endpoint", &crate::sys::text::one_line(endpoint)),
        protocol.unwrap_or_default()
    ));
    Ok(())
}
