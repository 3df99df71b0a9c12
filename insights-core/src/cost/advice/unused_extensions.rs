//! Finds the skills and MCP servers that sessions load and never use, and estimates their cost.

use super::group::WasteGroup;
use crate::base::money::round_usd;
use crate::model::event::ExtensionKind;

/// An extension is reported as unused only if at least this many sessions loaded it.
const MIN_SESSIONS_LOADED: usize = 10;
/// English text has fewer bytes per token than this, so the estimated saving is conservative.
const BYTES_PER_TOKEN: f64 = 4.5;

/// The skills and MCP servers that recent sessions still load, although no session used them.
pub(crate) struct UnusedExtensions<'a> {
    pub skills: Vec<&'a str>,
    pub servers: Vec<&'a str>,
    pub bytes: u64,
    /// The saving from the skills if there are any, because the fix changes only those; otherwise
    /// from the servers.
    pub saving_usd: f64,
}

impl<'a> UnusedExtensions<'a> {
    pub fn from_group(group: &WasteGroup<'a>) -> UnusedExtensions<'a> {
        #[derive(Default)]
        struct ExtensionTotals {
            session_count: usize,
            is_used: bool,
            cost_usd: f64,
            /// The start time of the last session that loaded the extension, and its size in bytes
            /// there.
            latest: (i64, u64),
        }
        let mut totals_by_extension =
            foldhash::HashMap::<(ExtensionKind, &str), ExtensionTotals>::default();
        let mut start_times = Vec::new();
        for (record, rows) in group.sessions.iter().filter(|(record, _)| !record.loaded.is_empty())
        {
            let usd_per_token = rows[0]
                .cost_usd
                .zip(rows[0].size_tokens)
                .map_or(0.0, |(usd, startup_tokens)| usd / startup_tokens.max(1) as f64);
            let startup_tokens = rows[0].size_tokens.unwrap_or(0) as f64;
            let description_tokens =
                record.loaded.iter().map(|extension| extension.bytes as f64).sum::<f64>()
                    / BYTES_PER_TOKEN;
            start_times.push(record.started_at);
            for extension in &record.loaded {
                let totals =
                    totals_by_extension.entry((extension.kind, &extension.name)).or_default();
                totals.session_count += 1;
                totals.is_used |= extension.calls > 0;
                totals.cost_usd += extension.bytes as f64 / BYTES_PER_TOKEN
                    * usd_per_token
                    * (startup_tokens / description_tokens.max(1.0)).min(1.0);
                totals.latest = totals.latest.max((record.started_at, extension.bytes));
            }
        }
        start_times.sort_unstable();
        let recent_cutoff = start_times
            .get(start_times.len().saturating_sub(MIN_SESSIONS_LOADED))
            .copied()
            .unwrap_or(0);
        let mut unused: Vec<_> = totals_by_extension.into_iter().collect();
        unused.retain(|((_, name), totals)| {
            // A plugin's skills, named `plugin:skill`, cannot be overridden individually.
            let is_plain_name = name.len() <= 64
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            is_plain_name
                && !totals.is_used
                && totals.session_count >= MIN_SESSIONS_LOADED
                && totals.latest.0 >= recent_cutoff
                && totals.latest.1 > 0
        });
        unused.sort_by_key(|(name, _)| *name);
        let names_by_kind = |kind| {
            unused
                .iter()
                .filter(|((extension_kind, _), _)| *extension_kind == kind)
                .map(|((_, name), _)| *name)
                .collect()
        };
        let fixed_kind = unused.first().map(|((kind, _), _)| *kind);
        UnusedExtensions {
            skills: names_by_kind(ExtensionKind::Skill),
            servers: names_by_kind(ExtensionKind::Mcp),
            bytes: unused.iter().fold(0, |sum, (_, totals)| sum.saturating_add(totals.latest.1)),
            saving_usd: round_usd(
                unused
                    .iter()
                    .filter(|((kind, _), _)| Some(*kind) == fixed_kind)
                    .map(|(_, totals)| totals.cost_usd)
                    .sum(),
            ),
        }
    }
}
