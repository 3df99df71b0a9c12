//! Converts the times of the system clock and of file metadata to offsets from the Unix epoch.

use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) fn duration_since_epoch(time: io::Result<SystemTime>) -> Duration {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

pub(crate) fn now_micros() -> i64 {
    duration_since_epoch(Ok(SystemTime::now())).as_micros() as i64
}
