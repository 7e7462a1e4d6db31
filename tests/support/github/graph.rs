//! The stand-in's state as GraphQL objects. A list stands for a connection.

use serde_json::{Value, json};

use super::ci::Check;
use super::hub::NAME;
use super::issues::{Act, Event, Item};
use super::pulls::Review;
use super::{Ci, Hub};

pub(super) const NOT_FOUND: &str = "Could not resolve to";

pub(super) fn field(
    hub: &mut Hub,
    viewer: &str,
    object: &Value,
    name: &str,
    arguments: &Value,
) -> Result<Value, String> {
    let kind = object["__typename"].as_str().unwrap();
    let missing = || format!("{NOT_FOUND} a {name} with {arguments}.");
    let number = object["number"].as_u64().unwrap_or(0);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Ok(match (kind, name) {
        ("Query", "viewer") => json!({ "login": viewer }),
        ("Query", "repository") => {
            let asked = format!("{}/{}", text(&arguments["owner"]), text(&arguments["name"]));
            asked
                .eq_ignore_ascii_case(NAME)
                .then(|| repository(hub, viewer))
                .ok_or_else(missing)?
        }
        ("Repository", "issue" | "pullRequest") => {
            let item = hub.items.get(&arguments["number"].as_u64().unwrap());
            let item = item.filter(|item| item.pull.is_some() == (name == "pullRequest"));
            item_node(hub, item.ok_or_else(missing)?, viewer)
        }
        ("Repository", "pullRequests") => {
            let wanted = |item: &&Item| {
                arguments["states"]
                    .as_array()
                    .is_none_or(|states| states.contains(&json!(state(item))))
            };
            let mut pulls: Vec<_> = hub.pulls().filter(wanted).collect();
            if arguments["orderBy"] == json!({"field": "UPDATED_AT", "direction": "DESC"}) {
                pulls.sort_by_key(|item| std::cmp::Reverse(item.updated));
            }
            pulls
                .into_iter()
                .map(|item| item_node(hub, item, viewer))
                .collect()
        }
        ("Repository", "pullRequestTemplates") => {
            let template = hub
                .repository
                .file(&hub.default_branch, ".github/pull_request_template.md");
            template
                .into_iter()
                .map(|body| json!({ "body": body }))
                .collect()
        }
        ("Organization", "projectV2") => (arguments["number"] == 1)
            .then(|| project(hub))
            .ok_or_else(missing)?,
        ("ProjectV2Item", "fieldValueByName") => {
            json!({ "__typename": "ProjectV2ItemFieldSingleSelectValue", "name": object["column"] })
        }
        ("Issue", "closedByPullRequestsReferences") => {
            let open = hub.pulls_for(number).into_iter().filter(|item| item.open);
            open.map(|item| item_node(hub, &item, viewer)).collect()
        }
        ("Issue", "timelineItems") => hub.items[&number].events.iter().map(event).collect(),
        ("PullRequest", "closingIssuesReferences") => {
            let closed = super::pulls::closed_by(&hub.items[&number].body).into_iter();
            closed
                .filter_map(|issue| Some(item_node(hub, hub.items.get(&issue)?, viewer)))
                .collect()
        }
        ("PullRequest", "mergeable") => json!(hub.mergeable(number)),
        ("PullRequest", "mergeStateStatus") => json!(hub.merge_state(hub.items[&number].pr())),
        ("PullRequest", "statusCheckRollup") => rollup(hub, &text(&object["headRefOid"])),
        ("Commit", "statusCheckRollup") => rollup(hub, &text(&object["oid"])),
        ("Mutation", "enqueuePullRequest") => enqueue(hub, &arguments["input"])?,
        _ => return Err(format!("the stand-in lacks {kind}.{name}")),
    })
}

fn repository(hub: &Hub, viewer: &str) -> Value {
    let allows = |method| hub.merge_methods.contains(&method);
    // GitHub does not tell an app its permission.
    let permission = (!viewer.ends_with("[bot]")).then(|| hub.role(viewer).to_uppercase());
    json!({
        "nameWithOwner": NAME, "isPrivate": hub.private, "viewerPermission": permission,
        "owner": { "__typename": "Organization" },
        "squashMergeAllowed": allows("squash"), "mergeCommitAllowed": allows("merge"), "rebaseMergeAllowed": allows("rebase"),
        "defaultBranchRef": {
            "name": hub.default_branch, "refUpdateRule": null,
            "target": { "__typename": "Commit", "oid": hub.base_tip() },
        },
    })
}

fn project(hub: &Hub) -> Value {
    let cards = hub.cards.iter().map(|(repository, number, column)| {
        let issue = json!({ "__typename": "Issue", "number": number, "repository": { "nameWithOwner": repository } });
        json!({ "column": column, "isArchived": false, "content": issue })
    });
    json!({ "items": cards.collect::<Value>() })
}

