//! The configuration that a host supplies once, and that every command runs under.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::sync::Arc;

use insights_core::base::time::Millis;
use insights_license::Policy;
use insights_sessions::Root;
use insights_store::DataDirs;

use crate::{Error, Keychain};

/// One user's directories, clock and licence policy. It can outlive many commands.
#[derive(Clone)]
#[non_exhaustive]
pub struct App {
    /// The directories for settings and data.
    pub home: DataDirs,
    /// The directories that are read if a query specifies no source.
    pub roots: Vec<Root>,
    /// The `PATH` that is searched for agent CLIs.
    pub search_path: OsString,
    /// The environment variables that change how an engine is configured.
    pub variables: BTreeMap<String, String>,
    /// Returns the current time.
    pub clock: Arc<dyn Fn() -> Millis + Send + Sync>,
    /// Whether a licence key is needed.
    pub policy: Policy,
    /// A licence key that overrides the stored one.
    pub license_key: Option<String>,
    /// The keychain that stores the licence key in preference to a file.
    pub keychain: Option<Arc<dyn Keychain>>,
    /// A progress callback, which receives the transcript bytes read and the total bytes to read.
    pub on_reading: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
}

impl App {
    /// Creates an app with the system clock, and with empty `roots` and `search_path`.
    pub fn new(home: DataDirs, policy: Policy) -> App {
        App {
            home,
            roots: Vec::new(),
            search_path: OsString::new(),
            variables: BTreeMap::new(),
            clock: Arc::new(|| chrono::Utc::now().timestamp_millis()),
            policy,
            license_key: None,
            keychain: None,
            on_reading: None,
        }
    }

    /// Creates the app that the `insights` command uses, with directories and `PATH` from the
    /// environment. `home` overrides `INSIGHTS_HOME` and the platform's directories.
    pub fn for_current_user(home: Option<DataDirs>, policy: Policy) -> Result<App, Error> {
        let read_variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let home_from_variable = || {
            std::path::absolute(read_variable("INSIGHTS_HOME")?).ok().map(DataDirs::from_directory)
        };
        let home = home
            .or_else(home_from_variable)
            .or_else(DataDirs::from_platform_defaults)
            .ok_or(Error::NoHome)?;
        Ok(App {
            roots: env::home_dir()
                .map(|user_home| Root::list_defaults(&user_home, &read_variable))
                .unwrap_or_default(),
            search_path: read_variable("PATH").unwrap_or_default(),
            variables: (insights_store::list_setting_variables().chain(["CLAUDE_CONFIG_DIR"]))
                .filter_map(|name| {
                    Some((name.to_owned(), read_variable(name)?.to_string_lossy().into_owned()))
                })
                .collect(),
            ..App::new(home, policy)
        })
    }

    /// Returns the current time of `clock`.
    pub fn now(&self) -> Millis {
        (self.clock)()
    }
}
