//! The addresses, and what every reply carries.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::json;

use super::actions::Action;
use super::gate::Refusal;
use super::site::Site;
use super::{html, pages};
use crate::error::Error;

/// Above a task's largest body, however it is escaped.
const MAX_REQUEST_BYTES: usize = 2 << 20;
/// Clocks and the team's files change without a write to the ledger.
const FRESH_SECONDS: i64 = 5;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types view";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// The assets hold nothing of the project, so they need no token.
#[derive(rust_embed::Embed)]
#[folder = "src/dash/assets/"]
struct Assets;

type Shared = State<Arc<Site>>;

pub fn all(site: &Arc<Site>) -> Router {
    Router::new()
        .route("/view/{*page}", get(view))
        .route("/do", post(act))
        .route_layer(from_fn_with_state(site.clone(), with_token))
        .route("/sign-in", post(sign_in))
        .route("/", get(|| asset(Path("index.html".into()))))
        .route("/{name}", get(asset))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(from_fn_with_state(site.clone(), on_own_site))
        .with_state(site.clone())
}

async fn on_own_site(State(site): Shared, request: Request, next: Next) -> Response {
    let mut response = match site.gate.require_own_site(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

async fn with_token(State(site): Shared, request: Request, next: Next) -> Response {
    match site.gate.require_token(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

async fn sign_in(State(site): Shared, headers: HeaderMap) -> Result<String, Refusal> {
    site.gate.sign_in(&headers)
}

async fn asset(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match Assets::get(&name) {
        Some(file) => ([(CONTENT_TYPE, kind)], file.data).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// An open page asks every second. If nothing has changed, the ledger is not read.
async fn view(
    State(site): Shared,
    Path(page): Path<String>,
    Query(choices): Query<pages::Choices>,
    headers: HeaderMap,
) -> Response {
    let period = jiff::Timestamp::now().as_second() / FRESH_SECONDS;
    let stamp = format!("\"{}-{period}\"", site.changes.load(Ordering::Relaxed));
    if headers.get(IF_NONE_MATCH).is_some_and(|had| *had == stamp) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    let rendered =
        site.with_workspace(async move |workspace| pages::render(workspace, &page, &choices).await);
    match rendered.await {
        Ok(page) => ([(ETAG, stamp)], Html(page)).into_response(),
        Err(error) => {
            let page = html::render("problem", &problem(error));
            let page = page.expect("the page for a problem renders");
            (StatusCode::UNPROCESSABLE_ENTITY, Html(page)).into_response()
        }
    }
}

async fn act(State(site): Shared, Json(action): Json<Action>) -> Response {
    let acting = site.acting.clone().read_owned().await;
    let options = site.options.clone();
    let done = site.with_workspace(async move |workspace| {
        let _acting = acting;
        action.carry_out(workspace, &options).await
    });
    match done.await {
        Ok(done) => Json(done).into_response(),
        Err(error) => (StatusCode::UNPROCESSABLE_ENTITY, Json(problem(error))).into_response(),
    }
}

fn problem(mut error: Error) -> serde_json::Value {
    let hint = error.hint.take();
    json!({"message": error.to_string(), "hint": hint})
}
