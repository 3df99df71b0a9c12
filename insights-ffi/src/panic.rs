//! Catches panics at the FFI boundary, and writes the reply of each call.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::handle::into_handle;
use crate::reply::{FfiResult, InsightsReply, InsightsResult};

/// Runs `operation`, writes its result, error or panic to `reply`, and returns the result code.
pub(crate) unsafe fn catch_panic(
    reply: *mut *mut InsightsReply,
    operation: impl FnOnce() -> FfiResult,
) -> InsightsResult {
    if reply.is_null() {
        return InsightsResult::InvalidArgument;
    }
    let outcome =
        catch_unwind(AssertUnwindSafe(|| operation().unwrap_or_else(|error_reply| error_reply)));
    let outcome = outcome.unwrap_or_else(|panic| {
        let literal = panic.downcast_ref::<&str>().copied();
        let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
        let message = format!("internal error in insights: {}", message.unwrap_or("it panicked"));
        InsightsReply::from_error(InsightsResult::Panic, message, None)
    });
    let result = outcome.result;
    // SAFETY: `reply` is non-null and valid for writes. Its target need not be initialized.
    unsafe { reply.write(into_handle(outcome)) };
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::read_string;
    use crate::handle::free_handle;

    #[test]
    fn panic_is_converted_to_a_result_code() {
        let mut reply = std::ptr::null_mut();
        unsafe {
            assert_eq!(catch_panic(&mut reply, || panic!("on purpose")), InsightsResult::Panic);
            let message = read_string("reply", crate::insights_reply_text(reply)).ok().unwrap();
            assert_eq!(message, r#"{"error":"internal error in insights: on purpose"}"#);
            free_handle(reply);
        }
    }
}
