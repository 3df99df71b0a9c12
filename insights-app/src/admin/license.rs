//! Sets, checks and removes the licence key.

use insights_license::{License, Policy};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{App, Error, KeyLocation};

/// Whether a key is needed, and whether the stored one is valid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LicenseStatus {
    /// Whether a key is required.
    pub required: bool,
    /// Whether the issuer is compiled in.
    pub built_in: bool,
    /// Whether every command may be used.
    pub valid: bool,
    /// The terms of a valid key.
    pub license: Option<License>,
    /// Why there is no valid key.
    pub error: Option<String>,
    /// Where the key is stored.
    pub stored_in: Option<KeyLocation>,
}

impl App {
    /// Loads and checks the licence key, and returns the status.
    pub fn load_license_status(&self) -> Result<LicenseStatus, Error> {
        let (key, stored_in) = self.load_license_key()?.unzip();
        let check_result = self.policy.check(key.as_deref(), self.now());
        Ok(LicenseStatus {
            required: self.policy.issuer().is_some(),
            built_in: Policy::is_built_in(),
            valid: check_result.is_ok(),
            error: check_result.as_ref().err().map(ToString::to_string),
            license: check_result.ok().flatten(),
            stored_in,
        })
    }

    /// Verifies `key` and then stores it: in the keychain if one is available, otherwise in a file.
    pub fn set_license(&self, key: &str) -> Result<LicenseStatus, Error> {
        self.policy.issuer().ok_or(Error::NoIssuer)?.verify(key, self.now())?;
        if self.keychain.as_ref().is_some_and(|keychain| keychain.set(key.trim()).is_ok()) {
            self.home.remove_license_key()?;
        } else {
            self.home.write_license_key(key.trim())?;
        }
        self.load_license_status()
    }

    /// Deletes the key from the file and the keychain. Returns `true` if either had one.
    pub fn remove_license(&self) -> Result<bool, Error> {
        self.clear_cards();
        let had_file = self.home.remove_license_key()?;
        let keychain_with_key = self.keychain.as_ref().filter(|keychain| keychain.get().is_some());
        keychain_with_key.map(|keychain| keychain.delete()).transpose().map_err(Error::Keychain)?;
        Ok(had_file || keychain_with_key.is_some())
    }
}
