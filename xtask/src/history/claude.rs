//! Writes transcripts in Claude Code's format. With filler text, they include the duplicated
//! content and metadata lines of a real transcript.

use serde_json::json;

use super::{OUTPUT_TOKENS, RequestUsage, Simulator, Tool, TranscriptWriter};

pub struct Writer {
    agent_id: Option<String>,
    lines: String,
    auxiliary_lines: String,
}

impl Writer {
    pub fn new(simulator: &mut Simulator, subagent: Option<(&str, &str)>) -> Writer {
        let agent_id = subagent.map(|(id, _)| id.to_owned());
        let mut writer = Writer { agent_id, lines: String::new(), auxiliary_lines: String::new() };
        if let Some((id, call_id)) = subagent {
            let sidecar = json!({"agentType": "Explore", "toolUseId": call_id, "spawnDepth": 1});
            simulator.files.push((
                format!("{}/subagents/agent-{id}.meta.json", format_base_path(simulator)).into(),
                sidecar.to_string(),
            ));
        } else if simulator.plan.unused_skill_count > 0 {
            let format_skill_entry = |number| {
                format!("- helper-{number}: {}", "Use when the person asks for this. ".repeat(12))
            };
            let listing = (0..simulator.plan.unused_skill_count)
                .map(format_skill_entry)
                .collect::<Vec<_>>()
                .join("\n");
            writer.write_line(
                simulator,
                "attachment",
                &format!(
                    r#""attachment":{}"#,
                    json!({"type": "skill_listing", "content": listing})
                ),
            );
        }
        writer
    }

    fn write_line(&mut self, simulator: &mut Simulator, kind: &str, members: &str) {
        self.lines.push_str(&format_line(simulator, self.agent_id.as_deref(), kind, members));
    }
}

/// Returns the path of the session's transcript without its extension.
fn format_base_path(simulator: &Simulator) -> String {
    format!(
        "projects/{}/{}",
        simulator.plan.project.replace('/', "-"),
        format_session_id(simulator)
    )
}

/// Derives a version 4 style UUID from the simulator's session ID, because Claude Code's IDs have
/// no timestamp prefix.
fn format_session_id(simulator: &Simulator) -> String {
    let id = simulator.session_id;
    format!("{}-{}-4{}", &id[28..], &id[9..13], &id[15..])
}

