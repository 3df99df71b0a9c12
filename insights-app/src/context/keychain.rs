//! The interface to the system keychain.

/// The system's secret store. Errors are the system's error messages.
pub trait Keychain: Send + Sync {
    /// Returns the stored key, or `None` if there is none or the keychain is unavailable.
    fn get(&self) -> Option<String>;
    /// Stores the key.
    fn set(&self, key: &str) -> Result<(), String>;
    /// Deletes the stored key.
    fn delete(&self) -> Result<(), String>;
}
