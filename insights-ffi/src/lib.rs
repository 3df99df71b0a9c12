//! The C library. `include/insights.h` states its conventions, and `docs/embedding.md` its use.
//!
//! An [`Insights`] handle is one user's app. Each call takes JSON and returns an [`InsightsReply`].
//! A function that calls a model also takes callbacks, and an [`InsightsControl`] with which other
//! threads confirm or cancel it.
//!
//! ```
//! use std::ffi::CStr;
//! use std::ptr::null_mut;
//!
//! use insights::*;
//!
//! let (mut app, mut reply) = (null_mut(), null_mut());
//! // SAFETY: the strings end in NUL, and each handle is freed once.
//! unsafe {
//!     let result = insights_new(c"{}".as_ptr(), &mut app, &mut reply);
//!     assert_eq!(result, InsightsResult::InvalidArgument);
//!     assert!(CStr::from_ptr(insights_reply_text(reply)).to_str()?.contains("`license`"));
//!     insights_reply_free(reply);
//! }
//! # Ok::<(), std::str::Utf8Error>(())
//! ```
#![expect(unsafe_code, reason = "C passes pointers")]
#![expect(
    clippy::missing_safety_doc,
    reason = "the header states the rules once, for every function"
)]

mod app;
mod arguments;
mod commands;
mod control;
mod frontend;
mod handle;
mod jobs;
mod panic;
mod reply;
pub mod requests;
mod runtime;

pub use app::*;
pub use commands::*;
pub use control::*;
pub use frontend::*;
pub use jobs::*;
pub use reply::*;

/// Changes whenever a program built against an earlier header would break.
pub const INSIGHTS_ABI_VERSION: u32 = 1;

/// Returns the INSIGHTS_ABI_VERSION that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn insights_abi_version() -> u32 {
    INSIGHTS_ABI_VERSION
}
