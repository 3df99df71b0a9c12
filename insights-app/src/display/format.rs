//! Formats times, sizes and names compactly.

use std::sync::OnceLock;

use insights_core::base::time::{Millis, Zone};

use crate::Query;

pub use insights_core::base::text::{format_abbreviated, format_duration, project_name};

static DISPLAY_ZONE: OnceLock<Zone> = OnceLock::new();

/// Makes this process format every date and time in `zone` instead of the machine's. It is for a
/// process that runs one command, so only the first call has an effect.
pub fn set_display_zone(zone: Zone) {
    DISPLAY_ZONE.get_or_init(|| zone);
}

fn format_timestamp(timestamp: Millis, pattern: &str) -> String {
    let zone = Query { timezone: DISPLAY_ZONE.get().copied(), ..Query::default() }.zone();
    zone.to_local_time(timestamp).format(pattern).to_string()
}

/// Formats a date in the display zone: `2027-01-04`.
pub fn format_date(timestamp: Millis) -> String {
    format_timestamp(timestamp, "%Y-%m-%d")
}

/// Formats a time of day in the display zone: `14:32`.
pub fn format_time(timestamp: Millis) -> String {
    format_timestamp(timestamp, "%H:%M")
}

/// Formats a date and time in the display zone: `2027-01-04 14:32`.
pub fn format_date_time(timestamp: Millis) -> String {
    format_timestamp(timestamp, "%Y-%m-%d %H:%M")
}

/// Returns " since 2027-01-04", or an empty string if `timestamp` is not positive (all time).
pub fn format_since(timestamp: Millis) -> String {
    if timestamp > 0 { format!(" since {}", format_date(timestamp)) } else { String::new() }
}

/// Returns a distinguishing prefix of a session `id`. IDs that start with a timestamp need a longer
/// one.
pub fn abbreviate_id(id: &str) -> &str {
    let length = match id.as_bytes() {
        bytes if bytes.len() != 36 => 16,
        bytes if bytes[14] == b'7' && bytes[0] == b'0' => 13,
        _ => 8,
    };
    id.get(..length).unwrap_or(id)
}

/// Formats an estimate of time lost: `~12 min`, or a dash for `None`.
pub fn format_minutes(minutes_lost: Option<f64>) -> String {
    match minutes_lost {
        None => "–".to_owned(),
        Some(..0.5) => "<1 min".to_owned(),
        Some(minutes) => {
            format!("~{} min", insights_core::base::text::format_integer(minutes.round() as u64))
        }
    }
}
