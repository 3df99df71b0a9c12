//! Defines the inputs and the result of locating an engine's default directories.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The user's home directory and environment variables.
pub(crate) struct Environment<'a> {
    pub home_dir: &'a Path,
    pub get_env_var: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Environment<'_> {
    /// Returns the path in the environment variable `name`, unless it is unset or empty.
    pub fn get_path(&self, name: &str) -> Option<PathBuf> {
        (self.get_env_var)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Returns the path in the environment variable `name`, or else `default_dir` in the home
    /// directory.
    pub fn resolve_dir(&self, name: &str, default_dir: &str) -> PathBuf {
        self.get_path(name).unwrap_or_else(|| self.home_dir.join(default_dir))
    }

    pub fn config_dir(&self) -> PathBuf {
        self.resolve_dir("XDG_CONFIG_HOME", ".config")
    }
}

/// A directory or database in which an engine stores its sessions.
pub(crate) struct RootLocation {
    pub path: PathBuf,
    /// The directory of the engine's settings and global instructions.
    pub settings_dir: PathBuf,
}

impl RootLocation {
    /// Returns the location `subdirectory` in `settings_dir`.
    pub fn new(settings_dir: &Path, subdirectory: &str) -> RootLocation {
        RootLocation {
            path: settings_dir.join(subdirectory),
            settings_dir: settings_dir.to_owned(),
        }
    }
}
