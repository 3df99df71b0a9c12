//! The spinner and the progress bar.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Starts a spinner that shows `message` and the elapsed time. It is drawn only on a terminal, and
/// cleared when dropped.
pub fn start_spinner(message: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner:.cyan} {msg} {elapsed:.dim}")
        .expect("the spinner template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// Returns a callback that draws a progress bar on a terminal once reading has taken 200 ms, and
/// clears it on completion.
pub fn create_progress_callback() -> impl Fn(u64, u64) + Send + Sync {
    let (start_time, bar) = (OnceLock::new(), OnceLock::new());
    move |bytes_read, total_bytes| {
        if start_time.get_or_init(Instant::now).elapsed() < Duration::from_millis(200) {
            return;
        }
        let bar = bar.get_or_init(|| {
            let template =
                "Reading transcripts {bar:30.cyan/dim} {decimal_bytes} of {decimal_total_bytes}";
            let style =
                ProgressStyle::with_template(template).expect("the progress bar template is valid");
            ProgressBar::new(total_bytes).with_style(style.progress_chars("━━─"))
        });
        match bytes_read < total_bytes {
            true if !bar.is_finished() => bar.set_position(bytes_read),
            _ => bar.finish_and_clear(),
        }
    }
}
