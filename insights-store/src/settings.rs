//! Reads, validates and updates `config.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::path::PathBuf;

use insights_core::analysis::window::WindowLimits;
use insights_core::price::{Price, Prices};
use insights_core::protocol::investigation::InvestigationMode;
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use crate::{DataDirs, Error, files};

const FORMAT_VERSION: u32 = 1;

/// Each setting's key and description.
const KEYS: &[(&str, &str)] = &[
    ("agent", "Absolute path of the agent CLI; if unset, the one on PATH"),
    ("model", "Model that the agent CLI uses; if unset, its own default"),
    ("smallModel", "Model for recaps and suggestions; if unset, the agent CLI's small one"),
    ("window.days", "Number of days that scan, run, payload and stats read without --since"),
    ("window.minSessions", "Minimum number of sessions for a run"),
    ("window.maxSessions", "Maximum number of sessions that a run sends"),
    ("timeout.probeSeconds", "Timeout for the probe"),
    ("timeout.runSeconds", "Timeout for each model request"),
    ("timeout.investigateSeconds", "Timeout for an investigation in simple mode"),
    (
        "investigate.mode",
        "How an investigation starts: simple, advanced or expert; if unset, advanced",
    ),
    ("store.enabled", "Whether runs are stored in the history"),
    ("index.enabled", "Whether events are indexed, for speed and to outlast deleted transcripts"),
    ("folders", "Additional session directories to read, as absolute paths"),
];

/// The user's settings. `docs/settings.md` describes each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    version: Option<u32>,
    /// The path of the agent CLI.
    pub agent: Option<PathBuf>,
    /// The model that the agent CLI uses.
    pub model: Option<String>,
    /// The model for recaps and suggestions.
    pub small_model: Option<String>,
    /// The `[window]` table.
    pub window: WindowSettings,
    /// The `[timeout]` table.
    pub timeout: TimeoutSettings,
    /// The `[investigate]` table.
    pub investigate: InvestigateSettings,
    /// The `[store]` table.
    pub store: StoreSettings,
    /// The `[index]` table.
    pub index: StoreSettings,
    /// Directories that are read in addition to the engines' default directories.
    #[serde(rename = "folders")]
    pub extra_directories: Vec<PathBuf>,
    prices: BTreeMap<String, Price>,
    aliases: BTreeMap<String, String>,
}

/// The settings that select sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WindowSettings {
    /// The length of the default period, in days.
    pub days: NonZeroU32,
    min_sessions: NonZeroU8,
    max_sessions: NonZeroU8,
}

impl WindowSettings {
    /// Returns the minimum and maximum number of sessions for a run.
    pub fn limits(&self) -> WindowLimits {
        WindowLimits {
            min_sessions: self.min_sessions.get().into(),
            max_sessions: self.max_sessions.get().into(),
        }
    }
}

impl Default for WindowSettings {
    fn default() -> Self {
        let to_nonzero_u8 = |session_count: usize| {
            NonZeroU8::new(session_count as u8).expect("the default is non-zero")
        };
        let WindowLimits { min_sessions, max_sessions } = WindowLimits::default();
        WindowSettings {
            days: to_nonzero_u32(7),
            min_sessions: to_nonzero_u8(min_sessions),
            max_sessions: to_nonzero_u8(max_sessions),
        }
    }
}

/// The timeouts for an agent CLI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TimeoutSettings {
    /// The timeout for the probe.
    pub probe_seconds: NonZeroU32,
    /// The timeout for each attempt at a model request.
    pub run_seconds: NonZeroU32,
    /// The timeout for an investigation in simple mode.
    pub investigate_seconds: NonZeroU32,
}

impl Default for TimeoutSettings {
    fn default() -> Self {
        TimeoutSettings {
            probe_seconds: to_nonzero_u32(60),
            run_seconds: to_nonzero_u32(300),
            investigate_seconds: to_nonzero_u32(600),
        }
    }
}

/// The settings for investigations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InvestigateSettings {
    /// The default mode, used if the command specifies none.
    pub mode: Option<InvestigationMode>,
}

/// The settings of the history or the index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreSettings {
    /// Whether data is stored.
    pub enabled: bool,
}

impl Default for StoreSettings {
    fn default() -> Self {
        StoreSettings { enabled: true }
    }
}

fn to_nonzero_u32(value: u32) -> NonZeroU32 {
    NonZeroU32::new(value).expect("the default is non-zero")
}

/// One setting with its current value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Setting {
    /// The dotted key.
    pub key: &'static str,
    /// The value, or `null` if unset.
    pub value: serde_json::Value,
    /// The description.
    #[serde(rename = "about")]
    pub description: &'static str,
}

impl Settings {
    /// Returns the built-in prices with the user's overrides and aliases applied.
    pub fn prices(&self) -> Prices {
        Prices::new(&self.prices, &self.aliases)
            .expect("`Settings::parse` validated the prices and aliases")
    }

    /// Returns every setting.
    pub fn list(&self) -> Vec<Setting> {
        let json = serde_json::to_value(self).unwrap_or_default();
        let get_value = |key: &str| key.split('.').fold(&json, |table, part| &table[part]).clone();
        KEYS.iter()
            .map(|&(key, description)| Setting { key, value: get_value(key), description })
            .collect()
    }

    /// Returns the setting `key`, or an error that lists the valid keys.
    pub fn get(&self, key: &str) -> Result<Setting, Error> {
        self.list().into_iter().find(|setting| setting.key == key).ok_or_else(|| {
            let keys: Vec<_> = KEYS.iter().map(|(key, _)| *key).collect();
            Error::Setting(format!(
                "there is no setting `{key}`; the settings are {}",
                keys.join(", ")
            ))
        })
    }

