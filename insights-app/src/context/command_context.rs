//! The state that one command resolves once: the time, settings, prices and licence.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use insights_core::base::time::Millis;
use insights_core::price::Prices;
use insights_license::License;
use insights_store::Settings;

use crate::{App, Error};

/// The context of one command that needs no licence.
///
/// Create one for each command or request, so that a long-running process sees changed settings and
/// an expired key. The settings and the key are each read on first use, so a command that does not
/// need them neither waits for a keychain nor fails on an invalid `config.toml`.
#[derive(Clone)]
pub struct FreeContext<'a> {
    pub(crate) app: &'a App,
    now: Millis,
    cache: Arc<ContextCache>,
}

/// The values that a context has loaded. Errors are not cached.
#[derive(Default)]
struct ContextCache {
    settings: OnceLock<Settings>,
    prices: OnceLock<Prices>,
    license_key: OnceLock<Option<String>>,
    license: OnceLock<Option<License>>,
}

/// The context of one command that has passed the licence check. It dereferences to its
/// [`FreeContext`].
pub struct Context<'a> {
    free_context: FreeContext<'a>,
    /// The terms of the verified key, or `None` if the policy requires no key.
    pub(crate) license: Option<License>,
}

impl<'a> FreeContext<'a> {
    /// Reads the clock of `app`. Opens no file and checks no licence.
    pub fn new(app: &'a App) -> FreeContext<'a> {
        FreeContext { app, now: app.now(), cache: Arc::default() }
    }

    /// Returns the app that the command runs under.
    pub fn app(&self) -> &'a App {
        self.app
    }

    /// Returns the time at which the command started. Code that can run after a prompt, and stores or
    /// measures the current time, calls [`App::now`] instead.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Returns the settings, or the error from reading `config.toml`.
    pub fn settings(&self) -> Result<&Settings, Error> {
        get_or_load(&self.cache.settings, || Ok(self.app.home.load_settings()?))
    }

    pub(crate) fn prices(&self) -> Result<&Prices, Error> {
        get_or_load(&self.cache.prices, || Ok(self.settings()?.prices()))
    }

    /// Returns the unverified licence key, or `None` if none is required or stored.
    pub(crate) fn license_key(&self) -> Result<Option<&str>, Error> {
        let load_key = || Ok(self.app.load_license_key()?.map(|(key, _)| key));
        Ok(get_or_load(&self.cache.license_key, load_key)?.as_deref())
    }

    /// Returns a [`Context`] with the same time and settings. Fails unless the policy is open or a
    /// valid key is stored.
    pub fn require_license(&self) -> Result<Context<'a>, Error> {
        let verify_key = || Ok(self.app.policy.check(self.license_key()?, self.now)?);
        let license = get_or_load(&self.cache.license, verify_key)?.clone();
        Ok(Context { free_context: self.clone(), license })
    }
}

impl<'a> Context<'a> {
    /// Creates the context of one command. Fails unless the policy is open or a valid key is
    /// stored.
    pub fn new(app: &'a App) -> Result<Context<'a>, Error> {
        FreeContext::new(app).require_license()
    }
}

impl<'a> Deref for Context<'a> {
    type Target = FreeContext<'a>;

    fn deref(&self) -> &FreeContext<'a> {
        &self.free_context
    }
}

fn get_or_load<T>(
    cell: &OnceLock<T>,
    load: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering};

    use insights_license::Vendor;

    use super::*;
    use crate::{DataDirs, ErrorKind, Policy};

    #[test]
    fn settings_are_read_on_first_use_and_once_per_context() {
        let directory = tempfile::tempdir().unwrap();
        let app = App::new(DataDirs::from_directory(directory.path()), Policy::new(None).unwrap());
        let write_settings = |text| std::fs::write(app.home.settings_file(), text).unwrap();
        write_settings("window.days = 3");
        let first_context = Context::new(&app).unwrap();
        assert_eq!(first_context.settings().unwrap().window.days.get(), 3);

        write_settings("[window");
        assert_eq!(first_context.settings().unwrap().window.days.get(), 3);
        assert!(Context::new(&app).unwrap().settings().is_err());
    }

    #[test]
    fn a_new_context_rejects_a_key_that_has_expired_since_the_previous_one() {
        let (directory, vendor) = (tempfile::tempdir().unwrap(), Vendor::from_seed([1; 32]));
        let policy = Policy::new(Some(&vendor.issuer().to_string())).unwrap();
        let mut app = App::new(DataDirs::from_directory(directory.path()), policy);
        let now = Arc::new(AtomicI64::new(0));
        let clock = now.clone();
        app.clock = Arc::new(move || clock.load(Ordering::Relaxed));
        app.license_key = Some(vendor.issue("host", "2030-01-01T00:00:00Z".parse().unwrap()));
        assert!(Context::new(&app).is_ok());

        now.store(i64::MAX / 2, Ordering::Relaxed);
        assert_eq!(Context::new(&app).err().unwrap().kind(), ErrorKind::Unlicensed);
    }
}
