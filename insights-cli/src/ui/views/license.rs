//! Formats the licence status.

use insights_app::{KeyLocation, LicenseStatus};

pub fn format_license_status(status: &LicenseStatus) -> String {
    let location = match &status.stored_in {
        Some(KeyLocation::File(path)) => path.display().to_string(),
        _ => "the system keychain".to_owned(),
    };
    match (&status.license, &status.error) {
        (Some(license), _) => {
            format!(
                "Licensed to {} until {}. The key is in {location}",
                license.subject(),
                license.expires_at()
            )
        }
        (None, Some(error)) => {
            format!("Not licensed: {error}. Set a licence key with `insights license set`.")
        }
        (None, None) => "This build needs no licence key.".to_owned(),
    }
}
