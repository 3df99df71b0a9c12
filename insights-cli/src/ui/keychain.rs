//! Stores the licence key in the system keychain.

use insights_app::Keychain;
use keyring_core::Entry;
use keyring_core::api::CredentialStoreApi;

/// The platform's credential store.
type Store = cfg_select! {
    target_os = "macos" => apple_native_keyring_store::keychain::Store,
    windows => windows_native_keyring_store::Store,
    _ => dbus_secret_service_keyring_store::Store,
};

pub struct SystemKeychain;

/// Points libdbus at the user's standard session bus if no environment variable locates one. Codex
/// and cron start programs without those variables, and the key must still be found.
///
/// # Safety
///
/// The process must have only one thread, because this modifies the environment.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "libdbus takes the bus address only from the environment")]
pub unsafe fn set_default_bus_address() {
    const ADDRESS_VARIABLE: &str = "DBUS_SESSION_BUS_ADDRESS";
    let is_unset = |name| std::env::var_os(name).is_none();
    let socket_path = format!("/run/user/{}/bus", rustix::process::geteuid().as_raw());
    if is_unset(ADDRESS_VARIABLE)
        && is_unset("XDG_RUNTIME_DIR")
        && std::path::Path::new(&socket_path).exists()
    {
        // SAFETY: The caller guarantees that no other thread reads the environment.
        unsafe { std::env::set_var(ADDRESS_VARIABLE, format!("unix:path={socket_path}")) };
    }
}

fn open_entry() -> keyring_core::Result<Entry> {
    Store::new()?.build("insights", "license", None)
}

impl Keychain for SystemKeychain {
    fn get(&self) -> Option<String> {
        open_entry().and_then(|entry| entry.get_password()).ok()
    }

    fn set(&self, key: &str) -> Result<(), String> {
        open_entry().and_then(|entry| entry.set_password(key)).map_err(|error| error.to_string())
    }

    fn delete(&self) -> Result<(), String> {
        open_entry().and_then(|entry| entry.delete_credential()).map_err(|error| error.to_string())
    }
}
