//! The pages and the HTTP API of `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::process::Signal;

use super::problems::{EMIT_TIMED, write_failing_sessions};
use super::recorder::Recorder;
use crate::sandbox::{CommandOutput, send_signal};

/// A running `insights serve`, which is killed on drop.
struct Server {
    process: Child,
    arguments: String,
    first_line: String,
    address: String,
    api_key: String,
}

impl Server {
    fn start(recorder: &Recorder, options: &str) -> Server {
        let arguments = format!("serve --port 0 {options}");
        let mut process = recorder.build_command(&arguments).spawn().unwrap();
        let mut first_line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut first_line).unwrap();
        let (_, url) = first_line.trim_end_matches(['"', '}', '\n']).split_once("http://").unwrap();
        let (address, api_key) = url.split_once("/?key=").unwrap();
        let (address, api_key) = (address.to_owned(), api_key.to_owned());
        Server { process, arguments, first_line, address, api_key }
    }

    /// Records an authorized `GET` request for each of `paths`.
    fn record_paths(&self, recorder: &mut Recorder, paths: &[&str]) {
        for path in paths {
            self.record_request(recorder, &format!("GET {path}"), &[]);
        }
    }

    /// Records the response to `request`. Each of `headers` is added, or replaces the default.
    fn record_request(&self, recorder: &mut Recorder, request: &str, headers: &[(&str, &str)]) {
        let authorization = format!("Bearer {}", self.api_key);
        let defaults = [("Host", self.address.as_str()), ("Authorization", &authorization)];
        let mut message = format!("{request} HTTP/1.0\r\n");
        let is_unset = |(name, _): &&(&str, &str)| headers.iter().all(|(other, _)| other != name);
        for (name, value) in defaults.iter().filter(is_unset).chain(headers) {
            message += &format!("{name}: {value}\r\n");
        }
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{message}\r\n").as_bytes()).unwrap();
        let response = std::io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let head: String = (head.lines())
            .filter(|line| !line.starts_with("date:") && !line.starts_with("content-length:"))
            .map(|line| format!("{line}\n"))
            .collect();
        let (status_line, response_headers) = head.split_once('\n').unwrap();
        let overrides: String =
            headers.iter().map(|(name, value)| format!(" [{name}: {value}]")).collect();
        recorder.start_entry(&format!("{request}{overrides} -> {status_line}"));
        recorder.add_section("headers", response_headers);
        recorder.add_section("body", body);
    }

    /// Sends `SIGINT`, and records the output and the exit code.
    fn stop(mut self, recorder: &mut Recorder) {
        send_signal(&self.process, Signal::INT);
        let mut stdout = self.first_line.clone();
        self.process.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        let stderr = std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        let exit_code = self.process.wait().unwrap().code().unwrap_or(-1);
        recorder.start_entry(&format!("$ insights {} (after SIGINT)", self.arguments.trim_end()));
        recorder.add_output(&CommandOutput { exit_code, stdout, stderr });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn create_recorder_with_finding() -> Recorder {
    let mut recorder = Recorder::new();
    write_failing_sessions(&recorder);
    recorder.run_setup(EMIT_TIMED);
    recorder
}

#[test]
fn analysis_pages() {
    let mut recorder = Recorder::with_sample();
    let scan = recorder.run_setup("scan --since all --project site --json").parse_json();
    recorder.run_setup("pin add --name spend --metric cost --by engine");
    let run_path = format!("/runs/{}", scan["runId"].as_str().unwrap());
    let server = Server::start(&recorder, "");
    server.record_paths(&mut recorder, &["/", "/?period=7d", &run_path, "/pins"]);
    server.stop(&mut recorder);
    recorder.assert_snapshot("web_analysis_pages");
}

#[test]
fn problem_pages() {
    let mut recorder = create_recorder_with_finding();
    let server = Server::start(&recorder, "");
    let paths =
        ["/findings", "/findings?problem=p1", "/items/shop@fix%2Fcart", "/findings/1/session"];
    server.record_paths(&mut recorder, &paths);
    recorder.assert_snapshot("web_problem_pages");
}

#[test]
fn empty_pages() {
    let mut recorder = Recorder::new();
    let server = Server::start(&recorder, "");
    server.record_paths(&mut recorder, &["/", "/findings", "/pins", "/items/unknown"]);
    recorder.assert_snapshot("web_empty_pages");
}

#[test]
fn api() {
    let mut recorder = create_recorder_with_finding();
    let server = Server::start(&recorder, "--json");
    let paths = [
        "/v1/problems",
        "/v1/problems/p1",
        "/v1/findings/summary",
        "/v1/work-items/shop@fix%2Fcart/findings",
        "/openapi.json",
        "/v1/openapi.json",
    ];
    server.record_paths(&mut recorder, &paths);
    server.stop(&mut recorder);
    recorder.assert_snapshot("web_api");
}

#[test]
fn redirect_and_error_statuses() {
    let mut recorder = create_recorder_with_finding();
    let scoped_key = recorder.run_setup("key create --item other --json").parse_json();
    let scoped_authorization = format!("Bearer {}", scoped_key["key"].as_str().unwrap());
    let server = Server::start(&recorder, "");
    server.record_paths(&mut recorder, &[&format!("/findings?key={}&problem=p1", server.api_key)]);
    for path in ["/findings", "/v1/problems"] {
        for header in [
            ("Authorization", "Bearer invalid"),
            ("Authorization", &scoped_authorization),
            ("Host", "other.example"),
            ("Origin", "http://other.example"),
        ] {
            server.record_request(&mut recorder, &format!("GET {path}"), &[header]);
        }
        server.record_request(&mut recorder, &format!("POST {path}"), &[]);
    }
    let paths = [
        "/?period=soon",
        "/v1/problems?since=soon",
        "/v1/problems?unknown=1",
        "/unknown",
        "/runs/unknown",
        "/findings/9/session",
        "/v1/problems/p9",
    ];
    server.record_paths(&mut recorder, &paths);
    recorder.sandbox.write_file("own/ledger.db", "x".repeat(5000));
    server.record_paths(&mut recorder, &["/findings", "/v1/problems"]);
    recorder.record(&format!("serve --port {}", server.address.rsplit(':').next().unwrap()));
    recorder.assert_snapshot("web_errors");
}
