//! The `Frontend` that passes previews and progress to the host's callbacks.

use std::ffi::{c_char, c_void};

use insights_app::{Frontend, Preview, Progress};
use insights_core::base::text::to_json_line;

use crate::arguments::borrow_handle;
use crate::control::InsightsControl;
use crate::reply::{FfiResult, invalid_argument_error, to_c_string};

/// What a preview callback returns. Any other number cancels.
#[repr(i32)]
pub enum InsightsAnswer {
    /// Send nothing.
    Cancel = 0,
    /// Send the request.
    Send = 1,
    /// Wait for `insights_control_send` or `insights_control_cancel`, such as from a dialog.
    Later = 2,
}

/// A callback that receives a Preview, and returns an InsightsAnswer.
pub type InsightsOnPreview =
    Option<unsafe extern "C" fn(user_data: *mut c_void, preview: *const c_char) -> i32>;

/// A callback that receives each Progress.
pub type InsightsOnProgress =
    Option<unsafe extern "C" fn(user_data: *mut c_void, progress: *const c_char)>;

pub(crate) struct CallbackFrontend<'a> {
    on_preview: unsafe extern "C" fn(*mut c_void, *const c_char) -> i32,
    on_progress: InsightsOnProgress,
    user_data: *mut c_void,
    pub control: Option<&'a InsightsControl>,
}

impl<'a> CallbackFrontend<'a> {
    pub unsafe fn new(
        on_preview: InsightsOnPreview,
        on_progress: InsightsOnProgress,
        user_data: *mut c_void,
        control: *const InsightsControl,
    ) -> FfiResult<CallbackFrontend<'a>> {
        let on_preview =
            on_preview.ok_or_else(|| invalid_argument_error("on_preview", "it is NULL"))?;
        Ok(CallbackFrontend {
            on_preview,
            on_progress,
            user_data,
            control: unsafe { borrow_handle("control", control) }.ok(),
        })
    }
}

impl Frontend for CallbackFrontend<'_> {
    async fn confirm(&mut self, preview: &Preview) -> bool {
        // SAFETY: the host guarantees that `on_preview` and `user_data` are valid.
        let answer = unsafe {
            (self.on_preview)(self.user_data, to_c_string(to_json_line(preview)).as_ptr())
        };
        let Some(control) = self.control else { return answer == InsightsAnswer::Send as i32 };
        let is_deferred = answer == InsightsAnswer::Later as i32 && preview.refusal.is_none();
        if is_deferred {
            control.send_signal.notified().await;
        }
        (is_deferred || answer == InsightsAnswer::Send as i32) && !*control.is_cancelled.borrow()
    }

    fn progress(&mut self, progress: Progress) {
        if let Some(on_progress) = self.on_progress {
            // SAFETY: the host guarantees that `on_progress` and `user_data` are valid.
            unsafe { on_progress(self.user_data, to_c_string(to_json_line(&progress)).as_ptr()) }
        }
    }
}
