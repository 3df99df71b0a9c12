//! Runs a future to completion on the calling thread.

use crate::reply::{FfiResult, InsightsReply, InsightsResult};

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> FfiResult<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let to_error_reply = |error: std::io::Error| {
        InsightsReply::from_error(InsightsResult::Failed, error.to_string(), None)
    };
    Ok(runtime.map_err(to_error_reply)?.block_on(future))
}
