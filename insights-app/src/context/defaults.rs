//! The defaults and ranges of the commands' arguments. Where interfaces differ, `CLI_` is the
//! command line, `DASHBOARD_` the web pages, and `API_` HTTP, MCP, C and Rust.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use insights_core::base::time::{Bound, DAY};
use insights_ledger::SortOrder;

/// The default maximum number of requests for a valid response.
pub const ATTEMPTS: u8 = 1;
/// Like [`ATTEMPTS`], for a pin proposal.
pub const PIN_PROPOSAL_ATTEMPTS: u8 = 3;
/// The values that `--attempts` accepts.
pub const CLI_ATTEMPTS_RANGE: RangeInclusive<u8> = 1..=5;
/// The values that [`AgentChoice::attempts`](crate::AgentChoice::attempts) accepts.
pub const API_ATTEMPTS_RANGE: RangeInclusive<u8> = 1..=u8::MAX;
/// The values that `--budget` accepts, in US dollars.
pub const BUDGET_RANGE_USD: RangeInclusive<f64> = 0.0..=f64::MAX;

/// The start of the period of `problems list` and `problems summary`, if they get neither bound.
pub const CLI_PROBLEM_SINCE: Bound = Bound::Ago(30 * DAY);
/// The start of the period of the Overview and Findings pages.
pub const DASHBOARD_SINCE: Bound = Bound::Ago(30 * DAY);
/// The start of the period of every other query of problems or findings.
pub const API_PROBLEM_SINCE: Bound = Bound::Unbounded;

/// The order of `problems list`.
pub const CLI_PROBLEM_SORT: SortOrder = SortOrder::MinutesLost;
/// The order of the Findings page.
pub const DASHBOARD_PROBLEM_SORT: SortOrder = SortOrder::MinutesLost;
/// The order of a [`ProblemQuery`](crate::ProblemQuery).
pub const API_PROBLEM_SORT: SortOrder = SortOrder::Reports;

/// The default number of problems in a list.
pub const PROBLEM_PAGE_SIZE: usize = 100;
/// The values that the `limit` of a list of problems accepts.
pub const PROBLEM_LIMIT_RANGE: RangeInclusive<usize> = 1..=10_000;
/// The maximum number of findings in one `emit` batch.
pub const MAX_BATCH_FINDINGS: usize = 10_000;

/// The start of the period of `usage --by block`: today and the 6 days before it.
pub const USAGE_BLOCK_SINCE: Bound = Bound::DaysBack(6);
/// The start of the period of `usage` by day, project, model or session.
pub const USAGE_SINCE: Bound = Bound::DaysBack(29);
/// The number of most recent sessions that `flywheel` reads if its query has no period.
pub const FLYWHEEL_SESSION_COUNT: usize = 10;

/// The address that `serve` listens on.
pub const SERVER_HOST: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
/// The TCP port that `serve` listens on.
pub const SERVER_PORT: u16 = 7411;
/// The maximum number of runs on the Overview page.
pub const DASHBOARD_MAX_RUNS: usize = 50;
/// The maximum number of cells of each pin on the Pins page.
pub const DASHBOARD_MAX_PIN_CELLS: usize = 60;

/// The maximum size of a payload, response or batch that the command line reads from a file.
pub const CLI_MAX_INPUT_BYTES: u64 = 64 << 20;