fn format_line(
    simulator: &mut Simulator,
    agent_id: Option<&str>,
    kind: &str,
    members: &str,
) -> String {
    let agent_members =
        agent_id.map_or(String::new(), |id| format!(r#""isSidechain":true,"agentId":"{id}","#));
    let (leading_members, trailing_members) = match simulator.filler.is_empty() {
        true => (String::new(), ""),
        false => (
            format!(r#""parentUuid":"{}","#, simulator.ids.generate_uuid(simulator.timestamp_ms)),
            r#","userType":"external","entrypoint":"cli","version":"2.1.358","gitBranch":"main","slug":"quiet-green-otter""#,
        ),
    };
    let (uuid, timestamp, cwd, session_id) = (
        simulator.ids.generate_uuid(simulator.timestamp_ms),
        simulator.format_timestamp(),
        &simulator.plan.project,
        format_session_id(simulator),
    );
    format!(
        r#"{{{leading_members}{agent_members}{members},"type":"{kind}","uuid":"{uuid}","timestamp":"{timestamp}","cwd":"{cwd}","sessionId":"{session_id}"{trailing_members}}}"#
    ) + "\n"
}

fn select_model(request_usage: RequestUsage) -> &'static str {
    if request_usage.uses_alternate_model { "claude-sonnet-4-6" } else { "claude-opus-4-8" }
}

fn format_usage(simulator: &Simulator, request_usage: RequestUsage) -> String {
    let RequestUsage { cache_read_tokens, uncached_tokens, output_tokens, .. } = request_usage;
    let (five_minute_tokens, one_hour_tokens) =
        if simulator.plan.has_hour_cache { (0, uncached_tokens) } else { (uncached_tokens, 0) };
    let details = if simulator.filler.is_empty() && one_hour_tokens == 0 {
        String::new()
    } else {
        format!(
            r#","cache_creation":{{"ephemeral_1h_input_tokens":{one_hour_tokens},"ephemeral_5m_input_tokens":{five_minute_tokens}}},"server_tool_use":{{"web_search_requests":0,"web_fetch_requests":0}},"service_tier":"standard","inference_geo":"","iterations":[],"speed":"standard""#
        )
    };
    format!(
        r#"{{"input_tokens":0,"cache_creation_input_tokens":{uncached_tokens},"cache_read_input_tokens":{cache_read_tokens},"output_tokens":{output_tokens}{details}}}"#
    )
}

impl TranscriptWriter for Writer {
    fn write_prompt(&mut self, simulator: &mut Simulator) {
        let members =
            format!(r#""message":{{"role":"user","content":"{}"}}"#, simulator.sample_text(40));
        self.write_line(simulator, "user", &members);
    }

    fn write_request(
        &mut self,
        simulator: &mut Simulator,
        request_usage: RequestUsage,
        call: Option<(&str, &Tool)>,
    ) {
        let mut blocks = Vec::new();
        if !simulator.filler.is_empty() {
            let signature = simulator.ids.generate_hex(300);
            blocks.push(format!(
                r#"{{"type":"thinking","thinking":"{}","signature":"{signature}"}}"#,
                simulator.sample_text(80)
            ));
        }
        blocks.push(match call {
            None => format!(r#"{{"type":"text","text":"{}"}}"#, simulator.sample_text(OUTPUT_TOKENS)),
            Some((id, tool)) => {
                let (name, input) = match tool {
                    Tool::Read(path) => ("Read", json!({"file_path": path}).to_string()),
                    Tool::Edit { path, .. } => {
                        let old_string = simulator.sample_text(40).to_owned();
                        (
                            "Edit",
                            format!(
                                r#"{{"file_path":{},"old_string":"{old_string}","new_string":"{}"}}"#,
                                json!(path),
                                simulator.sample_text(60)
                            ),
                        )
                    }
                    Tool::Run { command, .. } => ("Bash", json!({"command": command}).to_string()),
                    Tool::Wait => {
                        ("TaskOutput", json!({"task_id": "b1", "block": false}).to_string())
                    }
                    Tool::Spawn(_) => (
                        "Agent",
                        format!(r#"{{"subagent_type":"Explore","prompt":"{}"}}"#, simulator.sample_text(100)),
                    ),
                };
                format!(r#"{{"type":"tool_use","id":"{id}","name":"{name}","input":{input}}}"#)
            }
        });
        let (id, model, usage) = (
            simulator.ids.generate_hex(20),
            select_model(request_usage),
            format_usage(simulator, request_usage),
        );
        let stop_reason = if call.is_some() { "tool_use" } else { "end_turn" };
        for block in blocks {
            let message = format!(
                r#"{{"id":"msg_{id}","role":"assistant","model":"{model}","content":[{block}],"stop_reason":"{stop_reason}","usage":{usage}}}"#
            );
            self.write_line(
                simulator,
                "assistant",
                &format!(r#""message":{message},"requestId":"req_{id}""#),
            );
        }
    }

    fn write_result(&mut self, simulator: &mut Simulator, id: &str, tool: &Tool, tokens: u64) {
        let text = simulator.sample_text(tokens).to_owned();
        let is_error =
            matches!(tool, Tool::Edit { fails: true, .. } | Tool::Run { fails: true, .. });
        let tool_use_result = match tool {
            Tool::Spawn(agent_id) => {
                format!(r#","toolUseResult":{{"status":"completed","agentId":"{agent_id}"}}"#)
            }
            _ if simulator.filler.is_empty() => String::new(),
            Tool::Read(path) => format!(
                r#","toolUseResult":{{"type":"text","file":{{"filePath":"{path}","content":"{text}"}}}}"#
            ),
            _ => {
                let hook = format!(
                    r#""data":{{"type":"hook_progress","hookEvent":"PostToolUse","output":"{}"}},"toolUseID":"{id}""#,
                    simulator.sample_text(60)
                );
                self.write_line(simulator, "progress", &hook);
                format!(r#","toolUseResult":{{"stdout":"{text}","stderr":"","interrupted":false}}"#)
            }
        };
        let block = format!(
            r#"{{"tool_use_id":"{id}","type":"tool_result","content":"{text}","is_error":{is_error}}}"#
        );
        self.write_line(
            simulator,
            "user",
            &format!(r#""message":{{"role":"user","content":[{block}]}}{tool_use_result}"#),
        );
    }

    fn write_compaction(&mut self, simulator: &mut Simulator, request_usage: RequestUsage) {
        let request_member = format!(r#""sent":{{"model":"{}"}}"#, select_model(request_usage));
        let response_member = format!(
            r#""came":{{"requestId":"req_{}","usage":{}}}"#,
            simulator.ids.generate_hex(20),
            format_usage(simulator, request_usage)
        );
        for member in [request_member, response_member] {
            let members =
                format!(r#""attachment":{{"type":"model_call","source":"compact",{member}}}"#);
            self.auxiliary_lines.push_str(&format_line(
                simulator,
                Some("model-calls"),
                "attachment",
                &members,
            ));
        }
        let metadata = json!({"trigger": "auto", "preTokens": request_usage.cache_read_tokens + request_usage.uncached_tokens, "durationMs": 45_000});
        self.write_line(
            simulator,
            "system",
            &format!(r#""subtype":"compact_boundary","compactMetadata":{metadata}"#),
        );
    }

    fn finish(self: Box<Self>, simulator: &mut Simulator) {
        let base_path = format_base_path(simulator);
        if !self.auxiliary_lines.is_empty() {
            simulator.files.push((
                format!("{base_path}/subagents/model-calls/calls.jsonl.record").into(),
                self.auxiliary_lines,
            ));
        }
        let path = self.agent_id.map_or(format!("{base_path}.jsonl"), |id| {
            format!("{base_path}/subagents/agent-{id}.jsonl")
        });
        simulator.files.push((path.into(), self.lines));
    }
}
