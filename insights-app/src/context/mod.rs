//! What every command depends on: the app, its per-command context, the query, errors and session
//! loading.

pub(crate) mod app;
pub(crate) mod command_context;
pub mod defaults;
pub(crate) mod engine_files;
pub(crate) mod error;
pub(crate) mod git_checkout;
pub(crate) mod keychain;
pub(crate) mod license_key;
pub(crate) mod project_filter;
pub(crate) mod query;
pub(crate) mod session_loader;
pub(crate) mod session_selector;
pub(crate) mod thread_pool;
pub(crate) mod warnings;