    /// Parses and validates `text`. The error is the line number and reason of the first invalid
    /// value.
    fn parse(text: &str) -> Result<Settings, (usize, String)> {
        let get_line_number =
            |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let parsed = toml::from_str::<Settings>(text);
        // A file in a newer format can have unknown keys, so report its version instead of those
        // keys.
        #[derive(Deserialize)]
        struct Versioned {
            version: toml::Spanned<u32>,
        }
        let is_current = parsed
            .as_ref()
            .is_ok_and(|settings| settings.version.is_none_or(|version| version == FORMAT_VERSION));
        if !is_current
            && let Ok(Versioned { version }) = toml::from_str(text)
            && *version.get_ref() != FORMAT_VERSION
        {
            return Err((
                get_line_number(version.span().start),
                format!("format {} needs a newer insights", version.get_ref()),
            ));
        }
        let settings = parsed.map_err(|error| {
            let reason = (error.message().replace("a nonzero u32", "a whole number from 1"))
                .replace("a nonzero u8", "a whole number from 1 to 255");
            (get_line_number(error.span().map_or(0, |span| span.start)), reason)
        })?;
        let error_at_key = |key: &str, reason: &str| {
            Err((get_line_number(text.rfind(key).unwrap_or(0)), reason.to_owned()))
        };
        if settings.agent.as_ref().is_some_and(|path| !path.is_absolute()) {
            return error_at_key("agent", "`agent` must be an absolute path");
        }
        if !settings.extra_directories.iter().all(|path| path.is_absolute()) {
            return error_at_key("folders", "`folders` must be absolute paths");
        }
        if settings.window.min_sessions > settings.window.max_sessions {
            return error_at_key(
                "Sessions",
                "`window.minSessions` is more than `window.maxSessions`",
            );
        }
        if let Err(error) = Prices::new(&settings.prices, &settings.aliases) {
            return error_at_key(&error.model, &error.to_string());
        }
        Ok(settings)
    }
}

impl DataDirs {
    /// Returns the path of the settings file, which may not exist.
    pub fn settings_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Loads the settings, with defaults for the keys that the file omits.
    pub fn load_settings(&self) -> Result<Settings, Error> {
        let path = self.settings_file();
        let text = files::read_text(&path)?.unwrap_or_default();
        Settings::parse(&text).map_err(|(line, reason)| Error::Invalid { path, line, reason })
    }

    /// Sets `key` to `value`, or resets it to its default if `value` is `None`. Preserves the
    /// file's comments and formatting.
    pub fn update_setting(&self, key: &str, value: Option<&str>) -> Result<Settings, Error> {
        let default = Settings::default().get(key)?.value;
        let path = self.settings_file();
        let _lock = files::lock_file(&self.data.join("config.lock"))?;
        let text = files::read_text(&path)?.unwrap_or(format!("version = {FORMAT_VERSION}\n"));
        let Ok(mut document) = text.parse::<DocumentMut>() else { return self.load_settings() };
        let (table, name) = match key.split_once('.') {
            Some((table, name)) => (document.entry(table).or_insert(toml_edit::table()), name),
            None => (document.as_item_mut(), key),
        };
        let Some(table) = table.as_table_like_mut() else { return self.load_settings() };
        match value.map(|text| match text.parse::<toml_edit::Value>() {
            Ok(value) if !default.is_null() && value.is_array() == default.is_array() => value,
            _ if default.is_array() => toml_edit::Value::from_iter([text]),
            _ => text.into(),
        }) {
            Some(mut value) => {
                let item = table.entry(name).or_insert(toml_edit::Item::None);
                if let Some(old) = item.as_value() {
                    *value.decor_mut() = old.decor().clone();
                }
                *item = value.into();
            }
            None => _ = table.remove(name),
        }
        let text = document.to_string();
        let settings = Settings::parse(&text)
            .map_err(|(_, reason)| Error::Setting(format!("`{key}` was not changed: {reason}")))?;
        files::replace_file(&path, text.as_bytes())?;
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_error_has_line_number_and_reason() {
        for (text, expected_line, expected_reason) in [
            ("\n[window]\ndays = 0", 3, "a whole number from 1"),
            ("[window]\nmaxSesions = 3", 2, "unknown field `maxSesions`"),
            ("# mine\nagent = 'claude'", 2, "absolute path"),
            ("[window]\nmaxSessions = 2", 2, "more than"),
            ("version = 2", 1, "newer"),
            ("\n[prices.mine]\ninput = 1", 2, "needs `input` and `output`"),
        ] {
            let (actual_line, reason) = Settings::parse(text).unwrap_err();
            assert!(
                actual_line == expected_line && reason.contains(expected_reason),
                "{text}: {actual_line} {reason}"
            );
        }
    }

    #[test]
    fn update_preserves_comments_and_rejects_invalid_values() {
        let temp_dir = tempfile::tempdir().unwrap();
        let data_dirs = DataDirs::from_directory(temp_dir.path());
        std::fs::write(data_dirs.settings_file(), "# mine\n[window]\ndays = 3 # short\n").unwrap();
        assert_eq!(
            data_dirs.update_setting("window.days", Some("14")).unwrap().window.days.get(),
            14
        );
        assert!(data_dirs.update_setting("window.days", Some("soon")).is_err());
        let text = std::fs::read_to_string(data_dirs.settings_file()).unwrap();
        assert_eq!(text, "# mine\n[window]\ndays = 14 # short\n");
    }
}
