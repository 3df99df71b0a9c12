//! Prints what a model job used.

use insights_app::JobUsage;
use insights_app::display::messages;
use insights_core::base::text::pluralize;

use crate::ui::output::{DIM, eprint, styled};

/// Prints a job's request count, tokens and cost to stderr, if it sent any request.
pub fn print_job_usage(job_usage: &JobUsage) {
    if job_usage.requests > 0 {
        let usage_text = job_usage
            .usage
            .map(|usage| format!(" · {}", messages::format_model_usage(usage)))
            .unwrap_or_default();
        eprint(styled(DIM, pluralize(job_usage.requests, "request") + &usage_text));
    }
}
