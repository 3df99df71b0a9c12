//! The help on metrics and dimensions that `breakdown` and `pin add` share.

use insights_core::analysis::breakdown::{Dimension, Metric, OutcomeDimension};

/// Returns the help text that lists the names of metrics, dimensions and outcomes.
pub fn format_metrics_help() -> String {
    let metrics: Vec<_> = Metric::all()
        .into_iter()
        .map(|metric| metric.name)
        .filter(|name| !name.contains('.'))
        .collect();
    let outcomes: Vec<_> = OutcomeDimension::ALL.iter().map(|outcome| outcome.name).collect();
    format!(
        "Metrics: {}. A waste kind, such as cache-miss, measures the fraction of sessions with that waste; waste.KIND measures its cost.\n\n\
         Dimensions: {}. Outcomes, which --by also accepts and which are reported within each group: {}.\n\nWithout --since, all sessions are included.",
        metrics.join(", "),
        Dimension::ALL.map(|(_, name, _)| name).join(", "),
        outcomes.join(", ")
    )
}
