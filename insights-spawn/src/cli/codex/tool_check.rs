//! Verifies that an untested Codex version offers the model no tools, by capturing one request on
//! loopback.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use insights_core::model::step_error::{PipelineStep, StepError};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::arguments::to_config_arguments;
use crate::process::Invocation;

/// The versions whose output is in `fixtures/`.
const TESTED_VERSIONS: &[&str] = &["0.157.1", "0.177.4"];
const MAX_REQUEST_BYTES: u64 = 8 << 20;

/// Checks that `invocation` offers the model no tools, unless `version` is a tested one.
pub(crate) async fn verify_no_tools(
    version: &str,
    invocation: &Invocation,
    prompt: &str,
    timeout: Duration,
) -> Result<(), StepError> {
    if TESTED_VERSIONS.contains(&version) {
        return Ok(());
    }
    let result = check_first_request(invocation, prompt, timeout).await;
    result.map_err(|reason| build_version_error(version, &format!("Codex {reason}")))
}

/// Returns `error` as an unsupported-version error, unless `version` is a tested one.
pub(crate) fn attribute_to_version(version: &str, error: StepError) -> StepError {
    if TESTED_VERSIONS.contains(&version) {
        error
    } else {
        build_version_error(version, &error.reason)
    }
}

fn build_version_error(version: &str, reason: &str) -> StepError {
    let tested_versions = TESTED_VERSIONS.join(" and ");
    let hint =
        format!("Codex {tested_versions} are known to work. Install one, or use Claude Code.");
    StepError::new(PipelineStep::Probe, format!("unsupported version {version}: {reason}"), hint)
}

/// Runs `invocation` against a loopback listener and checks that its request contains no tools. An
/// error message is a phrase to be prefixed with "Codex".
async fn check_first_request(
    invocation: &Invocation,
    prompt: &str,
    timeout: Duration,
) -> Result<(), String> {
    let format_io_error = |error: io::Error| format!("could not be checked on loopback: {error}");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(format_io_error)?;
    let address = listener.local_addr().map_err(format_io_error)?;
    let provider =
        format!(r#"{{name="insights",base_url="http://{address}/v1",wire_api="responses"}}"#);
    let settings = [
        r#"model_provider="insights_probe""#.to_owned(),
        format!("model_providers.insights_probe={provider}"),
    ];
    let mut redirected = invocation.clone();
    redirected.environment = &[("NO_PROXY", "127.0.0.1"), ("no_proxy", "127.0.0.1")];
    redirected.arguments.splice(1..1, to_config_arguments(settings));
    let request = tokio::select! {
        body = read_first_post_body(&listener) => body.map_err(format_io_error)?,
        output = redirected.run(prompt, timeout) => return Err(output.error_message().unwrap_or("sent no request".into())),
    };
    match serde_json::from_slice::<Value>(&request) {
        Ok(request) if request["input"].is_array() && !has_tools(&request) => Ok(()),
        Ok(request) if request["input"].is_array() => {
            Err("offers the model tools that cannot be disabled".into())
        }
        _ => Err("sent a request that could not be parsed".into()),
    }
}

async fn read_first_post_body(listener: &TcpListener) -> io::Result<Vec<u8>> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        let mut request = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES));
        let mut headers = String::new();
        while request.read_line(&mut headers).await? > "\r\n".len() {}
        let headers = headers.to_ascii_lowercase();
        if headers.starts_with("post ") {
            let content_length = headers
                .lines()
                .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
            let mut body = Vec::new();
            request.take(content_length.unwrap_or(0)).read_to_end(&mut body).await?;
            return Ok(body);
        }
        stream
            .write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
            .await?;
    }
}

/// Returns `true` if `value` has a non-empty `tools` member, at the top level or nested in an input
/// item.
fn has_tools(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(key, member)| {
            key == "tools"
                && member.as_array().is_none_or(|tools| !tools.is_empty())
                && !member.is_null()
                || has_tools(member)
        }),
        Value::Array(items) => items.iter().any(has_tools),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn tools_are_detected_at_any_nesting_depth() {
        assert!(!super::has_tools(
            &json!({"tools": [], "input": [{"type": "additional_tools", "tools": []}]})
        ));
        assert!(super::has_tools(&json!({"tools": [{"name": "exec"}], "input": []})));
        assert!(super::has_tools(&json!({"input": [{"type": "additional_tools", "tools": [{}]}]})));
    }
}
