//! Transfers the ownership of heap values to C and back.

pub(crate) fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

pub(crate) unsafe fn free_handle<T>(handle: *mut T) {
    // SAFETY: `handle` came from `into_handle`, and is freed once.
    drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
}
