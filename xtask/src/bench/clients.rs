//! Minimal HTTP and MCP clients for benchmarks.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::process::ServerProcess;

/// A client of an `insights mcp` child process, which is killed on drop.
pub struct McpClient {
    server: Child,
    responses: Lines<BufReader<ChildStdout>>,
}

impl McpClient {
    pub fn start(mut command: Command) -> Result<McpClient> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let responses = BufReader::new(server.stdout.take().context("stdout is piped")?).lines();
        let mut mcp = McpClient { server, responses };
        let client_info = json!({"name": "bench", "version": "1"});
        mcp.send_request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info}),
        )?;
        Ok(mcp)
    }

    pub fn call_tool(&mut self, tool: &str) -> Result<()> {
        self.send_request("tools/call", json!({"name": tool, "arguments": {}}))
    }

    fn send_request(&mut self, method: &str, params: Value) -> Result<()> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.server.stdin.as_mut().context("stdin is piped")?, "{request}")?;
        let response = self.responses.next().context("the MCP server closed its stdout")??;
        ensure!(
            response.contains(r#""result""#) && !response.contains(r#""isError":true"#),
            "{response}"
        );
        Ok(())
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub fn send_get_request(server: &ServerProcess, path: &str) -> Result<()> {
    let (address, access_key) = server
        .url
        .trim_start_matches("http://")
        .split_once("/?key=")
        .context("the server's URL has no `key` parameter")?;
    let (mut stream, mut response) = (TcpStream::connect(address)?, String::new());
    stream.write_all(
        format!(
            "GET {path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {access_key}\r\n\r\n"
        )
        .as_bytes(),
    )?;
    stream.read_to_string(&mut response)?;
    ensure!(response.starts_with("HTTP/1.0 200"), "{response}");
    Ok(())
}
