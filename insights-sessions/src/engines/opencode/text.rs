//! Extracts the text from a row of an OpenCode session.

use insights_core::base::time::Millis;
use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::Row;
use crate::io::json::{Error, Json, JsonStr};
use crate::parse::text_collector::TextCollector;

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    let row: Row = json.parse()?;
    if let Some(message) = &row.message {
        let is_reply = row.r#type.or(message.role).0 == b"assistant" && !message.summary;
        collector.reply_timestamp = is_reply.then_some(row.created as Millis);
        if is_reply && message.error.0.starts_with(b"{") {
            let error = JsonStr(message.error.0);
            match error.decode_prefix(100).to_lowercase().contains("aborted") {
                true => collector.add_interruption(collector.reply_timestamp),
                false => {
                    collector.add_text(TranscriptTextKind::Error, collector.reply_timestamp, error)
                }
            }
        }
        collector.add_text(
            TranscriptTextKind::PlanMode(message.agent.0 == b"plan"),
            Some(row.created as Millis),
            JsonStr::default(),
        );
        collector.add_prompt(None, [message.text]);
    }
    for part in row.parts() {
        let (state, raw_call) = (&part.state, part.to_raw_call());
        match (part.r#type.0, collector.reply_timestamp) {
            (b"text", None) => collector.add_prompt(None, [part.text]),
            (b"text", timestamp) => {
                collector.add_text(TranscriptTextKind::Reply, timestamp, part.text)
            }
            (b"tool", _) => {
                collector.add_call(raw_call);
                if matches!(state.status.0, b"completed" | b"error") {
                    collector.add_result(
                        raw_call.id,
                        state
                            .content
                            .iter()
                            .map(|part| part.text)
                            .chain([state.output, state.error_message()]),
                    );
                }
            }
            _ => {}
        }
    }
    Ok(())
}
