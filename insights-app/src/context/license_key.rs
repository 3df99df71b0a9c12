//! Loads the licence key from the host, the key file or the keychain.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{App, Error};

/// Where a licence key is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "KeyPlace")]
pub enum KeyLocation {
    /// In the host application, which passes it in.
    Host,
    /// In the system keychain.
    Keychain,
    /// In this file, readable only by the user.
    File(#[serde(serialize_with = "insights_core::base::lossy_path::serialize")] PathBuf),
}

impl App {
    /// Loads the licence key if the policy requires one. Otherwise the keychain, which can be slow
    /// or locked, is not accessed.
    pub(crate) fn load_license_key(&self) -> Result<Option<(String, KeyLocation)>, Error> {
        if self.policy.issuer().is_none() {
            return Ok(None);
        }
        if let Some(key) = &self.license_key {
            return Ok(Some((key.clone(), KeyLocation::Host)));
        }
        let file_key = self
            .home
            .read_license_key()?
            .map(|key| (key, KeyLocation::File(self.home.license_file())));
        Ok(file_key.or_else(|| Some((self.keychain.as_ref()?.get()?, KeyLocation::Keychain))))
    }
}
