//! The tools as a client sees them. Their whole list must stay under 4 KB.

use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::JsonObject;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::calls::{self, Call};

/// An error is text for the model too, and no failure of the protocol.
pub type Said = Result<String, String>;
type Asked = RequestContext<RoleServer>;

pub struct Request {
    pub call: Call,
    /// The program that asks, as it names itself.
    pub client: String,
    pub cancelled: CancellationToken,
    pub reply: oneshot::Sender<Said>,
}

pub struct Tools {
    requests: mpsc::UnboundedSender<Request>,
    router: ToolRouter<Self>,
}

#[tool_router]
impl Tools {
    /// Start a task: worked, checked and reviewed apart from your files. checks: extra commands. With window, that window works it, within paths.
    #[tool(annotations(destructive_hint = false))]
    async fn add(&self, Parameters(call): Parameters<calls::Add>, asked: Asked) -> Said {
        self.pass(Call::Add(call), asked).await
    }

    /// Have the lead split a goal into tasks. Wait for the plan, then accept its id.
    #[tool(annotations(destructive_hint = false))]
    async fn plan(&self, Parameters(call): Parameters<calls::Plan>, asked: Asked) -> Said {
        self.pass(Call::Plan(call), asked).await
    }

    /// List tasks and windows, or show one task.
    #[tool(annotations(read_only_hint = true))]
    async fn list(&self, Parameters(call): Parameters<calls::List>, asked: Asked) -> Said {
        self.pass(Call::List(call), asked).await
    }

    /// Block until the tasks end or mail comes (default 50 s). Never poll.
    #[tool(annotations(read_only_hint = true))]
    async fn wait(&self, Parameters(call): Parameters<calls::Wait>, asked: Asked) -> Said {
        self.pass(Call::Wait(call), asked).await
    }

    /// Put a ready task's change in the user's files.
    #[tool(annotations(destructive_hint = true))]
    async fn merge(&self, Parameters(call): Parameters<calls::Merge>, asked: Asked) -> Said {
        self.pass(Call::Merge(call), asked).await
    }

    /// Search the team's decisions and lessons.
    #[tool(annotations(read_only_hint = true))]
    async fn recall(&self, Parameters(call): Parameters<calls::Recall>, asked: Asked) -> Said {
        self.pass(Call::Recall(call), asked).await
    }

    /// Record a decision. If it is the user's, quote their exact words.
    #[tool(annotations(destructive_hint = false))]
    async fn decide(&self, Parameters(call): Parameters<calls::Decide>, asked: Asked) -> Said {
        self.pass(Call::Decide(call), asked).await
    }

    /// Become a named window with its own checkout. replace takes over that name's tasks and mail.
    #[tool(annotations(destructive_hint = true))]
    async fn join(&self, Parameters(call): Parameters<calls::Join>, asked: Asked) -> Said {
        self.pass(Call::Join(call), asked).await
    }

    /// Act on a window's task. Author: ack, start, deliver, close. Reviewer: approve or reject the commit read. assign sets window, reviewer, paths.
    #[tool(annotations(destructive_hint = false))]
    async fn work(&self, Parameters(call): Parameters<calls::Work>, asked: Asked) -> Said {
        self.pass(Call::Work(call), asked).await
    }

    /// Mail to a window, user or all. id: the letter to reply to, else a task. sent shows receipts. ping marks silent windows.
    #[tool(annotations(destructive_hint = false))]
    async fn mail(&self, Parameters(call): Parameters<calls::Mail>, asked: Asked) -> Said {
        self.pass(Call::Mail(call), asked).await
    }

    pub fn new(requests: mpsc::UnboundedSender<Request>) -> Self {
        let mut router = Self::tool_router();
        for route in router.map.values_mut() {
            trim(Arc::make_mut(&mut route.attr.input_schema));
        }
        Self { requests, router }
    }

    async fn pass(&self, call: Call, asked: Asked) -> Said {
        let client = asked.client_info();
        let (reply, said) = oneshot::channel();
        // If it is not taken, `reply` is dropped with it.
        let _ = self.requests.send(Request {
            call,
            client: client.map_or("mcp".into(), |it| it.name),
            cancelled: asked.ct,
            reply,
        });
        said.await.unwrap_or_else(|_| Err("cancelled".into()))
    }
}

#[tool_handler(router = self.router, name = "squad-oc")]
impl ServerHandler for Tools {}

/// Leaves what a model needs. Some clients also refuse a list of types, or a format they do not know.
fn trim(schema: &mut JsonObject) {
    let needed = ["type", "properties", "required", "items", "enum"];
    schema.retain(|key, _| needed.contains(&key.as_str()));
    for (key, value) in schema {
        match (key.as_str(), &mut *value) {
            ("type", Value::Array(or_null)) => *value = or_null.swap_remove(0),
            ("items", Value::Object(item)) => trim(item),
            ("properties", Value::Object(fields)) => {
                let fields = fields.values_mut().filter_map(Value::as_object_mut);
                fields.for_each(trim);
            }
            _ => {}
        }
    }
}
