//! The REST operations, by their ids in the OpenAPI description.

use axum::http::Method;
use serde_json::{Value, json};

use super::hub::NAME;
use super::issues::Item;
use super::server::{Reply, Request};
use super::{Ci, Hub};

const TEXT_LIMITS: [(&str, usize); 3] = [("body", 65_536), ("title", 256), ("description", 140)];

/// An `Err` is an operation that the stand-in lacks.
pub(super) fn answer(hub: &mut Hub, operation: &str, request: &Request) -> Result<Reply, String> {
    let Some(path) = request.path.strip_prefix(&format!("/repos/{NAME}/")) else {
        return Ok(not_found());
    };
    let segments: Vec<_> = (path.split('/'))
        .map(|segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy())
        .collect();
    let number = segments
        .iter()
        .find_map(|segment| segment.parse().ok())
        .unwrap_or(0);
    let about_item = segments
        .get(1)
        .is_some_and(|second| *second == number.to_string());
    if about_item && matches!(&*segments[0], "issues" | "pulls") && !hub.items.contains_key(&number)
    {
        return Ok(not_found());
    }
    if let Some(refusal) = refusal(hub, request) {
        return Ok(refusal);
    }
    let (by, body) = (request.login.as_str(), &request.body);
    let text = |name: &str| body[name].as_str().unwrap_or_default();
    Ok(match operation {
        "issues/list-for-repo" => page(hub, request, listed(hub, request), |item| issue(hub, item)),
        "issues/create" => {
            let labels = body["labels"].as_array().into_iter().flatten();
            let labels: Vec<_> = labels.filter_map(Value::as_str).collect();
            let number = hub.open_issue(by, text("title"), text("body"), &labels);
            Reply::new(201, issue(hub, &hub.items[&number]))
        }
        "issues/create-comment" => {
            Reply::new(201, json!({ "id": hub.comment(by, number, text("body")) }))
        }
        "issues/update-comment" => match hub.edit_comment(by, number, text("body")) {
            true => Reply::new(200, json!({ "id": number })),
            false => not_found(),
        },
        "issues/add-labels" => add_labels(hub, request, number),
        "issues/remove-label" if hub.items[&number].labels.contains(&segments[3].to_string()) => {
            hub.unlabel(by, number, &segments[3]);
            Reply::new(200, labels(&hub.items[&number]))
        }
        "issues/remove-label" => Reply::error(404, "Label does not exist"),
        "pulls/list" => {
            let head = |item: &&Item| {
                request
                    .query
                    .get("head")
                    .is_none_or(|head| *head == format!("acme:{}", item.pr().branch))
            };
            let pulls = listed(hub, request)
                .into_iter()
                .filter(|item| item.pull.is_some());
            page(hub, request, pulls.filter(head).collect(), pull)
        }
        "pulls/create" if text("base") != hub.default_branch => invalid("base is invalid"),
        "pulls/create" => match hub.open_pull(by, text("head"), text("title"), text("body")) {
            Ok(number) => {
                hub.touch(by, number).0.pr_mut().draft = body["draft"] == true;
                Reply::new(201, pull(&hub.items[&number]))
            }
            Err(why) => invalid(&why),
        },
        "pulls/update" => {
            hub.edit(by, number, text("body"));
            Reply::new(200, pull(&hub.items[&number]))
        }
        "pulls/merge" => merge(hub, request, number),
        "repos/create-commit-status" if !hub.repository.has_commit(&segments[1]) => {
            invalid("No commit found for SHA")
        }
        "repos/create-commit-status" => {
            let result = match text("state") {
                "success" => Ci::Pass,
                "pending" => Ci::Pending,
                _ => Ci::Fail(text("description").into()),
            };
            hub.set_status(&segments[1], text("context"), result);
            Reply::new(201, json!({ "state": text("state") }))
        }
        "repos/get-collaborator-permission-level" => {
            let role = hub.role(&segments[1]);
            Reply::new(
                200,
                json!({ "permission": role.replace("triage", "read"), "role_name": role }),
            )
        }
        "repos/list-collaborators" => {
            let wanted =
                |login: &&String| !request.query.contains_key("permission") || hub.can_push(login);
            page(
                hub,
                request,
                hub.roles.keys().filter(wanted).collect(),
                |login| json!({ "login": login }),
            )
        }
        "repos/get-branch-rules" => Reply::new(200, rules(hub)),
        "actions/download-job-logs-for-workflow-run" => {
            Reply::new(302, Value::Null).header("location", format!("{}/{number}", hub.storage_url))
        }
        "actions/re-run-workflow-failed-jobs" => rerun(hub, number),
        _ => return Err(format!("the stand-in lacks {operation}")),
    })
}

fn refusal(hub: &Hub, request: &Request) -> Option<Reply> {
    let privileged = request.method != Method::GET || request.path.contains("/collaborators");
    if privileged && !hub.can_push(&request.login) {
        return Some(Reply::error(
            403,
            "Resource not accessible by personal access token",
        ));
    }
    let length = |name: &str| {
        request.body[name]
            .as_str()
            .map_or(0, |text| text.chars().count())
    };
    let (name, most) = TEXT_LIMITS
        .iter()
        .find(|(name, most)| length(name) > *most)?;
    Some(invalid(&format!(
        "{name} is too long (maximum is {most} characters)"
    )))
}

