//! Sends requests to a model: preview, confirmation, retries, budget and response cache.

pub(crate) mod access;
mod batch;
mod budget;
pub(crate) mod cache_key;
pub(crate) mod estimate;
pub(crate) mod frontend;
pub(crate) mod job_error;
pub(crate) mod model_client;
pub(crate) mod preview;
pub(crate) mod retry;
pub(crate) mod store;
pub(crate) mod usage;
