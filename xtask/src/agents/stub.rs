//! A stub server for the Anthropic Messages API and the OpenAI Responses API, on the loopback
//! interface.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// The stub's response to a model request.
pub enum StubResponse {
    Text(String),
    /// A tool call. The response's usage reports `prompt_tokens` input tokens.
    Call {
        tool: &'static str,
        input: Value,
        prompt_tokens: u64,
    },
    Status(u16),
}

type RequestHandler = dyn Fn(&Value) -> StubResponse + Send + Sync;

pub struct StubServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl StubServer {
    /// Starts a server that responds with `handler` until the process exits.
    pub fn start(
        handler: impl Fn(&Value) -> StubResponse + Send + Sync + 'static,
    ) -> io::Result<StubServer> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let stub = StubServer { address: listener.local_addr()?, requests: Arc::default() };
        let (requests, handler) = (stub.requests.clone(), Arc::new(handler));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, handler) = (requests.clone(), handler.clone());
                std::thread::spawn(move || handle_connection(&stream, &*handler, &requests));
            }
        });
        Ok(stub)
    }

    /// Removes and returns the bodies of the model requests received since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.requests.lock().expect("the request mutex is not poisoned"))
    }
}

fn handle_connection(
    mut stream: &TcpStream,
    handler: &RequestHandler,
    requests: &Mutex<Vec<Value>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut headers = String::new();
    while reader.read_line(&mut headers)? > 2 {}
    let headers = headers.to_lowercase();
    let content_length =
        headers.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; content_length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let route = headers.split([' ', '?']).nth(1).unwrap_or_default();
    let response = if matches!(route, "/v1/messages" | "/v1/responses") {
        let request: Value = serde_json::from_slice(&body)?;
        let response = handler(&request);
        requests.lock().expect("the request mutex is not poisoned").push(request);
        response
    } else {
        StubResponse::Status(404)
    };
    let (status, content_type, body) = match response {
        StubResponse::Status(status) => {
            let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": "rejected by the stub"}});
            (status, "application/json", error.to_string())
        }
        response => {
            let events = if route == "/v1/messages" {
                build_messages_events(&response)
            } else {
                build_responses_events(&response)
            };
            let format_event = |event: &Value| {
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
            };
            (200, "text/event-stream", events.iter().map(format_event).collect())
        }
    };
    let content_length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} Stub\r\ncontent-type: {content_type}\r\ncontent-length: {content_length}\r\nconnection: close\r\n\r\n{body}"
    )
}

pub const PROMPT_TOKENS: u64 = 9000;
pub const OUTPUT_TOKENS: u64 = 120;

impl StubResponse {
    fn prompt_tokens(&self) -> u64 {
        if let StubResponse::Call { prompt_tokens, .. } = self {
            *prompt_tokens
        } else {
            PROMPT_TOKENS
        }
    }

    fn text(&self) -> &str {
        if let StubResponse::Text(text) = self { text } else { "" }
    }
}

fn build_messages_events(response: &StubResponse) -> Vec<Value> {
    let message = json!({
        "id": format!("msg_{}", generate_id()), "type": "message", "role": "assistant", "model": "claude-sonnet-4-6",
        "content": [], "usage": {"input_tokens": response.prompt_tokens(), "output_tokens": 1},
    });
    let (block, delta, stop_reason) = match response {
        StubResponse::Call { tool, input, .. } => (
            json!({"type": "tool_use", "id": format!("toolu_{}", generate_id()), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        _ => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": response.text()}),
            "end_turn",
        ),
    };
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]
}

fn build_responses_events(response: &StubResponse) -> Vec<Value> {
    let (id, prompt_tokens) = (format!("resp_{}", generate_id()), response.prompt_tokens());
    let item = match response {
        StubResponse::Call { tool, input, .. } => {
            // The tools of an MCP server are in a namespace.
            let (namespace, name) =
                tool.rsplit_once("__").map_or((None, *tool), |(server, name)| (Some(server), name));
            json!({
                "type": "function_call", "call_id": format!("call_{}", generate_id()),
                "namespace": namespace, "name": name, "arguments": input.to_string(),
            })
        }
        _ => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": response.text()}]})
        }
    };
    let usage = json!({"input_tokens": prompt_tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": prompt_tokens + OUTPUT_TOKENS});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn generate_id() -> u64 {
    static NEXT_ID: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    NEXT_ID.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

/// Returns the number of tool results in `request`.
pub fn count_tool_results(request: &Value) -> usize {
    let request_json = request.to_string();
    [r#""type":"tool_result""#, r#""type":"function_call_output""#]
        .iter()
        .map(|pattern| request_json.matches(pattern).count())
        .sum()
}

/// Returns the tool definitions at any depth of `request`, because Codex also lists some in its
/// input.
pub fn collect_tools(request: &Value) -> Vec<&Value> {
    collect_descendants(request)
        .into_iter()
        .filter_map(|value| value["tools"].as_array())
        .flatten()
        .collect()
}

/// Returns `value` and all values nested in it, in post-order.
pub fn collect_descendants(value: &Value) -> Vec<&Value> {
    let children = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|object| object.values()));
    children.flat_map(collect_descendants).chain([value]).collect()
}