fn not_found() -> Reply {
    Reply::error(404, "Not Found")
}

fn invalid(why: &str) -> Reply {
    Reply::new(
        422,
        json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": why }] }),
    )
}

/// Open and newest first, unless the request says otherwise.
fn listed<'a>(hub: &'a Hub, request: &Request) -> Vec<&'a Item> {
    let state = request.query.get("state").map_or("open", String::as_str);
    let wanted = |item: &&Item| state == "all" || item.open == (state == "open");
    let mut items: Vec<_> = hub.items.values().filter(wanted).collect();
    if request
        .query
        .get("direction")
        .is_none_or(|direction| direction == "desc")
    {
        items.reverse();
    }
    items
}

fn page<T>(hub: &Hub, request: &Request, all: Vec<T>, show: impl Fn(T) -> Value) -> Reply {
    let number = |name: &str, default| {
        request
            .query
            .get(name)
            .map_or(default, |text| text.parse().unwrap())
    };
    let (page, size): (usize, usize) = (number("page", 1), number("per_page", 30).min(100));
    let more = all.len() > page * size;
    let reply = Reply::new(
        200,
        all.into_iter()
            .skip((page - 1) * size)
            .take(size)
            .map(show)
            .collect(),
    );
    if !more {
        return reply;
    }
    let kept = request.query.iter().filter(|(name, _)| *name != "page");
    let kept: String = kept
        .map(|(name, value)| format!("{name}={value}&"))
        .collect();
    let (url, path, next) = (&hub.url, &request.path, page + 1);
    reply.header(
        "link",
        format!("<{url}/api/v3{path}?{kept}page={next}>; rel=\"next\""),
    )
}

fn state(item: &Item) -> &'static str {
    if item.open { "open" } else { "closed" }
}

fn labels(item: &Item) -> Value {
    item.labels
        .iter()
        .map(|name| json!({ "name": name }))
        .collect()
}

fn issue(hub: &Hub, item: &Item) -> Value {
    let mut issue = json!({
        "number": item.number, "title": item.title, "state": state(item), "labels": labels(item),
        "body": (!item.body.is_empty()).then_some(&item.body), "comments": item.comments.len(),
        "user": { "login": item.author }, "created_at": item.created, "updated_at": item.updated,
    });
    if item.pull.is_some() {
        issue["pull_request"] = json!({});
    } else {
        let open = item
            .blocked_by
            .iter()
            .filter(|blocker| hub.items[blocker].open)
            .count();
        issue["issue_dependencies_summary"] =
            json!({ "blocked_by": open, "total_blocked_by": item.blocked_by.len() });
    }
    issue
}

fn pull(item: &Item) -> Value {
    json!({ "number": item.number, "state": state(item), "head": { "sha": item.pr().head } })
}

fn add_labels(hub: &mut Hub, request: &Request, number: u64) -> Reply {
    for label in request.body["labels"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
    {
        if label.chars().count() > 50 {
            return invalid("name is too long (maximum is 50 characters)");
        }
        hub.label(&request.login, number, label);
    }
    Reply::new(200, labels(&hub.items[&number]))
}

/// Like GitHub, it lets an administrator merge over the branch's rules without a word.
fn merge(hub: &mut Hub, request: &Request, number: u64) -> Reply {
    let text = |name: &str| request.body[name].as_str();
    let (item, method) = (&hub.items[&number], text("merge_method").unwrap_or("merge"));
    let blocked = hub.protection.merge_queue || hub.merge_state(item.pr()) != "CLEAN";
    if text("sha").is_some_and(|sha| sha != item.pr().head) {
        return Reply::error(
            409,
            "Head branch was modified. Review and try the merge again.",
        );
    } else if !hub.merge_methods.contains(&method) {
        return Reply::error(
            405,
            &format!("{method} merges are not allowed on this repository."),
        );
    } else if !item.open || item.pr().draft || (blocked && hub.role(&request.login) != "admin") {
        return Reply::error(405, "Pull Request is not mergeable");
    }
    let title = text("commit_title").unwrap_or(&item.title);
    let message = format!("{title}\n\n{}", text("commit_message").unwrap_or_default());
    match hub.merge(&request.login, number, method, &message) {
        Some(sha) => Reply::new(200, json!({ "sha": sha, "merged": true })),
        None => Reply::error(405, "Pull Request has merge conflicts"),
    }
}

fn rules(hub: &Hub) -> Value {
    match hub.protection.approvals {
        0 => json!([]),
        count => {
            json!([{ "type": "pull_request", "parameters": { "required_approving_review_count": count } }])
        }
    }
}

fn rerun(hub: &mut Hub, run: u64) -> Reply {
    let id = hub.next_id();
    match hub.job(run) {
        Some(job) if matches!(job.result, Ci::Fail(_)) => {
            job.earlier.push(job.id);
            (job.id, job.result, job.attempt) = (id, Ci::Pending, job.attempt.map(|done| done + 1));
            Reply::new(201, json!({}))
        }
        _ => Reply::error(403, "This workflow run cannot be retried"),
    }
}
