//! Converts a finding set to Agent Deck's provider contract: exactly its keys, within its limits.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::base::text::{truncate, utf16_len, validate_line};
use crate::model::finding::{AnalyzerKind, Evidence, Finding, FindingSet, RunState, Statistic};
use crate::model::record::MAX_PATH_LEN;
use crate::model::waste_kind::WasteKind;

const SUPPORTED_KINDS: [WasteKind; 8] = [
    WasteKind::ReReadLoop,
    WasteKind::ChurnChain,
    WasteKind::ContextChurn,
    WasteKind::Stall,
    WasteKind::SilentSubagent,
    WasteKind::Compaction,
    WasteKind::CacheMiss,
    WasteKind::Other,
];
const MAX_TOKEN_COUNT: u64 = 1_000_000_000;
const MAX_NAME_LEN: usize = 64;

static ID_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_regex("^[A-Za-z0-9._:-]{1,128}$"));
static VERSION_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"^[0-9]{1,6}(\.[0-9]{1,6}){2}(-[A-Za-z0-9.]{1,32})?"));
static STATS_KEY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(r"^sessions(\[(0|[1-9][0-9]{0,5})\]|\.[A-Za-z_][A-Za-z0-9_]{0,63}){1,12}$")
});

fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the regex literal should be valid")
}

/// Converts `set`, or returns `None` for a scan, because the contract supports only agent CLIs. The
/// contract requires an agent and a window, so a run that was refused before it had them gets
/// version `0.0.0` and zero sessions.
pub fn convert_finding_set(set: &FindingSet) -> Option<Value> {
    let kind = set.agent.as_ref().map_or(AnalyzerKind::Claude, |agent| agent.kind);
    if kind == AnalyzerKind::Rules {
        return None;
    }
    let version = set.agent.as_ref().and_then(|agent| VERSION_PATTERN.find(&agent.version));
    let window = set.window.unwrap_or_default();
    let findings: Vec<Value> = set.verdict.findings.iter().filter_map(convert_finding).collect();
    let is_resolved = |kind: &WasteKind| {
        set.resolved_kinds.iter().any(|resolved| to_supported_kind(*resolved) == *kind)
            && !findings.iter().any(|finding| finding["kind"] == kind.name())
    };
    let mut usage = set.usage;
    if let Some(usage) = &mut usage {
        (usage.prompt, usage.output) =
            (usage.prompt.min(MAX_TOKEN_COUNT), usage.output.min(MAX_TOKEN_COUNT));
    }
    let mut converted = json!({
        "runId": set.run_id,
        "createdAt": set.created_at,
        "agent": {"kind": kind, "version": version.map_or("0.0.0", |matched| matched.as_str())},
        "window": {"sessions": window.sessions, "excluded": window.excluded, "sinceMs": window.since_ms},
        "usage": usage,
        "resolvedKinds": SUPPORTED_KINDS.into_iter().filter(is_resolved).collect::<Vec<_>>(),
        "rejected": set.verdict.rejected + set.verdict.findings.len() - findings.len(),
        "state": match set.verdict.state {
            RunState::Ok if findings.is_empty() => RunState::Empty,
            state => state,
        },
        "findings": findings,
    });
    if let Some(refusal) = &set.verdict.refusal {
        converted["refusal"] = json!({"step": refusal.step, "reason": refusal.reason});
    }
    Some(converted)
}

fn to_supported_kind(kind: WasteKind) -> WasteKind {
    if SUPPORTED_KINDS.contains(&kind) { kind } else { WasteKind::Other }
}

/// Converts a finding, omitting the evidence rows that exceed a limit, for which Agent Deck would
/// drop the whole finding. Returns `None` if no evidence remains.
fn convert_finding(finding: &Finding) -> Option<Value> {
    let evidence: Vec<Value> = finding.evidence.iter().filter_map(convert_evidence).collect();
    (!evidence.is_empty()).then(|| {
        json!({
            "id": finding.id,
            "kind": to_supported_kind(finding.kind),
            "confidence": finding.confidence,
            "action": finding.action,
            "cause": finding.cause,
            "evidence": evidence,
            "sinceLastRun": finding.since_last_run,
        })
    })
}

fn convert_evidence(row: &Evidence) -> Option<Value> {
    let is_path = [".filePath", ".projectSlug"].iter().any(|key| row.stats_key.ends_with(key));
    let is_within_limits = match &row.value {
        Statistic::Number(_) => true,
        Statistic::Text(text) => {
            validate_line(text).is_ok()
                && utf16_len(text) <= if is_path { MAX_PATH_LEN } else { MAX_NAME_LEN }
        }
    };
    (is_within_limits
        && ID_PATTERN.is_match(&row.session_id)
        && STATS_KEY_PATTERN.is_match(&row.stats_key))
    .then(|| {
        json!({
            "label": truncate(&row.label, MAX_NAME_LEN),
            "sessionId": row.session_id,
            "statsKey": row.stats_key,
            "value": row.value,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_over_the_limits_is_omitted_and_empty_findings_are_rejected() {
        let row = |key: &str, value: Value| json!({"label": "L", "sessionId": "s1", "statsKey": key, "value": value});
        let finding = |id: &str, evidence: Value| {
            json!({"id": id, "kind": "polling", "confidence": "low", "cause": "C", "numbers": [],
                "action": {"lead": "A", "detail": ""}, "evidence": evidence, "sinceLastRun": null})
        };
        let long_text = json!("x".repeat(65));
        let (path, tool) = (
            row("sessions[0].files[0].filePath", long_text.clone()),
            row("sessions[0].tools[0].toolName", long_text),
        );
        let set = json!({
            "runId": "r", "createdAt": 1, "agent": {"kind": "codex", "version": "1.2.3+build"},
            "window": null, "usage": null, "resolvedKinds": ["stall", "deep-context"],
            "state": "ok", "rejected": 1, "dropped": [],
            "findings": [finding("a", json!([tool, path])), finding("b", json!([tool]))],
        });
        let converted = convert_finding_set(&serde_json::from_value(set).unwrap()).unwrap();
        assert_eq!(converted["agent"]["version"], "1.2.3");
        assert_eq!(
            (&converted["rejected"], &converted["resolvedKinds"]),
            (&json!(2), &json!(["stall"]))
        );
        assert_eq!(converted["findings"][0]["kind"], "other");
        assert_eq!(converted["findings"][0]["evidence"], json!([path]));
    }
}
