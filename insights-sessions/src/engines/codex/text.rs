//! Extracts the text from a line of a Codex rollout.

use insights_core::base::text::truncate;
use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::{Arguments, Envelope, Line, Part, Payload};
use super::tools::{decode_arguments, extract_script};
use crate::io::json::{Content, Error, Json, JsonStr, RawValue, json_structs};
use crate::parse::text_collector::TextCollector;

json_structs! {
    /// The payload fields that only text extraction reads.
    struct TextFields<'a> {
        content: Content<'a, Part<'a>>,
        error: Option<TaskError<'a>>,
        collaboration_mode_kind: JsonStr<'a>,
    }

    struct TaskError<'a> {
        message: JsonStr<'a>,
    }

    /// A command's result as JSON, which old versions and scripts write.
    struct WrappedOutput<'a> {
        output: Option<JsonStr<'a>>,
    }
}

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    let mut line = Line::default();
    json.parse_into(&mut line)?;
    let (payload, timestamp) = (&line.payload, || line.timestamp.parse_timestamp());
    let parse_text_fields =
        || json.parse::<Envelope>().map(|line| line.payload.parse_or_default::<TextFields>());
    match (payload.r#type.0, &payload.item) {
        (b"user_message", _) => collector.add_prompt(None, [payload.message]),
        (b"item_completed", Some(item)) if item.r#type.0 == b"UserMessage" => {
            collector.add_prompt(None, item.content.texts())
        }
        (b"item_completed", Some(item))
            if item.r#type.0 == b"CommandExecution" && item.id.0.starts_with(b"exec-") =>
        {
            collector.add_script_command("exec", &extract_script(&item.command))
        }
        (b"message", _) if payload.role.0 == b"assistant" => parse_text_fields()?
            .content
            .texts()
            .for_each(|text| collector.add_text(TranscriptTextKind::Reply, timestamp(), text)),
        (b"task_started", _) => {
            let is_plan_mode = parse_text_fields()?.collaboration_mode_kind.0 == b"plan";
            collector.add_text(
                TranscriptTextKind::PlanMode(is_plan_mode),
                timestamp(),
                JsonStr::default(),
            );
        }
        (b"turn_aborted", _) => collector.add_interruption(timestamp()),
        (b"task_complete", _) => parse_text_fields()?.error.iter().for_each(|error| {
            collector.add_text(TranscriptTextKind::Error, timestamp(), error.message)
        }),
        (payload_type, _) if payload_type.ends_with(b"_call") => collector
            .add_call_with(payload.call_id, |limit| {
                truncate(&extract_input(payload), limit).into_owned()
            }),
        (payload_type, _) if payload_type.ends_with(b"_output") => {
            collector.add_result_with(payload.call_id, |limit| {
                let parts: Vec<_> = payload
                    .output
                    .texts()
                    .map(|part| unwrap_output(&part.decode_prefix(limit.max(1 << 16))))
                    .collect();
                truncate(parts.join("\n").trim(), limit).into_owned()
            })
        }
        _ => {}
    }
    Ok(())
}

fn extract_input(payload: &Payload) -> String {
    let json = decode_arguments(payload);
    let arguments: Arguments = RawValue(&json).parse_or_default();
    let script = payload
        .input
        .or(arguments.cmd)
        .to_owned_string()
        .unwrap_or_else(|| extract_script(&arguments.command).into_owned());
    if script.is_empty() { String::from_utf8_lossy(&json).into_owned() } else { script }
}

/// Returns a command's output without the header or JSON wrapper that Codex adds.
fn unwrap_output(text: &str) -> String {
    let wrapped =
        RawValue(text.as_bytes()).parse_or_default::<WrappedOutput>().output.map(JsonStr::decode);
    let after_header = text
        .split_once("Output:\n")
        .filter(|(header, _)| header.len() < 200 && header.contains("Wall time"));
    wrapped.unwrap_or(after_header.map_or(text, |(_, output)| output).into()).into_owned()
}
