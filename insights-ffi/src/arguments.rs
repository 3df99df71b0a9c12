//! Converts the raw pointers that C passes in.

use std::ffi::{CStr, c_char};

use serde::de::DeserializeOwned;

use crate::reply::{FfiResult, invalid_argument_error};

pub(crate) unsafe fn borrow_handle<'a, T>(name: &str, handle: *const T) -> FfiResult<&'a T> {
    // SAFETY: `handle` came from `into_handle`, and is not freed during the call.
    unsafe { handle.as_ref() }.ok_or_else(|| invalid_argument_error(name, "it is NULL"))
}

pub(crate) unsafe fn read_string<'a>(name: &str, pointer: *const c_char) -> FfiResult<&'a str> {
    if pointer.is_null() {
        return Err(invalid_argument_error(name, "it is NULL"));
    }
    // SAFETY: `pointer` is NUL-terminated, and does not change during the call.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|error| invalid_argument_error(name, error))
}

pub(crate) unsafe fn read_json<T: DeserializeOwned>(
    name: &str,
    pointer: *const c_char,
) -> FfiResult<T> {
    // SAFETY: `pointer` meets the requirements of `read_string`.
    serde_json::from_str(unsafe { read_string(name, pointer) }?)
        .map_err(|error| invalid_argument_error(name, error))
}
