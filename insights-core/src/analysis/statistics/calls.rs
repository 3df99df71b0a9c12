//! Derives the statistics of tool calls: files, tools, loops, churn, skills and stalls.

use foldhash::HashMap;

use super::{MAX_NAME_LEN, UnavailableFacts, compare_utf16, non_zero};
use crate::base::hash::Hash64;
use crate::base::time::Millis;
use crate::model::event::{
    Call, CallOutcome, ExtensionKind, Interner, LoadedExtension, Symbol, ToolClass,
};
use crate::model::record::{
    ChurnRow, FileRow, LoadedRow, LoopRow, MAX_PATH_LEN, SkillRow, StallRow, ToolRow,
};
use crate::model::session::{Agent, Session};

pub(super) const MIN_LOOP_CALLS: usize = 3;

/// Returns each call that is not inherited, with its session-wide index. Calls are ordered by agent
/// first.
fn enumerate_calls(session: &Session) -> impl Iterator<Item = (i64, (&Interner, &Call))> {
    let agent_events = session.agents.iter().map(|agent| &agent.events);
    (0..).zip(
        agent_events.flat_map(|events| events.own_calls().map(|call| (&events.interner, call))),
    )
}

pub(super) fn build_file_rows(
    session: &Session,
    unavailable: &mut UnavailableFacts,
) -> Vec<FileRow> {
    let mut rows_by_path = HashMap::<&str, FileRow>::default();
    for (seq, (names, call)) in enumerate_calls(session) {
        for access in &call.files {
            let row = (rows_by_path.entry(&names[access.path]))
                .or_insert_with(|| FileRow { first_touch_seq: seq, ..FileRow::default() });
            match access.class {
                ToolClass::Write => row.writes += 1,
                ToolClass::Edit => row.edits += 1,
                _ => row.reads += 1,
            }
            row.errors += u64::from(call.outcome.is_error());
            row.last_touch_seq = seq;
        }
    }
    let mut rows: Vec<_> = (rows_by_path.into_iter())
        .filter_map(|(path, row)| {
            Some(FileRow {
                file_path: unavailable.check_length(path, MAX_PATH_LEN, "files", "filePath")?,
                ..row
            })
        })
        .collect();
    rows.sort_by(|a, b| compare_utf16(&a.file_path, &b.file_path));
    rows
}

pub(super) fn build_tool_rows(session: &Session) -> Vec<ToolRow> {
    let mut calls_by_tool = HashMap::<&str, Vec<&Call>>::default();
    for (_, (names, call)) in enumerate_calls(session) {
        calls_by_tool.entry(&names[call.tool]).or_default().push(call);
    }
    let build_row = |(name, calls): (&str, Vec<&Call>)| {
        let count_outcome =
            |outcome| calls.iter().filter(|call| call.outcome == outcome).count() as u64;
        let durations = || calls.iter().filter_map(|call| call.duration());
        ToolRow {
            tool_name: name.to_owned(),
            class: calls[0].declared_class,
            calls: calls.len() as u64,
            errors: Some(calls.iter().filter(|call| call.outcome.is_error()).count() as u64),
            denied: non_zero(count_outcome(CallOutcome::Denied)),
            interrupted: non_zero(count_outcome(CallOutcome::Interrupted)),
            duration_ms_sum: durations().reduce(Millis::saturating_add),
            duration_ms_max: durations().max(),
        }
    };
    let mut rows: Vec<_> = calls_by_tool.into_iter().map(build_row).collect();
    rows.sort_by(|a, b| compare_utf16(&a.tool_name, &b.tool_name));
    rows
}

pub(super) fn build_loop_rows(
    session: &Session,
    unavailable: &mut UnavailableFacts,
) -> Vec<LoopRow> {
    let mut rows = Vec::new();
    for agent in &session.agents {
        let names = &agent.events.interner;
        let mut calls: Vec<(i64, &Call)> = (0..).zip(agent.events.own_calls()).collect();
        let call_key =
            |(_, call): &(i64, &Call)| -> (Symbol, Hash64) { (call.tool, call.input_hash) };
        calls.sort_by_key(call_key);
        for identical_calls in calls.chunk_by(|a, b| call_key(a) == call_key(b)) {
            if identical_calls.len() < MIN_LOOP_CALLS {
                continue;
            }
            let (_, call) = identical_calls[0];
            rows.push(LoopRow {
                agent_id: agent.id().to_owned(),
                tool_name: names[call.tool].to_owned(),
                class: call.declared_class,
                count: identical_calls.len() as u64,
                ordinals: identical_calls.iter().map(|(ordinal, _)| *ordinal).collect(),
                file_path: match call.files[..] {
                    [access] => unavailable.check_length(
                        &names[access.path],
                        MAX_PATH_LEN,
                        "loops",
                        "filePath",
                    ),
                    _ => None,
                },
            });
        }
    }
    rows.sort_by(|a, b| {
        (compare_utf16(&a.agent_id, &b.agent_id)
            .then_with(|| compare_utf16(&a.tool_name, &b.tool_name)))
        .then_with(|| a.ordinals.cmp(&b.ordinals))
    });
    rows
}

