//! Extracts the text from a line of a Claude Code transcript.

use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::{INTERRUPTION_PREFIX, Line, Message};
use super::tools;
use crate::io::json::{Error, Json, JsonStr};
use crate::parse::text_collector::TextCollector;

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    let mut line = Line::default();
    json.parse_into(&mut line)?;
    let Message { id, content, .. } = &line.message;
    let texts = || [content.text].into_iter().chain(content.parts.iter().map(|block| block.text));
    if let Some(mode) = line.permission_mode.non_empty() {
        collector.add_text(
            TranscriptTextKind::PlanMode(mode.0 == b"plan"),
            None,
            JsonStr::default(),
        );
    }
    match line.r#type.0 {
        b"assistant" if line.is_api_error => collector.add_text(
            TranscriptTextKind::Error,
            line.timestamp.parse_timestamp(),
            content.first_text(),
        ),
        b"assistant" => texts().for_each(|text| collector.add_reply(id.or(line.uuid), text)),
        b"user" => {
            let is_injected = |text: &JsonStr| {
                ["<system-reminder", "<ide_"].iter().any(|tag| text.0.starts_with(tag.as_bytes()))
            };
            if texts().any(|text| text.0.starts_with(INTERRUPTION_PREFIX.as_bytes())) {
                collector.add_interruption(line.timestamp.parse_timestamp());
            }
            let feedback = content.parts.iter().filter_map(tools::extract_feedback);
            collector.add_prompt(None, texts().filter(|text| !is_injected(text)).chain(feedback));
        }
        b"attachment" => collector.add_prompt(None, [line.attachment.prompt]),
        _ => return Ok(()),
    }
    for block in &content.parts {
        match block.r#type.0 {
            b"tool_use" => collector.add_call(block.to_raw_call()),
            b"tool_result" => collector.add_result(block.tool_use_id, block.content.texts()),
            _ => {}
        }
    }
    Ok(())
}
