//! Requests to one OpenCode server.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::failure;
use crate::engine::{Failure, FailureKind};
use crate::error::{Error, Result};
use crate::sys::net::is_loopback;

pub const PASSWORD_VARIABLE: &str = "OPENCODE_SERVER_PASSWORD";
pub const USER_VARIABLE: &str = "OPENCODE_SERVER_USERNAME";
/// Most that one reply or one event may hold.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The first request about a directory loads its plugins, which may have to be fetched.
pub const REQUEST_PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Has no `/` at its end.
    pub url: String,
    login: Option<Login>,
}

#[derive(Clone)]
pub struct Login {
    user: String,
    password: String,
}

impl Login {
    pub fn new(password: String) -> Self {
        let user = "opencode".into();
        Self { user, password }
    }

    pub fn from_environment() -> Option<Self> {
        let read = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut login = Self::new(read(PASSWORD_VARIABLE)?);
        login.user = read(USER_VARIABLE).unwrap_or(login.user);
        Some(login)
    }

    pub fn demand_of(&self, server: &mut tokio::process::Command) {
        server.env(USER_VARIABLE, &self.user);
        server.env(PASSWORD_VARIABLE, &self.password);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Health {
    Up {
        version: String,
    },
    /// Nothing listens there.
    Down,
}

/// An address as a user types it: `http://` may be left out.
pub fn parse_url(text: &str) -> Result<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let hint = "give it as http://HOST:PORT";
    match Url::parse(&format!("{scheme}{}", text.trim())) {
        Ok(url) if url.password().is_some() => {
            Err(Error::usage("the server's address holds a password")
                .hint(format!("put it in {PASSWORD_VARIABLE} instead")))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Error::usage(format!("`{text}` is not a server's address")).hint(hint)),
    }
}

impl Client {
    pub fn new(url: &Url, login: Option<Login>) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            // The server drops idle connections, and a request that meets that moment is lost.
            .pool_idle_timeout(Duration::from_secs(2));
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than a whole request.
            http = http.tls_certs_only([]);
        }
        if is_loopback(url) {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http.build()?,
            url: url.as_str().trim_end_matches('/').into(),
            login,
        })
    }

    /// An error if something other than a usable OpenCode answers.
    pub async fn health(&self) -> Result<Health> {
        #[derive(Deserialize)]
        struct Report {
            healthy: bool,
            version: String,
        }
        let url = &self.url;
        let ask = |seconds| {
            let request = self.request(Method::GET, "/global/health");
            request.timeout(Duration::from_secs(seconds)).send()
        };
        let answered = match ask(3).await {
            // A request that arrives as the server starts is never answered, and the next one is.
            Err(error) if error.is_timeout() => ask(12).await,
            answered => answered,
        };
        let response = match answered {
            Ok(response) => response,
            Err(error) if error.is_connect() && url.starts_with("http:") => {
                return Ok(Health::Down);
            }
            Err(error) => {
                return Err(Error::from(error.without_url())
                    .context(format!("{url} does not answer as OpenCode does"))
                    .hint("restart the server there, or name another with --url"));
            }
        };
        let status = response.status();
        match self.read::<Report>(response).await {
            Ok(Report { healthy, version }) if healthy => Ok(Health::Up { version }),
            Err(failure) if status == StatusCode::UNAUTHORIZED => Err(failure.error),
            _ => Err(Error::new(format!(
                "the service at {url} is not OpenCode: it answered the health check with HTTP {status}"
            ))
            .hint("stop that service, or name an OpenCode server with --url")),
        }
    }

    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{route}", self.url));
        match &self.login {
            Some(login) => request.basic_auth(&login.user, Some(&login.password)),
            None => request,
        }
    }

    /// Aborts every conversation on the server, and with them the commands that they run.
    pub async fn abort_everything(&self) {
        let request = self.request(Method::POST, "/global/dispose");
        // The server is about to be killed, whatever it answers.
        let _ = request.timeout(Duration::from_secs(5)).send().await;
    }

    pub fn at<'a>(&'a self, directory: &'a Path) -> Instance<'a> {
        let client = self;
        Instance { client, directory }
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let response = request.send().await.map_err(|error| self.lost(error))?;
        self.read(response).await
    }

    pub async fn read<T: DeserializeOwned>(&self, mut response: Response) -> Result<T, Failure> {
        let url = &self.url;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(error))? {
            body.extend(chunk);
            if body.len() > MAX_MESSAGE_BYTES {
                return Err(failure::too_large(MAX_MESSAGE_BYTES));
            }
        }
        match response.status() {
            StatusCode::UNAUTHORIZED => {
                let error = Error::new(format!("the server at {url} wants another password"));
                let hint = format!("if it is your OpenCode server, set {PASSWORD_VARIABLE}");
                Err(Failure::new(FailureKind::Setup, error.hint(hint)))
            }
            status if status.is_success() => serde_json::from_slice(&body).map_err(|error| {
                let error = Error::from(error).context(format!("cannot read the reply of {url}"));
                let hint = "check that it is OpenCode, version 1.19 or later";
                Failure::new(FailureKind::Setup, error.hint(hint))
            }),
            status => Err(failure::of_request(status, &body)),
        }
    }

    pub fn lost(&self, cause: impl Into<Error>) -> Failure {
        let message = format!("lost the connection to OpenCode at {}", self.url);
        Failure::new(FailureKind::Outage, cause.into().context(message))
    }
}

/// The server as it is for one directory, which has its own agents, events and requests for permission.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub client: &'a Client,
    pub directory: &'a Path,
}

impl Instance<'_> {
    pub fn request(self, method: Method, route: &str) -> RequestBuilder {
        let directory = self.directory.as_os_str().as_encoded_bytes();
        let directory = percent_encode(directory, NON_ALPHANUMERIC).to_string();
        let request = self.client.request(method, route);
        request.header("x-opencode-directory", directory)
    }

    pub async fn get<T: DeserializeOwned>(self, route: &str) -> Result<T, Failure> {
        let request = self.request(Method::GET, route);
        self.client.send(request.timeout(REQUEST_PATIENCE)).await
    }

    pub async fn agents(self) -> Result<Vec<super::wire::Agent>, Failure> {
        self.get("/agent").await
    }

    pub async fn submit<T: DeserializeOwned>(
        self,
        method: Method,
        route: &str,
        body: &Value,
    ) -> Result<T, Failure> {
        let request = self.request(method, route).json(body);
        self.client.send(request.timeout(REQUEST_PATIENCE)).await
    }

    /// A request whose reply says nothing.
    pub async fn post(self, route: &str, body: &Value) -> Result<(), Failure> {
        let reply = self.submit::<Value>(Method::POST, route, body).await;
        reply.map(drop)
    }
}
