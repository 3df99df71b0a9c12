//! Writes Claude Code conversations from a compact notation, and scripts the fake agent's
//! responses.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::transcript_lines::{build_response, format_timestamp, merge_json, to_jsonl};

impl Sandbox {
    /// Creates a sandbox with a fake Claude Code. Each of `rules` is a prompt substring and its
    /// response.
    pub fn with_rules(rules: &[(&str, Value)]) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.install_agent("claude");
        sandbox.set_responses(rules);
        std::fs::create_dir(sandbox.path("shop")).unwrap();
        sandbox
    }

    /// Replaces the fake agent's rules. A response with `hang` or `capture` is used as a raw step.
    pub fn set_responses(&self, rules: &[(&str, Value)]) {
        let build_rule = |(substring, response): &(&str, Value)| match response
            .get("hang")
            .or(response.get("capture"))
        {
            Some(_) => merge_json(response.clone(), json!({"when": substring})),
            None => {
                json!({"when": substring, "reply": response.as_str().map_or(response.to_string(), str::to_owned)})
            }
        };
        self.write_file(
            "script.json",
            json!({"rules": rules.iter().map(build_rule).collect::<Vec<_>>()}).to_string(),
        );
    }

    /// Writes a session in `shop` with one entry per minute from minute `start`. An entry is
    /// `> prompt`, `$ command`, `$! failing command`, `? tool without a result`, `^C`, `ERROR`,
    /// `PLAN` or the text of a response.
    pub fn write_conversation(&self, session: &str, start: u32, entries: &[&str]) {
        let lines = (start..).zip(entries).flat_map(|(minute, entry)| {
            let id = format!("{session}-{minute}");
            let common_fields = json!({"cwd": self.path("shop"), "timestamp": format_timestamp(minute * 60), "uuid": id, "requestId": id});
            let build_user_line = |content: Value| merge_json(json!({"type": "user", "sessionId": session, "message": {"content": content}}), common_fields.clone());
            let build_assistant_line = |block: Value| merge_json(merge_json(build_response(session, minute, 10), common_fields.clone()), json!({"message": {"id": id, "content": [block]}}));
            let build_call = |name: &str, input: Value| build_assistant_line(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
            let build_result = |text: &str| build_user_line(json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": text != "ok"}]));
            match entry.split_once(' ').unwrap_or((entry, "")) {
                (">", text) => vec![build_user_line(json!(text))],
                ("$", command) => vec![build_call("Bash", json!({"command": command})), build_result("ok")],
                ("$!", command) => vec![build_call("Bash", json!({"command": command})), build_result("Exit code 1")],
                ("?", tool) => vec![build_call(tool, json!({"file_path": "/src/a.rs"}))],
                ("^C", _) => vec![build_user_line(json!("[Request interrupted by user]"))],
                ("PLAN", _) => vec![json!({"type": "permission-mode", "permissionMode": "plan", "sessionId": session})],
                ("ERROR", _) => vec![merge_json(build_assistant_line(json!({"type": "text", "text": "529"})), json!({"isApiErrorMessage": true, "message": {"model": "<synthetic>"}}))],
                _ => vec![build_assistant_line(json!({"type": "text", "text": entry}))],
            }
        });
        self.write_file(&format!(".claude/projects/shop/{session}.jsonl"), to_jsonl(lines));
    }

    /// Returns the prompts that the fake agent received, excluding the probe.
    pub fn read_prompts(&self) -> Vec<String> {
        let calls = self.read_agent_calls().into_iter().filter(|call| call["probe"] == false);
        calls.map(|call| call["stdin"].as_str().unwrap().to_owned()).collect()
    }
}
