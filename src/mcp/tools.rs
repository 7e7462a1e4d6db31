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

/// An error goes to the model as text, not as a failure of the protocol.
pub type ToolReply = Result<String, String>;
type Context = RequestContext<RoleServer>;

pub struct Request {
    pub call: Call,
    /// The program that asks, as it names itself.
    pub client: String,
    pub cancelled: CancellationToken,
    pub reply: oneshot::Sender<ToolReply>,
}

pub struct Tools {
    requests: mpsc::UnboundedSender<Request>,
    router: ToolRouter<Self>,
}

#[tool_router]
impl Tools {
    /// Start a task: worked, checked and reviewed apart from your files. checks: extra commands. With window, that window works it, within paths.
    #[tool(annotations(destructive_hint = false))]
    async fn add(&self, call: Parameters<calls::Add>, context: Context) -> ToolReply {
        self.pass(Call::Add(call.0), context).await
    }

    /// Have the lead split a goal into tasks. Wait for the plan, then accept its id.
    #[tool(annotations(destructive_hint = false))]
    async fn plan(&self, call: Parameters<calls::Plan>, context: Context) -> ToolReply {
        self.pass(Call::Plan(call.0), context).await
    }

    /// List tasks and windows, or show one task.
    #[tool(annotations(read_only_hint = true))]
    async fn list(&self, call: Parameters<calls::List>, context: Context) -> ToolReply {
        self.pass(Call::List(call.0), context).await
    }

    /// Block until the tasks end or mail comes (default 50 s). Never poll.
    #[tool(annotations(read_only_hint = true))]
    async fn wait(&self, call: Parameters<calls::Wait>, context: Context) -> ToolReply {
        self.pass(Call::Wait(call.0), context).await
    }

    /// Put a ready task's change in the user's files.
    #[tool(annotations(destructive_hint = true))]
    async fn merge(&self, call: Parameters<calls::Merge>, context: Context) -> ToolReply {
        self.pass(Call::Merge(call.0), context).await
    }

    /// Search the team's decisions and lessons.
    #[tool(annotations(read_only_hint = true))]
    async fn recall(&self, call: Parameters<calls::Recall>, context: Context) -> ToolReply {
        self.pass(Call::Recall(call.0), context).await
    }

    /// Record a decision. If it is the user's, quote their exact words.
    #[tool(annotations(destructive_hint = false))]
    async fn decide(&self, call: Parameters<calls::Decide>, context: Context) -> ToolReply {
        self.pass(Call::Decide(call.0), context).await
    }

    /// Become a named window with its own checkout. replace takes over that name's tasks and mail.
    #[tool(annotations(destructive_hint = true))]
    async fn join(&self, call: Parameters<calls::Join>, context: Context) -> ToolReply {
        self.pass(Call::Join(call.0), context).await
    }

    /// Act on a window's task. Author: ack, start, deliver, close. Reviewer: approve or reject the commit read. assign sets window, reviewer, paths.
    #[tool(annotations(destructive_hint = false))]
    async fn work(&self, call: Parameters<calls::Work>, context: Context) -> ToolReply {
        self.pass(Call::Work(call.0), context).await
    }

    /// Mail to a window, user or all. id: the letter to reply to, else a task. sent shows receipts. ping marks silent windows.
    #[tool(annotations(destructive_hint = false))]
    async fn mail(&self, call: Parameters<calls::Mail>, context: Context) -> ToolReply {
        self.pass(Call::Mail(call.0), context).await
    }

    pub fn new(requests: mpsc::UnboundedSender<Request>) -> Self {
        let mut router = Self::tool_router();
        for route in router.map.values_mut() {
            trim(Arc::make_mut(&mut route.attr.input_schema));
        }
        Self { requests, router }
    }

    async fn pass(&self, call: Call, context: Context) -> ToolReply {
        let client = context.client_info();
        let (reply, said) = oneshot::channel();
        // If the server has ended, `reply` is dropped and the call counts as cancelled.
        let _ = self.requests.send(Request {
            call,
            client: client.map_or("mcp".into(), |it| it.name),
            cancelled: context.ct,
            reply,
        });
        said.await.unwrap_or_else(|_| Err("cancelled".into()))
    }
}

#[tool_handler(router = self.router, name = "squad-oc")]
impl ServerHandler for Tools {}

/// Keeps only the parts of a schema that a model needs.
/// Some clients also refuse a list of types, or a format they do not know.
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