/// A bot's login has no `[bot]` here, unlike in REST.
fn actor(login: &str) -> Value {
    match login.strip_suffix("[bot]") {
        Some(name) => json!({ "__typename": "Bot", "login": name }),
        None => json!({ "__typename": "User", "login": login }),
    }
}

fn state(item: &Item) -> &'static str {
    match &item.pull {
        Some(pull) if pull.merged => "MERGED",
        _ if item.open => "OPEN",
        _ => "CLOSED",
    }
}

/// The fields that everything a person writes has, and `own` ones.
fn written(body: &str, made: &Act, edited: Option<&Act>, viewer: &str, own: Value) -> Value {
    let common = json!({
        "id": format!("text-{}", made.at), "body": body, "author": actor(&made.by), "createdAt": made.at, "viewerDidAuthor": made.by == viewer,
        "editor": edited.map(|act| actor(&act.by)), "lastEditedAt": edited.map(|act| act.at),
    });
    joined(common, own)
}

fn joined(mut object: Value, mut more: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .append(more.as_object_mut().unwrap());
    object
}

fn item_node(hub: &Hub, item: &Item, viewer: &str) -> Value {
    let comments = item.comments.iter().map(|comment| {
        let id = json!({ "fullDatabaseId": comment.id.to_string() });
        written(
            &comment.body,
            &comment.made,
            comment.edited.as_ref(),
            viewer,
            id,
        )
    });
    let labels: Value = item
        .labels
        .iter()
        .map(|name| json!({ "name": name }))
        .collect();
    let own = json!({
        "id": format!("item-{}", item.number), "number": item.number, "title": item.title, "state": state(item),
        "updatedAt": item.updated, "labels": labels, "comments": comments.collect::<Value>(),
        "repository": { "nameWithOwner": NAME },
    });
    let made = Act {
        by: item.author.clone(),
        at: item.created,
    };
    let node = written(&item.body, &made, item.edited.as_ref(), viewer, own);
    let Some(pull) = &item.pull else { return node };
    let reviews: Value = pull.reviews.iter().map(|one| review(one, viewer)).collect();
    joined(
        node,
        json!({
            "headRefName": pull.branch, "headRefOid": pull.head, "baseRefName": pull.base, "isDraft": pull.draft,
            "mergedAt": pull.merged.then_some(item.updated), "isInMergeQueue": pull.queued, "isMergeQueueEnabled": hub.protection.merge_queue,
            "reviewDecision": hub.review_decision(pull), "reviews": reviews,
        }),
    )
}

fn review(review: &Review, viewer: &str) -> Value {
    let notes = review
        .notes
        .iter()
        .map(|(path, line, body)| json!({ "path": path, "line": line, "body": body }));
    let own = json!({ "state": review.state, "submittedAt": review.made.at, "comments": notes.collect::<Value>() });
    written(&review.body, &review.made, None, viewer, own)
}

fn event((act, event): &(Act, Event)) -> Value {
    let own = match event {
        Event::Labeled(name) => json!({ "__typename": "LabeledEvent", "label": { "name": name } }),
        Event::Renamed => json!({ "__typename": "RenamedTitleEvent" }),
    };
    joined(own, json!({ "actor": actor(&act.by), "createdAt": act.at }))
}

fn rollup(hub: &mut Hub, sha: &str) -> Value {
    let mut contexts = Vec::new();
    for check in hub.checks_of(sha) {
        contexts.push(context(&check));
        for id in &check.earlier {
            let (id, result) = (*id, Ci::Fail(String::new()));
            contexts.push(context(&Check {
                id,
                result,
                ..check.clone()
            }));
        }
    }
    if contexts.is_empty() {
        Value::Null
    } else {
        json!({ "contexts": contexts })
    }
}

fn context(check: &Check) -> Value {
    let (state, said) = match &check.result {
        Ci::Pending => ("PENDING", None),
        Ci::Pass => ("SUCCESS", None),
        Ci::Fail(said) => ("FAILURE", Some(said)),
    };
    if check.attempt.is_none() {
        return json!({ "__typename": "StatusContext", "context": check.name, "state": state, "description": said });
    }
    json!({
        "__typename": "CheckRun", "name": check.name, "databaseId": check.id, "title": null,
        "conclusion": (check.result != Ci::Pending).then_some(state),
        "checkSuite": { "workflowRun": { "databaseId": check.id, "event": "push", "workflow": { "id": "ci" } } },
    })
}

fn enqueue(hub: &mut Hub, input: &Value) -> Result<Value, String> {
    let number = input["pullRequestId"]
        .as_str()
        .and_then(|id| id.strip_prefix("item-")?.parse().ok());
    let has_queue = hub.protection.merge_queue;
    let pull = hub
        .touch("", number.ok_or("there is no such id")?)
        .0
        .pr_mut();
    if !has_queue || pull.queued || input["expectedHeadOid"] != pull.head {
        return Err("it cannot join a merge queue".into());
    }
    pull.queued = true;
    Ok(json!({ "clientMutationId": null }))
}
