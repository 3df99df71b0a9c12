//! Changes a setting.

use insights_store::Setting;

use crate::{Context, Error};

impl Context<'_> {
    /// Sets `key` to `value`, or resets it to its default if `value` is `None`, and returns the
    /// setting. It can correct an invalid value in `config.toml`. Only later contexts see the change.
    pub fn update_setting(&self, key: &str, value: Option<&str>) -> Result<Setting, Error> {
        Ok(self.app.home.update_setting(key, value)?.get(key)?)
    }
}