pub(super) fn build_churn_rows(
    session: &Session,
    unavailable: &mut UnavailableFacts,
) -> Vec<ChurnRow> {
    let mut rows = Vec::new();
    for agent in &session.agents {
        let mut last_change_by_path = HashMap::<Symbol, i64>::default();
        let mut failed_calls: Vec<(i64, &Call)> = Vec::new();
        for (ordinal, call) in (0..).zip(agent.events.own_calls()) {
            for access in call.files.iter().filter(|access| access.class.is_modifying()) {
                let Some(from_ordinal) = last_change_by_path.insert(access.path, ordinal) else {
                    continue;
                };
                let failures_between = &failed_calls[failed_calls
                    .partition_point(|(error_ordinal, _)| *error_ordinal <= from_ordinal)..];
                if failures_between.is_empty() {
                    continue;
                }
                let path = &agent.events.interner[access.path];
                let Some(file_path) =
                    unavailable.check_length(path, MAX_PATH_LEN, "churn", "filePath")
                else {
                    continue;
                };
                let accesses_file = |call: &Call| {
                    call.files.iter().any(|other_access| other_access.path == access.path)
                };
                rows.push(ChurnRow {
                    agent_id: agent.id().to_owned(),
                    file_path,
                    from_ordinal,
                    to_ordinal: ordinal,
                    ordinals: (from_ordinal + 1..ordinal).collect(),
                    errors: failures_between.len() as u64,
                    file_errors: Some(
                        failures_between.iter().filter(|(_, call)| accesses_file(call)).count()
                            as u64,
                    ),
                });
            }
            if call.outcome.is_error() {
                failed_calls.push((ordinal, call));
            }
        }
    }
    rows.sort_by(|a, b| {
        (compare_utf16(&a.agent_id, &b.agent_id).then(a.from_ordinal.cmp(&b.from_ordinal)))
            .then_with(|| compare_utf16(&a.file_path, &b.file_path))
    });
    rows
}

pub(super) fn build_skill_rows(
    session: &Session,
    unavailable: &mut UnavailableFacts,
) -> Vec<SkillRow> {
    enumerate_calls(session)
        .filter_map(|(seq, (names, call))| {
            let name =
                unavailable.check_length(&names[call.skill?], MAX_NAME_LEN, "skills", "name")?;
            Some(SkillRow { name, seq })
        })
        .collect()
}

fn enumerate_open_calls(session: &Session) -> impl Iterator<Item = (&Agent, i64, &Call)> {
    session.agents.iter().flat_map(|agent| {
        let open_calls = (0..)
            .zip(agent.events.own_calls())
            .filter(|(_, call)| call.outcome == CallOutcome::Open);
        open_calls.map(move |(ordinal, call)| (agent, ordinal, call))
    })
}

pub(super) fn build_stall_rows(session: &Session, now: Millis) -> Vec<StallRow> {
    let mut rows: Vec<_> = enumerate_open_calls(session)
        .filter_map(|(agent, ordinal, call)| {
            Some(StallRow {
                stalled_ms: session.stall_duration(agent, call, now)?,
                agent_id: agent.id().to_owned(),
                tool_name: agent.events.interner[call.tool].to_owned(),
                ordinal,
            })
        })
        .collect();
    rows.sort_by(|a, b| compare_utf16(&a.agent_id, &b.agent_id));
    rows
}

pub(super) fn count_abandoned_calls(session: &Session, now: Millis) -> u64 {
    enumerate_open_calls(session)
        .filter(|(agent, _, call)| !session.is_awaiting_result(agent, call, now))
        .count() as u64
}

/// Returns the skills and MCP servers that the main agent loaded, each with its call count over all
/// agents.
pub(super) fn build_extension_rows(session: &Session) -> Vec<LoadedRow> {
    let Some(Agent { events: thread, .. }) =
        session.main_agent().filter(|main| !main.events.loaded_extensions.is_empty())
    else {
        return Vec::new();
    };
    let mut call_counts = HashMap::<(ExtensionKind, &str), u64>::default();
    for (_, (names, call)) in enumerate_calls(session) {
        let server =
            names[call.tool].strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
        let extension_key = call
            .skill
            .map(|skill| (ExtensionKind::Skill, &names[skill]))
            .or(server.map(|name| (ExtensionKind::Mcp, name)));
        if let Some(extension_key) = extension_key {
            *call_counts.entry(extension_key).or_default() += 1;
        }
    }
    let build_row = |extension: &LoadedExtension| {
        let name = &thread.interner[extension.name];
        let call_count = call_counts.get(&(extension.kind, name)).copied().unwrap_or(0);
        LoadedRow {
            kind: extension.kind,
            name: name.to_owned(),
            bytes: extension.bytes.into(),
            calls: call_count,
        }
    };
    thread.loaded_extensions.iter().map(build_row).collect()
}
