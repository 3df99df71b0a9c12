//! The handle that holds one user's `App`.

use std::ffi::c_char;

use insights_app::App;

use crate::arguments::read_json;
use crate::handle::{free_handle, into_handle};
use crate::panic::catch_panic;
use crate::reply::{InsightsReply, InsightsResult, invalid_argument_error};
use crate::requests::Options;

/// The context for one user: directories, `PATH` and a licence policy.
pub struct Insights(pub(crate) App);

/// Creates a handle from Options. Sets `app` to NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_new(
    options: *const c_char,
    app: *mut *mut Insights,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            if app.is_null() {
                return Err(invalid_argument_error("app", "it is NULL"));
            }
            app.write(std::ptr::null_mut());
            app.write(into_handle(Insights(read_json::<Options>("options", options)?.into_app()?)));
            Ok(InsightsReply::from_text("{}".to_owned()))
        })
    }
}

/// Frees a handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_free(app: *mut Insights) {
    unsafe { free_handle(app) }
}
