//! Builds the `App` from this process's environment variables, keychain and terminal.

use std::env;
use std::ffi::OsStr;
use std::sync::Arc;

use chrono::DateTime;
use insights_app::{App, Keychain};
use insights_core::base::time::Millis;
use insights_license::{ISSUER_VARIABLE, Policy};

use super::error::CommandError;
use super::progress::create_progress_callback;

/// The environment variable that fixes `App::clock` at an RFC 3339 timestamp. A build with a
/// built-in licence issuer ignores it, because the clock determines whether a licence key has expired.
const TEST_NOW_VARIABLE: &str = "INSIGHTS_TEST_NOW";

/// Creates the app for the user who is running this process.
pub fn build_app() -> Result<App, CommandError> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
    let issuer = variable(ISSUER_VARIABLE).map(|issuer| issuer.to_string_lossy().into_owned());
    let mut app =
        App::for_current_user(None, Policy::new(issuer.as_deref()).map_err(CommandError::new)?)?;
    app.keychain = open_keychain().filter(|_| variable("INSIGHTS_HOME").is_none());
    app.on_reading = Some(Arc::new(create_progress_callback()));
    if !Policy::is_built_in()
        && let Some(value) = variable(TEST_NOW_VARIABLE)
    {
        let timestamp = parse_test_now(&value)?;
        app.clock = Arc::new(move || timestamp);
    }
    Ok(app)
}

fn parse_test_now(value: &OsStr) -> Result<Millis, CommandError> {
    let text = value.to_string_lossy();
    let timestamp = DateTime::parse_from_rfc3339(&text).map_err(|error| {
        CommandError::new(format!(
            "{TEST_NOW_VARIABLE} must be an RFC 3339 timestamp such as 2027-01-05T12:00:00Z, \
             but is `{text}`: {error}"
        ))
    })?;
    Ok(timestamp.timestamp_millis())
}

fn open_keychain() -> Option<Arc<dyn Keychain>> {
    #[cfg(feature = "keychain")]
    return Some(Arc::new(super::keychain::SystemKeychain));
    #[cfg(not(feature = "keychain"))]
    None
}
