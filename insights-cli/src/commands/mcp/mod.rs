//! `insights mcp`: an MCP server on stdio. Stdout is reserved for protocol messages.

mod tools;

use insights_app::{App, Caller, Context};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, from_value};

use self::tools::{ToolName, build_tools, call_tool};
use crate::ui::error::CommandError;
use crate::ui::runtime::block_on;

#[derive(Clone)]
struct McpServer(App);

pub fn run_mcp(context: &Context) -> Result<(), CommandError> {
    let mut app = context.app().clone();
    app.on_reading = None;
    block_on(async {
        let session =
            McpServer(app).serve(rmcp::transport::stdio()).await.map_err(CommandError::new)?;
        session.waiting().await.map(drop).map_err(CommandError::new)
    })?
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("insights", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(build_tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Ok(tool_name) = from_value::<ToolName>(Value::from(&*request.name)) else {
            return Err(ErrorData::invalid_params(
                format!("unknown tool `{}`", request.name),
                None,
            ));
        };
        let mut caller = Caller::from_environment();
        // Codex passes its session ID in the metadata of each call, not in the environment.
        caller
            .session_ids
            .extend(context.meta.get("threadId").and_then(Value::as_str).map(str::to_owned));
        let (server, input) = (self.clone(), request.arguments.unwrap_or_default().into());
        let task = move || {
            call_tool(&server.0, tool_name, input, &caller).map_err(|error| error.to_string())
        };
        let result =
            tokio::task::spawn_blocking(task).await.unwrap_or_else(|panic| Err(panic.to_string()));
        Ok(CallToolResponse::Complete(match result {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(
                insights_core::base::text::escape_control(&text),
            )]),
        }))
    }
}
