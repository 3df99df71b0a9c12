//! The commands that record and query the problems in the ledger.

pub(crate) mod api_keys;
pub(crate) mod caller;
pub(crate) mod emit;
pub(crate) mod ledger;
pub(crate) mod mine;
pub(crate) mod problem_query;
pub(crate) mod session_log;
