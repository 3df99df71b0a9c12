//! Tests of the HTTP API and the MCP server. `cargo xtask test-pages` tests the pages in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::ledger::{build_finding, emit_findings};
use crate::sandbox::{Sandbox, read_files_recursively};

pub struct Server {
    child: Child,
    address: String,
    pub key: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox, options: &str) -> Server {
        let mut child =
            sandbox.build_command(&format!("serve --port 0 {options}")).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, key) = url.strip_prefix("http://").unwrap().split_once("/?key=").unwrap();
        Server { child, address: address.into(), key: key.into() }
    }

    fn send_request(&self, request: &str, headers: &str) -> (u16, String) {
        let (mut stream, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.address)
        };
        stream.write_all(format!("{request} HTTP/1.0\r\n{host}{headers}\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    pub fn get(&self, path: &str, key: &str) -> (u16, String) {
        self.send_request(&format!("GET {path}"), &format!("Authorization: Bearer {key}\r\n"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    emit_findings(
        &sandbox,
        &[
            build_finding("1", "<b>Hidden</b>", json!({})),
            build_finding("2", "Own", json!({"item": "shop@fix/x"})),
        ],
    )
    .assert_exit_code(0);
    sandbox
}

#[test]
fn request_without_an_api_key_or_with_a_foreign_origin_or_host_is_rejected() {
    let sandbox = create_sandbox();
    let server = Server::start(&sandbox, "");
    let key = format!("Authorization: Bearer {}\r\n", server.key);
    for path in [
        "/",
        "/findings?problem=p1",
        "/items/a",
        "/v1/problems",
        "/v1/problems/p1",
        "/v1/findings/summary",
        "/v1/work-items/a/findings",
        "/openapi.json",
    ] {
        for (headers, status) in [
            (key.clone(), 200),
            (String::new(), 401),
            ("Authorization: Bearer wrong\r\n".to_owned(), 401),
            (format!("{key}Host: rebound.example\r\n"), 403),
            (format!("{key}Origin: http://127.0.0.1:1\r\n"), 403),
            (format!("{key}Sec-Fetch-Site: same-site\r\n"), 403),
        ] {
            let (actual_status, body) = server.send_request(&format!("GET {path}"), &headers);
            assert!(
                actual_status == status && (status == 200 || !body.contains("Hidden")),
                "{path} {headers} {body}"
            );
        }
    }
    assert_eq!(server.send_request("POST /v1/problems", &key).0, 405);
    assert!(!server.get("/items/a?problem=p1", &server.key).1.contains("<b>Hidden"));
}

#[test]
fn api_key_is_stored_hashed_scoped_and_revocable() {
    let sandbox = create_sandbox();
    let created_key =
        sandbox.run("key create --item shop@fix/x --json").assert_exit_code(0).parse_json();
    let (server, key) = (Server::start(&sandbox, ""), created_key["key"].as_str().unwrap());
    assert!(
        read_files_recursively(&sandbox.path("own"))
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains(key))
    );
    let scoped_path = "/v1/work-items/shop@fix%2Fx/findings";
    assert!(server.get(scoped_path, key).1.contains(r#""title":"Own""#));
    assert!(!server.get("/items/shop@fix%2Fx?problem=p1", key).1.contains("Hidden"));
    for path in
        ["/v1/work-items/a/findings", "/v1/problems", "/v1/problems/p2", "/", "/findings/1/session"]
    {
        assert_eq!(server.get(path, key).0, 403);
    }
    sandbox.run(&format!("key revoke {}", created_key["id"].as_str().unwrap())).assert_exit_code(0);
    assert_eq!(server.get(scoped_path, key).0, 401);
}

#[test]
fn api_paginates_and_matches_the_command_line_output() {
    let sandbox = create_sandbox();
    let server = Server::start(&sandbox, "");
    let get_json =
        |path: &str| serde_json::from_str::<Value>(&server.get(path, &server.key).1).unwrap();
    assert_eq!(get_json("/v1/problems/p1"), sandbox.run("problems show p1 --json").parse_json());
    assert_eq!(
        get_json("/v1/problems?limit=1")["pagination"],
        json!({"total": 2, "truncated": true, "nextOffset": 1})
    );
    assert_eq!(get_json("/v1/problems?limit=1&offset=1")["problems"][0]["id"], "p1");
    assert_eq!(get_json("/v1/findings/summary?until=2020-01-01")["findings"], 0);
    assert_eq!(get_json("/openapi.json")["paths"].as_object().unwrap().len(), 4);
    for (path, status) in
        [("/v1/problems?since=soon", 400), ("/v1/problems?sortt=x", 400), ("/v1/problems/p9", 404)]
    {
        assert_eq!(server.get(path, &server.key).0, status);
    }
}

#[test]
fn mcp_server_records_and_queries_findings_and_summarizes_a_scan() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("sample", "sample");
    sandbox.run("scan --since all --from sample").assert_exit_code(0);
    // Make the summary's findings differ from those of the stored scan.
    std::fs::remove_dir_all(sandbox.path("sample/sessions")).unwrap();
    let history = read_files_recursively(&sandbox.path("own/history"));
    let mut server = sandbox.build_command("mcp").spawn().unwrap();
    let (mut requests, mut responses) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut send_request = |method: &str, params: Value| {
        writeln!(
            requests,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        responses.next().unwrap().unwrap()
    };
    send_request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    assert_eq!(send_request("tools/list", json!({})).matches("inputSchema").count(), 6);
    for (name, arguments, expected) in [
        ("record_finding", build_finding("1", "Locked cache", json!({})), "stored"),
        ("record_finding", build_finding("2", "Cache locked", json!({})), "choice-needed"),
        ("record_finding", json!({"id": "3"}), r#""isError":true"#),
        ("list_problems", json!({"sort": "minutesLost"}), "Locked cache"),
        ("get_problem", json!({"problemId": "p1", "since": "1d"}), "Locked cache"),
        ("get_work_item_findings", json!({"workItemId": "a"}), "Locked cache"),
        ("get_findings_summary", json!({}), "tooling"),
        ("get_scan_summary", json!({}), "$17.51"),
        ("no_such_tool", json!({}), r#""error":{"code":-32602"#),
    ] {
        let response = send_request("tools/call", json!({"name": name, "arguments": arguments}));
        assert!(response.contains(expected) && response.len() < 2000, "{response}");
    }
    drop(requests);
    assert!(server.wait().unwrap().success());
    assert!(read_files_recursively(&sandbox.path("own/history")) == history);
}
