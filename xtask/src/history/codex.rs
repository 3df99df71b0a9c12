//! Writes transcripts in Codex's format. With filler text, they include the duplicated content and
//! metadata lines of a real rollout.

use serde_json::json;

use super::{OUTPUT_TOKENS, RequestUsage, Simulator, Tool, TranscriptWriter};

pub struct Writer {
    thread_id: String,
    path: String,
    lines: String,
    ordinal: u64,
    uses_alternate_model: Option<bool>,
    /// The cumulative input, cached and output token counts.
    total_usage: [u64; 3],
    /// The same counts for the last request.
    last_usage: [u64; 3],
}

fn format_usage([input, cached, output]: [u64; 3]) -> String {
    let total = input + output;
    format!(
        r#"{{"input_tokens":{input},"cached_input_tokens":{cached},"output_tokens":{output},"reasoning_output_tokens":0,"total_tokens":{total}}}"#
    )
}

impl Writer {
    pub fn new(simulator: &mut Simulator, subagent: Option<(&str, &str)>) -> Writer {
        let thread_id = subagent.map_or(simulator.session_id, |(id, _)| id).to_owned();
        let timestamp = simulator.format_timestamp();
        let path = format!(
            "sessions/{}/rollout-{}-{thread_id}.jsonl",
            timestamp[..10].replace('-', "/"),
            timestamp[..19].replace(':', "-")
        );
        let parent = subagent
            .map(|_| format!(r#""parent_thread_id":"{}","#, simulator.session_id))
            .unwrap_or_default();
        let (session_id, cwd) = (simulator.session_id, &simulator.plan.project);
        let meta = format!(
            r#""id":"{thread_id}","session_id":"{session_id}",{parent}"timestamp":"{timestamp}","cwd":"{cwd}","cli_version":"0.177.4","base_instructions":{{"text":"{}"}}"#,
            simulator.sample_text(4000)
        );
        let mut writer = Writer {
            thread_id,
            path,
            lines: String::new(),
            ordinal: 0,
            uses_alternate_model: None,
            total_usage: [0; 3],
            last_usage: [0; 3],
        };
        writer.write_line(simulator, "session_meta", &meta);
        writer
    }

    fn write_line(&mut self, simulator: &Simulator, kind: &str, payload: &str) {
        let (timestamp, ordinal) = (simulator.format_timestamp(), self.ordinal);
        self.lines.push_str(&format!(
            r#"{{"timestamp":"{timestamp}","ordinal":{ordinal},"type":"{kind}","payload":{{{payload}}}}}"#
        ));
        self.lines.push('\n');
        self.ordinal += 1;
    }

    /// Writes a `token_usage_record` line, updates the totals, and returns the response ID.
    fn write_usage(&mut self, simulator: &mut Simulator, request_usage: RequestUsage) -> String {
        let response_id = format!("resp_{}", simulator.ids.generate_hex(20));
        self.last_usage = [
            request_usage.cache_read_tokens + request_usage.uncached_tokens,
            request_usage.cache_read_tokens,
            request_usage.output_tokens,
        ];
        self.total_usage = [0, 1, 2].map(|index| self.total_usage[index] + self.last_usage[index]);
        self.write_line(
            simulator,
            "token_usage_record",
            &format!(r#""response_id":"{response_id}","usage":{}"#, format_usage(self.last_usage)),
        );
        response_id
    }

    fn write_token_count(&mut self, simulator: &Simulator) {
        if !simulator.filler.is_empty() {
            let (total_usage, last_usage) =
                (format_usage(self.total_usage), format_usage(self.last_usage));
            let limits = r#"{"limit_id":"codex","primary":{"used_percent":12.0,"window_minutes":300,"resets_at":1799087763},"secondary":{"used_percent":3.0,"window_minutes":10080,"resets_at":1799487763},"plan_type":"plus"}"#;
            let info = format!(
                r#"{{"total_token_usage":{total_usage},"last_token_usage":{last_usage},"model_context_window":258400}}"#
            );
            self.write_line(
                simulator,
                "event_msg",
                &format!(r#""type":"token_count","info":{info},"rate_limits":{limits}"#),
            );
        }
    }
}

fn to_shell_command(tool: &Tool) -> Option<String> {
    match tool {
        Tool::Read(path) => Some(format!("cat {path}")),
        Tool::Run { command, .. } => Some(command.clone()),
        _ => None,
    }
}

impl TranscriptWriter for Writer {
    fn write_prompt(&mut self, simulator: &mut Simulator) {
        let (turn_id, text) = (
            simulator.ids.generate_uuid(simulator.timestamp_ms),
            simulator.sample_text(40).to_owned(),
        );
        self.write_line(
            simulator,
            "event_msg",
            &format!(
                r#""type":"task_started","turn_id":"{turn_id}","model_context_window":258400"#
            ),
        );
        self.write_line(simulator, "response_item", &format!(r#""type":"message","role":"user","content":[{{"type":"input_text","text":"{text}"}}]"#));
        self.write_line(
            simulator,
            "event_msg",
            &format!(r#""type":"user_message","message":"{text}""#),
        );
    }

    fn write_request(
        &mut self,
        simulator: &mut Simulator,
        request_usage: RequestUsage,
        call: Option<(&str, &Tool)>,
    ) {
        if self.uses_alternate_model.replace(request_usage.uses_alternate_model)
            != Some(request_usage.uses_alternate_model)
        {
            self.write_line(
                simulator,
                "turn_context",
                if request_usage.uses_alternate_model {
                    r#""model":"gpt-5.4""#
                } else {
                    r#""model":"gpt-5.5""#
                },
            );
        }
        if !simulator.filler.is_empty() {
            let encrypted_content = simulator.ids.generate_hex(1100);
            self.write_line(
                simulator,
                "response_item",
                &format!(
                    r#""type":"reasoning","summary":[],"encrypted_content":"{encrypted_content}""#
                ),
            );
        }
        let format_function_call = |name: &str, arguments: serde_json::Value| {
            format!(
                r#""type":"function_call","name":"{name}","arguments":{}"#,
                json!(arguments.to_string())
            )
        };
        let item = match call.map(|(_, tool)| tool) {
            None => format!(
                r#""type":"message","role":"assistant","content":[{{"type":"output_text","text":"{}"}}]"#,
                simulator.sample_text(OUTPUT_TOKENS)
            ),
            Some(Tool::Edit { path, .. }) => format!(
                r#""type":"custom_tool_call","name":"apply_patch","input":"*** Begin Patch\n*** Update File: {path}\n{}\n*** End Patch""#,
                simulator.sample_text(100)
            ),
            Some(Tool::Wait) => {
                format_function_call("write_stdin", json!({"session_id": 7, "chars": ""}))
            }
            Some(Tool::Spawn(_)) => {
                format_function_call("spawn_agent", json!({"message": "Look into it."}))
            }
            Some(tool) => {
                format_function_call("exec_command", json!({"cmd": to_shell_command(tool)}))
            }
        };
        let id = call.map(|(id, _)| format!(r#","call_id":"{id}""#)).unwrap_or_default();
        self.write_line(simulator, "response_item", &(item + &id));
        self.write_usage(simulator, request_usage);
        if call.is_none() {
            self.write_token_count(simulator);
            self.write_line(simulator, "event_msg", r#""type":"task_complete""#);
        }
    }

    fn write_result(&mut self, simulator: &mut Simulator, id: &str, tool: &Tool, tokens: u64) {
        let text = simulator.sample_text(tokens).to_owned();
        let exit_code = u8::from(matches!(tool, Tool::Run { fails: true, .. }));
        if let Some(command) = to_shell_command(tool).filter(|_| !simulator.filler.is_empty()) {
            let (command, timestamp_ms) =
                (json!(["/bin/bash", "-lc", command]), simulator.timestamp_ms);
            let item = format!(
                r#"{{"type":"CommandExecution","id":"{id}","command":{command},"aggregated_output":"{text}","exit_code":{exit_code}}}"#
            );
            let thread_id = &self.thread_id;
            self.write_line(simulator, "event_msg", &format!(r#""type":"item_completed","thread_id":"{thread_id}","item":{item},"started_at_ms":{timestamp_ms}"#));
        }
        let output = match tool {
            Tool::Spawn(agent_id) => format!(r#"{{\"agent_id\":\"{agent_id}\"}}"#),
            Tool::Edit { fails: true, .. } => "apply_patch verification failed".to_owned(),
            Tool::Wait => format!(r"Process running with session ID 7\nOutput:\n{text}"),
            _ => format!(r"Process exited with code {exit_code}\nOutput:\n{text}"),
        };
        self.write_line(
            simulator,
            "response_item",
            &format!(r#""type":"function_call_output","call_id":"{id}","output":"{output}""#),
        );
        self.write_token_count(simulator);
    }

    fn write_compaction(&mut self, simulator: &mut Simulator, request_usage: RequestUsage) {
        let response_id = self.write_usage(simulator, request_usage);
        self.write_token_count(simulator);
        let payload = format!(
            r#""message":"{}","compaction_response_id":"{response_id}""#,
            simulator.sample_text(3000)
        );
        self.write_line(simulator, "compacted", &payload);
    }

    fn finish(self: Box<Self>, simulator: &mut Simulator) {
        simulator.files.push((self.path.into(), self.lines));
    }
}
