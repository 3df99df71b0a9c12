//! The handle with which another thread confirms or cancels a call.

use tokio::sync::{Notify, watch};

use crate::arguments::borrow_handle;
use crate::handle::{free_handle, into_handle};

/// Lets any thread confirm or cancel one call.
#[derive(Default)]
pub struct InsightsControl {
    pub(crate) is_cancelled: watch::Sender<bool>,
    pub(crate) send_signal: Notify,
}

/// Creates a control.
#[unsafe(no_mangle)]
pub extern "C" fn insights_control_new() -> *mut InsightsControl {
    into_handle(InsightsControl::default())
}

/// Confirms a preview whose callback returned Later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_control_send(control: *const InsightsControl) {
    let _ = unsafe { borrow_handle("control", control) }
        .map(|control| control.send_signal.notify_one());
}

/// Cancels the call, immediately or when it starts, and terminates every process that it started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_control_cancel(control: *const InsightsControl) {
    let _ = unsafe { borrow_handle("control", control) }
        .map(|control| control.is_cancelled.send_replace(true));
}

/// Frees a control.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_control_free(control: *mut InsightsControl) {
    unsafe { free_handle(control) }
}

pub(crate) async fn wait_for_cancellation(control: Option<&InsightsControl>) {
    match control {
        Some(control) => {
            _ = control.is_cancelled.subscribe().wait_for(|is_cancelled| *is_cancelled).await
        }
        None => std::future::pending().await,
    }
}
